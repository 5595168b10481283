// Undoing Lorenzo prediction. Its residuals are differences along each axis in turn, once or twice, so prefix
// sums along the axes bring the cells back. Each axis is summed where that is cheapest:
//
//   x   in registers: a thread has 32 consecutive cells, and restarts its sum where a row starts
//   y   in the cube: a thread walks down a column or two of one plane
//   z   on the way out (store.cuh): a thread walks through the planes, and stores each sum at once
//
// Rows need not be 32 long. One that crosses threads is finished by a segmented scan of their last cells:
//
//   thread    |        0        |        1        |        2        |
//   rows      [ a a a a a a a a   a a a ][ b b b b   b b b b b b b ][ c
//   carry                        +a +a +a           +b ...        +b
#pragma once

#include "kernels/lattice/decode/job.cuh"
#include "kernels/lattice/lines.cuh"

namespace h5warp::kernels::tiles {

// A prefix sum along each row, from its cell `first` on. Has a barrier if rows cross from thread to thread.
__device__ __forceinline__ void sum_rows(ThreadCells& cells, const Geometry& tile, uint32_t first,
                                         WarpSums& sums) {
  const uint32_t length = tile.extent[0];
  if (length == kThreadCells) {
    if (first == 0) cells[1] += cells[0];
#pragma unroll
    for (uint32_t i = 2; i < kThreadCells; ++i) cells[i] += cells[i - 1];
    return;
  }

  const uint32_t own = kThreadCells * threadIdx.x;
  const uint32_t x = own - tile.row_of(own) * length;
  uint32_t starts = tile.starts_from(x);
  // The first of order 2's two sums leaves out a row's first cell, as if the row started at its second too.
  if (first == 1) starts |= starts << 1 | (x == 1);
#pragma unroll
  for (uint32_t i = 1; i < kThreadCells; ++i) add_if(~starts & 1U << i, cells[i], cells[i - 1]);
  if (length < kThreadCells && (length & (length - 1)) == 0) return;

  // Each thread's last cell goes on to the later ones in its row.
  // `opener` is the thread in which the row starts, and `reach` keeps the scan from going back beyond it.
  const uint32_t opener = (own - x + first) / kThreadCells;
  const uint32_t reach = starts != 0 ? 0 : lesser(threadIdx.x - opener, lane_id());
  const uint32_t last = warp_prefix_sum(cells[kThreadCells - 1], reach);
  sums.publish(last);
  uint32_t carry = __shfl_up_sync(kAllLanes, last, 1);
  __syncthreads();
  carry = (lane_id() == 0 ? 0 : carry) + sums.before(opener / kWarpSize);
  const uint32_t continued = (starts - 1) & ~starts;  // The cells before the first start.
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; ++i) add_if(continued & 1U << i, cells[i], carry);
}

// Takes `Count` lines side by side, a cell of each at a time. `Order` is a number, or a type that holds one.
template <int Count, class Order>
class LineSums {
 public:
  __device__ LineSums(const Cells<Count>& first, Order order) : values_(first), order_(order) {}

  __device__ __forceinline__ const Cells<Count>& next(const Cells<Count> residuals) {
    // The factors are 0 or 1: only order 2 keeps the slope, and order 0 not even the value.
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      slopes_.at[i] = slopes_.at[i] * (order_ / 2) + residuals.at[i];
      values_.at[i] = values_.at[i] * ((order_ + 1) / 2) + slopes_.at[i];
    }
    return values_;
  }

 private:
  Cells<Count> values_;
  Cells<Count> slopes_{};
  Order order_;
};

// Leaves the cells in the cube, summed along x and y. Has barriers.
__device__ __forceinline__ void integrate_planes(ThreadCells& cells, const Geometry& tile,
                                                 const Stream& stream, Cube& cube, WarpSums (&sums)[2]) {
#pragma unroll 1
  for (uint32_t pass = stream.orders[0]; pass-- > 0;) sum_rows(cells, tile, pass, sums[pass]);
  __syncthreads();
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; i += 4)
    (cube.first() + kThreadCells * threadIdx.x + i).cells<4>() = {cells[i], cells[i + 1], cells[i + 2],
                                                                  cells[i + 3]};
  __syncthreads();
  if (const uint32_t order = stream.orders[1]; order != 0) {
    tile.extent[0] % 2 == 0 ? walk_along_y<LineSums, 2>(cube, tile, order)
                            : walk_along_y<LineSums, 1>(cube, tile, order);
    __syncthreads();
  }
}

// The last layer is summed along z on its way out instead.
__device__ __forceinline__ void sum_along_z(Cube& cube, const Geometry& tile, uint32_t order) {
  if (order == 0) return;
#pragma unroll 1
  for (uint32_t line = threadIdx.x; line < tile.plane(); line += kThreads)
    walk_line<LineSums, 1>(cube.first() + line, tile.plane(), tile.extent[2], order);
}

}  // namespace h5warp::kernels::tiles
