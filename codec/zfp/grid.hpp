// How blocks tile a chunk, and where a block's cells land in a region.
#pragma once

#include "codec/divisor.hpp"
#include "codec/request.hpp"
#include "codec/zfp/layout.hpp"

namespace h5warp::zfp {

struct Grid {
  uint32_t rank;
  uint32_t blocks;
  uint32_t units;
  uint32_t unit_blocks;
  std::array<Divisor, 4> blocks_along;
};

struct Placement {
  int64_t offset;  // Of the block's first cell from `region.data`, even if that cell is outside.
  // Four bits for each axis: the block's coordinates that are in the box. 0 if it is outside.
  uint32_t inside;
  uint32_t whole_blocks;  // How many blocks along the first axis, from this one on, are wholly in the box.

  [[nodiscard]] H5WARP_INLINE uint32_t inside_along(int axis) const { return inside >> 4 * axis & 15; }

  // Whether the row of four cells with that number is in the box, along the other axes.
  template <int Rank>
  [[nodiscard]] H5WARP_INLINE bool has_row(uint32_t row) const {
    uint32_t needed = 0;
    H5WARP_UNROLL
    for (int axis = 1; axis < Rank; ++axis) needed |= 1U << (4 * axis + (row >> 2 * (axis - 1) & 3));
    return (inside & needed) == needed;
  }

  template <int Rank>
  [[nodiscard]] H5WARP_INLINE bool has_cell(uint32_t cell) const {
    return (inside >> cell % 4 & 1) != 0 && has_row<Rank>(cell / 4);
  }
};

// Bytes from a block's first cell to the first of a row.
template <int Rank>
H5WARP_INLINE int64_t row_offset(const Region& region, uint32_t row) {
  int64_t offset = 0;
  H5WARP_UNROLL
  for (int axis = 1; axis < Rank; ++axis) offset += (row >> 2 * (axis - 1) & 3) * region.strides[axis];
  return offset;
}

template <int Rank>
H5WARP_INLINE Placement place_block(const Grid& grid, const Region& region, uint32_t block) {
  constexpr bool kBatched = Rank == 4;
  Placement placement{.offset = 0, .inside = 0, .whole_blocks = 0};
  bool touched = block < grid.blocks;
  H5WARP_UNROLL
  for (int axis = 0; axis < Rank; ++axis) {
    const uint32_t above = axis + 1 < Rank || kBatched ? grid.blocks_along[axis].quotient(block) : 0;
    const auto corner = static_cast<int32_t>(4 * (block - above * grid.blocks_along[axis].value));
    const int32_t before = static_cast<int32_t>(region.begin[axis]) - corner;
    const int32_t left = static_cast<int32_t>(region.end[axis]) - corner;
    const uint32_t inside = low_bits(15U << lesser(greater(before, 0), 4), lesser(greater(left, 0), 4));
    if (axis == 0) placement.whole_blocks = left / 4;
    placement.offset -= before * region.strides[axis];
    placement.inside |= inside << 4 * axis;
    touched = touched && inside != 0;
    block = above;
  }
  if constexpr (kBatched) {
    placement.offset += (int64_t{block} - region.begin[4]) * region.strides[4];
    touched = touched && block >= region.begin[4] && block < region.end[4];
  }
  if (!touched) placement.inside = 0;
  if (placement.inside != low_bits(~0U, 4 * Rank)) placement.whole_blocks = 0;
  return placement;
}

// `first` places the unit's first block.
template <int Rank>
H5WARP_INLINE bool unit_touches(const Grid& grid, const Region& region, uint32_t unit,
                                const Placement& first) {
  bool touches = first.inside != 0;
  H5WARP_GPU_UNROLL(1)
  for (uint32_t block = 1; block < kUnitBlocks<Rank> && !touches; ++block) {
    touches = place_block<Rank>(grid, region, unit * kUnitBlocks<Rank> + block).inside != 0;
  }
  return touches;
}

// The box is not empty.
H5WARP_INLINE UnitRange units_around(const Grid& grid, const Region& region) {
  uint32_t first = region.begin[4];
  uint32_t last = region.end[4] - 1;
  H5WARP_UNROLL
  for (int axis = 3; axis >= 0; --axis) {
    first = first * grid.blocks_along[axis].value + region.begin[axis] / 4;
    last = last * grid.blocks_along[axis].value + (region.end[axis] - 1) / 4;
  }
  const uint32_t shift = lowest_one(grid.unit_blocks);
  return {.begin = first >> shift, .end = (last >> shift) + 1};
}

}  // namespace h5warp::zfp
