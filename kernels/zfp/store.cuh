// Taking a warp's decoded units to their destination.
#pragma once

#include "kernels/zfp/columns.cuh"

namespace h5warp::kernels {

// One thread writes a unit with aligned rows from its registers.
template <class UInt, int Rank>
__device__ __forceinline__ void store_rows(const Region region, int64_t offset, const UInt (&cells)[64]) {
  constexpr uint32_t kRows = zfp::kBlockCells<Rank> / 4;
#pragma unroll
  for (uint32_t row = 0; row < kRows; ++row) {
    std::byte* address = region.data + (offset + zfp::row_offset<Rank>(region, row));
#pragma unroll
    for (uint32_t block = 0; block < zfp::kUnitBlocks<Rank>; ++block) {
      const UInt* values = cells + 4 * (block * kRows + row);
      if constexpr (sizeof(UInt) == 4) {
        __stcs(reinterpret_cast<uint4*>(address) + block,
               make_uint4(values[0], values[1], values[2], values[3]));
      } else {
        auto* pairs = reinterpret_cast<ulonglong2*>(address) + size_t{2} * block;
        __stcs(pairs, make_ulonglong2(values[0], values[1]));
        __stcs(pairs + 1, make_ulonglong2(values[2], values[3]));
      }
    }
  }
}

// The whole warp writes the units of the lanes in `pending` from shared memory, to any region. Four lanes
// share a block, so that neighbouring lanes write neighbouring elements.
template <class UInt, int Rank>
__device__ __forceinline__ void store_columns(const zfp::Plan& plan, const Region region, uint32_t first_unit,
                                              uint32_t pending, Columns<UInt, Rank> columns) {
  constexpr uint32_t kBlocks = zfp::kUnitBlocks<Rank>;
  const uint32_t x = lane_id() % 4;
#pragma unroll 1
  for (uint32_t block = lane_id() / 4; block < kWarpSize * kBlocks; block += kWarpSize / 4) {
    if (!(pending >> block / kBlocks & 1)) continue;
    const zfp::Placement placement = zfp::place_block<Rank>(plan.grid, region, first_unit * kBlocks + block);
    if (!(placement.inside >> x & 1)) continue;
    const decltype(columns.cells(0)) cells{
        &columns.cells(block / kBlocks)[block % kBlocks * zfp::kBlockCells<Rank> + x]};
    std::byte* corner = region.data + (placement.offset + x * region.strides[0]);
#pragma unroll 16
    for (uint32_t row = 0; row < zfp::kBlockCells<Rank> / 4; ++row) {
      const UInt value = cells[4 * row];
      if (placement.has_row<Rank>(row))
        __stcs(reinterpret_cast<UInt*>(corner + zfp::row_offset<Rank>(region, row)), value);
    }
  }
}

}  // namespace h5warp::kernels
