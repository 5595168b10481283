// Where a unit's cells lie in a region, and what those beyond the chunk's edge hold.
#pragma once

#include "codec/zfp/transform.hpp"

namespace h5warp::zfp {

// Calls visit(cell, address) for the unit's cells that are in the region.
template <int Rank, class Visit>
H5WARP_INLINE void each_cell(const Grid& grid, const Region& region, uint32_t unit, Visit visit) {
  H5WARP_GPU_UNROLL(1)
  for (uint32_t block = 0; block < kUnitBlocks<Rank>; ++block) {
    const Placement placement = place_block<Rank>(grid, region, unit * kUnitBlocks<Rank> + block);
    H5WARP_GPU_UNROLL(1)
    for (uint32_t row = 0; row < kBlockCells<Rank> / 4; ++row) {
      if (!placement.has_row<Rank>(row)) continue;
      const int64_t first = placement.offset + row_offset<Rank>(region, row);
      for (uint32_t x = 0; x < 4; ++x) {
        if (placement.inside >> x & 1)
          visit(block * kBlockCells<Rank> + 4 * row + x, region.data + (first + x * region.strides[0]));
      }
    }
  }
}

// Completes a block at the chunk's edge from its own values, as libzfp does.
template <int Rank, class Cells>
H5WARP_INLINE void pad_block(Cells cells, uint32_t block, const Placement& placement) {
  each<Rank>([&](auto axis) H5WARP_LAMBDA {
    constexpr uint32_t kStep = 1U << 2 * axis;
    const uint32_t length = count_ones(placement.inside_along(axis));
    if (length == 4) return;
    H5WARP_GPU_UNROLL(1)
    for (uint32_t line = 0; line < kBlockCells<Rank> / 4; ++line) {
      const uint32_t first = block * kBlockCells<Rank> + line_start(line, kStep);
      if (length < 2) cells[first + kStep] = cells[first];
      if (length < 3) cells[first + 2 * kStep] = cells[first + kStep];
      cells[first + 3 * kStep] = cells[first];
    }
  });
}

}  // namespace h5warp::zfp
