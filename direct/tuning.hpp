// Values that change speed and nothing else. docs/performance.md has the measurements behind them.
#pragma once

#include <cstdint>

#include "codec/simd/isa.hpp"

namespace h5warp::tuning {

// A thread takes this many bytes of values at a time. Less leaves it little beside the overhead; more
// leaves threads idle on a chunk of 1 MiB.
constexpr std::uint32_t kRunBytes = 64 << 10;

// The same for work that only copies and checksums.
constexpr std::uint32_t kCopyBytes = 512 << 10;

// The GPU takes a batch from or to host memory in slices of about this size, which bounds its scratch.
constexpr std::uint64_t kGpuSliceBytes = 128 << 20;

// H5WARP_DEVICE=auto offloads no chunk smaller than this: the round trip costs as much as decoding it.
constexpr std::uint64_t kLeastOffloadedBytes = 128 << 10;

// It offloads the others below this size, which are over before many threads can repay their waking.
constexpr std::uint64_t kLeastThreadedBytes = 2 << 20;

// It offloads larger ones if it has fewer threads than this. The GPU's speed is that of the copies.
constexpr unsigned threads_to_match_gpu(Isa isa) {
  switch (isa) {
    case Isa::avx512: return 6;
    case Isa::avx2: return 8;
    case Isa::portable: break;
  }
  return 24;
}

}  // namespace h5warp::tuning
