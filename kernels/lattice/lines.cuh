// Walking along a cube's lines in place, `Count` of them side by side in each thread. A line is a chain of
// dependent sums or differences, so its loads are issued several at a time, ahead of the arithmetic.
#pragma once

#include "kernels/lattice/shared_memory.cuh"

namespace h5warp::kernels::tiles {

template <uint32_t Order>
using FixedOrder = std::integral_constant<uint32_t, Order>;

// Replaces the cells after the first by what Line(first cells, order).next(cells) gives.
template <template <int, class> class Line, int Count, class Order>
__device__ __forceinline__ void walk_line(CellAddress at, uint32_t distance, uint32_t length, Order order) {
  constexpr uint32_t kUnderWay = 5;
  Line<Count, Order> line(at.cells<Count>(), order);
#pragma unroll 1
  for (--length; length >= kUnderWay; length -= kUnderWay) {
    Cells<Count>* places[kUnderWay];
    Cells<Count> loaded[kUnderWay];
#pragma unroll
    for (uint32_t i = 0; i < kUnderWay; ++i) {
      at = at + distance;
      places[i] = &at.cells<Count>();
      loaded[i] = *places[i];
    }
#pragma unroll
    for (uint32_t i = 0; i < kUnderWay; ++i) *places[i] = line.next(loaded[i]);
  }
#pragma unroll 1
  for (; length > 0; --length) {
    at = at + distance;
    at.cells<Count>() = line.next(at.cells<Count>());
  }
}

// `order` is 1 or 2.
template <template <int, class> class Line, int Count>
__device__ __forceinline__ void walk_along_y(Cube& cube, const Geometry& tile, uint32_t order) {
  const uint32_t row = tile.extent[0];
  const uint32_t length = tile.extent[1];
  const uint32_t lines = row * tile.end[2];
#pragma unroll 1
  for (uint32_t line = Count * threadIdx.x; line < lines; line += Count * kThreads) {
    const CellAddress first = cube.first() + (line + tile.row_of(line) * row * (length - 1));
    order == 1 ? walk_line<Line, Count>(first, row, length, FixedOrder<1>{})
               : walk_line<Line, Count>(first, row, length, FixedOrder<2>{});
  }
}

}  // namespace h5warp::kernels::tiles
