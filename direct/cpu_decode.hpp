#pragma once

#include <span>

#include "codec/request.hpp"
#include "direct/cpu_options.hpp"

namespace h5warp {

// Decodes a batch in host memory, verifying the segments that it reads. Throws DamagedChunk for the first
// request that fails; the destinations then hold unspecified values.
void decode_on_cpu(const ChunkSpec& spec, std::span<const DecodeRequest> requests, const CpuOptions& options);

}  // namespace h5warp
