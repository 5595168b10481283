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

// Which chunks H5WARP_DEVICE=auto offloads. The GPU's speed is that of the copies, whatever the codec.
struct Offload {
  std::uint64_t least_bytes;  // Below this, the round trip costs as much as decoding.
  std::uint64_t
      least_threaded_bytes;  // Below this, a chunk is over before many threads can repay their waking.
  std::array<unsigned, kAllIsas.size()>
      threads_to_match;  // For each instruction set, from the portable one on.
};
constexpr Offload kZfpOffload{
    .least_bytes = 128 << 10, .least_threaded_bytes = 2 << 20, .threads_to_match = {24, 8, 6}};
constexpr Offload kLatticeOffload{
    .least_bytes = 512 << 10, .least_threaded_bytes = 0, .threads_to_match = {12, 6, 4}};

}  // namespace h5warp::tuning
