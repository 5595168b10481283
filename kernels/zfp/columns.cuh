// Where a warp keeps its units. Each lane has a column, so lanes that index by data still use different
// banks:
//
//                lane 0   lane 1   ...   lane 31
//   row 0        cell 0   cell 0         cell 0       or a plane
//   ...
//   row 63       cell 63  cell 63        cell 63      256 rows in 4-D
//   then         the scale of each of the unit's blocks, in 1-D and 2-D
#pragma once

#include "codec/zfp/plan.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels {

// A warp's shared memory, with a column for each lane: its unit's bit planes, or its values.
template <class UInt, int Rank>
struct Columns {
  // In 1-D and 2-D the warp reads down a column together, which without padding would hit one bank.
  static constexpr int kStride = Rank < 3 ? kWarpSize + 1 : kWarpSize;
  static constexpr uint32_t kScaleRows = Rank < 3 ? zfp::kUnitBlocks<Rank> : 0;
  static constexpr uint32_t kBytes = (zfp::kUnitCells<Rank> + kScaleRows) * kStride * sizeof(UInt);
  static_assert(kBytes % sizeof(uint4) == 0);

  UInt* data;

  static __device__ Columns of_warp() {
    extern __shared__ uint4 shared[];
    return {reinterpret_cast<UInt*>(shared + threadIdx.x / kWarpSize * (kBytes / sizeof(uint4)))};
  }

  [[nodiscard]] __device__ Column<UInt, kStride> cells(uint32_t lane) const { return {data + lane}; }
  [[nodiscard]] __device__ Column<UInt, kStride> scales(uint32_t lane) const {
    return {&cells(lane)[zfp::kUnitCells<Rank>]};
  }

  __device__ void clear() const {
    __syncwarp();
#pragma unroll 16
    for (uint32_t first = 0; first < kBytes / sizeof(uint4); first += kWarpSize) {
      if (first + lane_id() < kBytes / sizeof(uint4)) reinterpret_cast<uint4*>(data)[first + lane_id()] = {};
    }
    __syncwarp();
  }
};

// Whether a unit is one box, whose rows can be moved 16 bytes at a time.
template <class UInt, int Rank>
__device__ bool has_aligned_rows(const Region& region, const zfp::Placement& first) {
  uint32_t addresses = reinterpret_cast<uintptr_t>(region.data) + first.offset;
#pragma unroll
  for (int axis = 1; axis < Rank; ++axis) addresses |= region.strides[axis];
  return first.whole_blocks >= zfp::kUnitBlocks<Rank> && region.strides[0] == sizeof(UInt) &&
         addresses % 16 == 0;
}

}  // namespace h5warp::kernels
