// What a chunk says of itself, for a reader that has no dataset to ask.
#pragma once

#include <span>

#include "codec/spec.hpp"

namespace h5warp {

// Throws unless the header is sound and suits the chunk's size.
ChunkSpec spec_in(std::span<const std::byte> chunk);

// The same for a chunk of a variable-length dataset. It is stored verbatim, so its own size bounds it.
ChunkSpec variable_spec_in(std::span<const std::byte> chunk);

}  // namespace h5warp
