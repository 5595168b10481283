// libzfp's own streams, which have no index, as chunks of ours with the same blocks.
#pragma once

#include "direct/cpu_encode.hpp"

namespace h5warp {

// A stream's buffer has this many more bytes, for readers that look ahead.
constexpr size_t kStreamSlackBytes = 32;

// The most bytes of a stream, and those of the chunk that one becomes.
uint64_t largest_stream(const Plan& plan);
uint64_t largest_indexed(const ChunkSpec& spec, const Plan& plan, uint64_t stream_bytes);

// Nothing if the blocks do not end where the stream does. That must last until the chunk is written.
std::optional<EncodedChunk> index_stream(const ChunkSpec& spec, const Plan& plan,
                                         std::span<const std::byte> stream, const CpuOptions& options);

}  // namespace h5warp
