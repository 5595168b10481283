// Our own format on the CPU, with threads that share each chunk.
#pragma once

#include <span>

#include "codec/pieces.hpp"
#include "engine/options.hpp"

namespace h5warp {

// Decodes a batch in host memory, verifying the segments that it reads. Throws DamagedChunk for the first
// request that fails; the destinations then hold unspecified values.
void decode_on_cpu(const ChunkSpec& spec, const Plan& plan, std::span<const DecodeRequest> requests,
                   const CpuOptions& options, Checksums checksums);

}  // namespace h5warp
