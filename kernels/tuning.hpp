// Values that change speed and nothing else, chosen on an H100.
#pragma once

#include "codec/portable.hpp"

namespace h5warp::kernels::tuning {

// For the kernels that open, verify and copy.
constexpr uint32_t kWarpsPerBlock = 8;

// A warp copies this much of a verbatim row at a time.
constexpr uint32_t kCopyBytes = 4096;

// About 32 KiB of shared memory for a block, and at least one warp.
template <class UInt, int Rank>
constexpr uint32_t kZfpWarpsPerBlock = Rank == 4 ? 1 : 16 / sizeof(UInt);

// Caps the registers: 64 values and their working space.
template <class UInt, int Rank>
constexpr uint32_t kZfpBlocksPerProcessor = Rank == 4 ? 1 : 3;

}  // namespace h5warp::kernels::tuning
