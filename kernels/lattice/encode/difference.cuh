// Taking the differences: along z and y in the cube, and along x in registers.
#pragma once

#include "kernels/lattice/encode/prediction.cuh"
#include "kernels/lattice/lines.cuh"
#include "kernels/tuning.hpp"

namespace h5warp::kernels::tiles {

// The decoder takes an absent cell's residual as zero, so the cell gets the value that is predicted for it.
// That depends on the cells before it.
class AbsentCells {
 public:
  __device__ AbsentCells(const Layer& layer, const Prediction& prediction)
      : layer_(layer), orders_(prediction.orders), base_(prediction.base) {}

  __device__ __forceinline__ void predict() {
    const uint32_t count = block_sum(count_ones(layer_.absent[threadIdx.x]));
    count <= tuning::kMostCellsInTurn ? predict_in_turn() : predict_in_waves();
  }

 private:
  // For a few cells, one warp is quicker. Each of 27 lanes has a term of a cell's residual.
  __device__ __forceinline__ void predict_in_turn() {
    const uint32_t back[kTileAxes] = {lane_id() % 3, lane_id() / 3 % 3, lane_id() / 9};
#pragma unroll 1
    for (uint32_t first = 0; first < kSetWords && warp_id() == 0; first += kWarpSize) {
      const uint32_t own = layer_.absent[first + lane_id()];
#pragma unroll 1
      for (uint32_t words = __ballot_sync(kAllLanes, own != 0); words != 0; words &= words - 1) {
        const uint32_t word = first + lowest_one(words);
#pragma unroll 1
        for (uint32_t set = layer_.absent[word]; set != 0; set &= set - 1)
          predict_cell(kThreadCells * word + lowest_one(set), back);
      }
    }
    __syncthreads();
  }

  __device__ __forceinline__ void predict_cell(uint32_t cell, const uint32_t (&back)[kTileAxes]) {
    const Geometry::Position at = layer_.tile.position_of(cell);
    const uint32_t coordinates[kTileAxes] = {at.x, at.y, at.z};
    uint32_t weight = 1;
    uint32_t neighbour = cell;
#pragma unroll
    for (int axis = 0; axis < kTileAxes; ++axis) {
      const uint32_t order = lesser(coordinates[axis], order_along(orders_, axis));
      const uint32_t factor = back[axis] == 1 ? 0 - order : 1;
      weight *= back[axis] > order ? 0 : factor;
      neighbour -= lesser(back[axis], order) * layer_.tile.distance_along(axis);
    }
    const uint32_t residual = warp_reduce<Reduction::sum>(weight * (layer_.cube.cell(neighbour) - base_));
    __syncwarp();
    if (lane_id() == 0) layer_.cube.cell(cell) -= residual;
    __syncwarp();
  }

  // Each thread takes a row, a step behind the rows that it depends on.
  __device__ __forceinline__ void predict_in_waves() {
    const Geometry& tile = layer_.tile;
    const uint32_t length = tile.extent[0];
    const uint32_t rows = tile.extent[1] * tile.extent[2];
    // Where the rows are few, a step is several cells.
    const uint32_t stride = greater(length / (tile.extent[1] + tile.extent[2] - 1), 1);
#pragma unroll 1
    for (uint32_t first_row = 0; first_row < rows; first_row += kThreads) {
      const uint32_t row = first_row + threadIdx.x;
      const Geometry::Position at = tile.position_of(lesser(row, rows - 1) * length);
      const uint32_t delay = at.y + at.z - block_reduce<Reduction::least>(at.y + at.z);
      const uint32_t steps = block_reduce<Reduction::most>(delay) + divide_up(length, stride);
      start_row(at);
#pragma unroll 1
      for (uint32_t step = 0; step < steps; ++step) {
        const uint32_t first = (step - delay) * stride;
        if (row < rows && step >= delay && first < length)
          walk(row * length, first, lesser(first + stride, length));
        __syncthreads();
      }
    }
  }

  // A difference along one axis. What it does not reach has no weight and lies within the tile, so that all
  // loads can be under way at once.
  struct Stencil {
    uint32_t weights[3];
    uint32_t distances[3];

    static __device__ Stencil of(uint32_t order, uint32_t distance) {
      return {.weights = {1, 0 - order, order / 2},
              .distances = {0, 0 - lesser(order, 1) * distance, 0 - order * distance}};
    }
  };

  __device__ __forceinline__ void start_row(Geometry::Position at) {
    along_y_ = Stencil::of(lesser(at.y, order_along(orders_, 1)), layer_.tile.extent[0]);
    along_z_ = Stencil::of(lesser(at.z, order_along(orders_, 2)), layer_.tile.plane());
  }

  __device__ __forceinline__ uint32_t difference_across(CellAddress cell) const {
    uint32_t difference = (along_y_.weights[1] | along_z_.weights[1]) == 0 ? 0 - base_ : 0;
#pragma unroll
    for (uint32_t z = 0; z < 3; ++z) {
      uint32_t in_plane = 0;
#pragma unroll
      for (uint32_t y = 0; y < 3; ++y)
        in_plane +=
            along_y_.weights[y] * (cell + along_y_.distances[y] + along_z_.distances[z]).cells<1>().at[0];
      difference += along_z_.weights[z] * in_plane;
    }
    return difference;
  }

  __device__ __forceinline__ void walk(uint32_t first, uint32_t x, uint32_t end) {
    const uint32_t x_order = order_along(orders_, 0);
#pragma unroll 1
    for (; x < end; ++x) {
      const uint32_t cell = first + x;
      const uint32_t ahead =
          __funnelshift_r(layer_.absent[cell / 32], layer_.absent[(cell / 32 + 1) % kSetWords], cell);
      if (low_bits(ahead, x_order + 1) == 0) {  // No prediction needs this cell.
        x += ahead == 0 ? 31 - x_order : lowest_one(ahead) - x_order - 1;
        continue;
      }
      const uint32_t actual = difference_across(layer_.cube.first() + cell);
      const uint32_t order = lesser(x, x_order);
      const uint32_t difference = ahead & 1 ? order * one_back_ - order / 2 * two_back_ : actual;
      if (ahead & 1) layer_.cube.cell(cell) += difference - actual;
      two_back_ = one_back_;
      one_back_ = difference;
    }
  }

  const Layer& layer_;
  uint32_t orders_;
  uint32_t base_;
  Stencil along_y_;
  Stencil along_z_;
  uint32_t one_back_ = 0;  // The row's last differences along those.
  uint32_t two_back_ = 0;
};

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
