// Choosing where a chunk that goes from host memory to host memory is decoded.
#pragma once

#include <span>

#include "codec/request.hpp"

namespace h5warp {

// Decodes a whole chunk into `values` where H5WARP_DEVICE says, and logs where that was.
void decode_chunk(const ChunkSpec& spec, std::span<const std::byte> chunk, std::byte* values);

}  // namespace h5warp
