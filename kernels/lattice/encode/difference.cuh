// Lorenzo prediction's residuals, as differences along each axis in turn. Along z and y a thread walks a line
// in the cube. Along x it takes its own 32 cells into registers, where they stay for the Rice coder.
#pragma once

#include "kernels/lattice/encode/absent.cuh"
#include "kernels/lattice/lines.cuh"

namespace h5warp::kernels::tiles {

template <int Count, class Order>
class LineDifferences {
 public:
  __device__ LineDifferences(const Cells<Count>& first, Order order) : last_(first), order_(order) {}

  __device__ __forceinline__ Cells<Count> next(const Cells<Count> values) {
    Cells<Count> differences;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const uint32_t slope = values.at[i] - last_.at[i];
      differences.at[i] = slope - order_ / 2 * slopes_.at[i];
      slopes_.at[i] = slope;
    }
    last_ = values;
    return differences;
  }

 private:
  Cells<Count> last_;
  Cells<Count> slopes_{};
  Order order_;
};

// The base cancels in every difference, so only the first plane has to lose it.
template <int Count>
__device__ __forceinline__ void difference_along_z(Cube& cube, const Geometry& tile, uint32_t order,
                                                   uint32_t base) {
  const uint32_t plane = tile.plane();
#pragma unroll 1
  for (uint32_t line = Count * threadIdx.x; line < plane; line += Count * kThreads) {
    const CellAddress first = cube.first() + line;
    order == 1 ? walk_line<LineDifferences, Count>(first, plane, tile.extent[2], FixedOrder<1>{})
               : walk_line<LineDifferences, Count>(first, plane, tile.extent[2], FixedOrder<2>{});
    Cells<Count> cells = first.cells<Count>();
#pragma unroll
    for (uint32_t& cell : cells.at) cell -= base;
    first.cells<Count>() = cells;
  }
}

__device__ __forceinline__ void difference_along_x(Cube& cube, const Geometry& tile, uint32_t order,
                                                   ThreadCells& cells) {
  if (tile.extent[0] == kThreadCells) {
#pragma unroll
    for (uint32_t pass = 0; pass < 2; ++pass) {
      if (pass == order) break;
#pragma unroll
      for (uint32_t i = kThreadCells - 1; i > pass; --i) cells[i] -= cells[i - 1];
    }
    return;
  }
  const uint32_t own = kThreadCells * threadIdx.x;
  const uint32_t x = own - tile.row_of(own) * tile.extent[0];
  const Cells<2> before = (cube.first() + (greater(own, 2) - 2)).cells<2>();
  uint32_t starts = tile.starts_from(x);
  uint32_t last = before.at[1];
#pragma unroll 1
  for (uint32_t pass = 0; pass < order; ++pass) {
#pragma unroll
    for (uint32_t i = kThreadCells; i-- > 0;)
      add_if(~starts & 1U << i, cells[i], 0 - (i > 0 ? cells[i - 1] : last));
    starts |= starts << 1 | (x == 1);
    last -= before.at[0];
  }
}

// Gives each thread the residuals of its cells, and ruins the cube. Has barriers.
__device__ __forceinline__ void take_residuals(const Layer& layer, const Prediction& prediction,
                                               ThreadCells& cells) {
  Cube& cube = layer.cube;
  const Geometry& tile = layer.tile;
  if (layer.absent != nullptr && prediction.orders != 0) AbsentCells(layer, prediction).predict();
  uint32_t base = prediction.base;
  if (const uint32_t order = order_along(prediction.orders, 2); order != 0) {
    tile.plane() % 4 == 0 ? difference_along_z<4>(cube, tile, order, base)
                          : difference_along_z<1>(cube, tile, order, base);
    base = 0;
    __syncthreads();
  }
  if (const uint32_t order = order_along(prediction.orders, 1); order != 0) {
    tile.extent[0] % 2 == 0 ? walk_along_y<LineDifferences, 2>(cube, tile, order)
                            : walk_along_y<LineDifferences, 1>(cube, tile, order);
    __syncthreads();
  }
  if (base != 0) {
    // Likewise only the first row of each plane, if there are differences along y.
    const bool rows = order_along(prediction.orders, 1) != 0;
    const uint32_t skipped = rows ? tile.plane() - tile.extent[0] : 0;
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < tile.cell_count - skipped * tile.extent[2]; i += kThreads)
      cube.cell(i + tile.row_of(i) * skipped) -= base;
    __syncthreads();
  }
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; ++i)
    cells[i] = Cells<4>((cube.first() + kThreadCells * threadIdx.x + i / 4 * 4).cells<4>()).at[i % 4];
  difference_along_x(cube, tile, order_along(prediction.orders, 0), cells);
}

}  // namespace h5warp::kernels::tiles
