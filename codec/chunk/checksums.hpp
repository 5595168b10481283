// The checksums of a chunk's body, on the CPU.
#pragma once

#include "codec/chunk/container.hpp"
#include "codec/simd/isa.hpp"

namespace h5warp {

// Each covers the segments from `first` up to but not including `last`.
void write_checksums(const Chunk& chunk, uint32_t first, uint32_t last, std::byte* checksums, Isa isa);
[[nodiscard]] bool checksums_match(const Chunk& chunk, uint32_t first, uint32_t last, Isa isa);

}  // namespace h5warp
