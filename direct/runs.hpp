// How the CPU divides a zfp chunk among threads.
#pragma once

#include "codec/chunk/partitions.hpp"
#include "codec/zfp/plan.hpp"
#include "direct/tuning.hpp"

namespace h5warp {

// The units in a run: a power of two, and whole partitions.
inline uint32_t units_per_run(const zfp::Plan& plan, uint32_t partition_log2) {
  const uint32_t unit_bytes = plan.element_size * plan.grid.unit_blocks << 2 * plan.grid.rank;
  return greater(lesser(std::bit_floor(tuning::kRunBytes / unit_bytes), kMaxRunUnits), 1U << partition_log2);
}

}  // namespace h5warp
