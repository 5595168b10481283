// Values that change speed and nothing else. docs/performance.md has the measurements behind them.
#pragma once

#include <cstdint>

namespace h5warp::tuning {

// A thread takes this many bytes of values at a time. Less leaves it little beside the overhead; more
// leaves threads idle on a chunk of 1 MiB.
constexpr std::uint32_t kRunBytes = 64 << 10;

// The same for work that only copies and checksums.
constexpr std::uint32_t kCopyBytes = 512 << 10;

// The GPU takes a batch from or to host memory in slices of about this size, which bounds its scratch.
constexpr std::uint64_t kGpuSliceBytes = 128 << 20;

// What decoding one chunk from host memory to host memory costs, by which H5WARP_DEVICE=auto chooses.
struct Cost {
  double fixed_seconds;
  double raw_bytes_per_second;
  double stored_bytes_per_second;

  [[nodiscard]] constexpr double seconds(std::uint64_t raw, std::uint64_t stored) const {
    return fixed_seconds + static_cast<double>(raw) / raw_bytes_per_second +
           static_cast<double>(stored) / stored_bytes_per_second;
  }
};

constexpr Cost kGpuCost{
    .fixed_seconds = 70e-6, .raw_bytes_per_second = 12e9, .stored_bytes_per_second = 12e9};
constexpr Cost kCpuCost{
    .fixed_seconds = 0, .raw_bytes_per_second = 4e9, .stored_bytes_per_second = 1.5e9};  // One thread.
constexpr double kPortableSlowdown = 2;
constexpr double kWakeSeconds = 50e-6;
constexpr double kHelperEfficiency = 0.7;  // What each further thread adds.

}  // namespace h5warp::tuning
