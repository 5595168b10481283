// Undoing the differences: along x in registers, and along y and z through the cube.
#pragma once

#include "kernels/lattice/block.cuh"

namespace h5warp::kernels::tiles {

// A prefix sum along each row, from its cell `first` on. Has a barrier if rows cross from thread to thread.
__device__ __forceinline__ void sum_rows(ThreadCells& cells, const Geometry& tile, uint32_t first,
                                         WarpSums& sums) {
  const uint32_t length = tile.extent[0];
  const uint32_t own = kThreadCells * threadIdx.x;
  const uint32_t x = own - tile.row_of(own) * length;
  uint32_t starts = __funnelshift_lc(0, tile.row_starts, x == 0 ? 0 : length - x);
  if (first == 1) starts |= starts << 1 | (x == 1);

  if (length == kThreadCells) {
    if (first == 0) cells[1] += cells[0];
#pragma unroll
    for (uint32_t i = 2; i < kThreadCells; ++i) cells[i] += cells[i - 1];
    return;
  }
#pragma unroll
  for (uint32_t i = 1; i < kThreadCells; ++i) {
    if (!(starts >> i & 1)) cells[i] += cells[i - 1];
  }
  if (length < kThreadCells && (length & (length - 1)) == 0) return;

  // Each thread's last cell goes on to the later ones in its row.
  const uint32_t opener = (own - x + first) / kThreadCells;
  const uint32_t reach = starts != 0 ? 0 : lesser(threadIdx.x - opener, lane_id());
  const uint32_t last = warp_prefix_sum(cells[kThreadCells - 1], reach);
  sums.publish(last);
  uint32_t carry = __shfl_up_sync(kAllLanes, last, 1);
  __syncthreads();
  carry = (lane_id() == 0 ? 0 : carry) + sums.before(opener / kWarpSize);
  const uint32_t continued = (starts - 1) & ~starts;
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; ++i) {
    if (continued >> i & 1) cells[i] += carry;
  }
}

// Takes `Count` lines side by side, a cell of each at a time.
template <int Count>
class LineSums {
 public:
  using Cells = Cube::Cells<Count>;

  __device__ LineSums(const Cells& first, uint32_t order)
      : values_(first), of_value_(order >= 1), of_slope_(order >> 1) {}

  // Multiplying is as fast as adding, and saves a branch on the order.
  __device__ __forceinline__ const Cells& next(const Cells& residuals) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      slopes_.at[i] = slopes_.at[i] * of_slope_ + residuals.at[i];
      values_.at[i] = values_.at[i] * of_value_ + slopes_.at[i];
    }
    return values_;
  }

 private:
  Cells values_;
  Cells slopes_{};
  uint32_t of_value_;
  uint32_t of_slope_;
};

template <int Count>
__device__ __forceinline__ void sum_line(Cube& cube, uint32_t cell, uint32_t distance, uint32_t length,
                                         uint32_t order) {
  constexpr uint32_t kBatch = 5;  // Loads that are under way at once.
  LineSums<Count> sums(cube.cells<Count>(cell), 1 | order);
  for (--length; length >= kBatch; length -= kBatch, cell += kBatch * distance) {
    Cube::Cells<Count> residuals[kBatch];
#pragma unroll
    for (uint32_t i = 0; i < kBatch; ++i) residuals[i] = cube.cells<Count>(cell + (i + 1) * distance);
#pragma unroll
    for (uint32_t i = 0; i < kBatch; ++i)
      cube.cells<Count>(cell + (i + 1) * distance) = sums.next(residuals[i]);
  }
#pragma unroll 1
  for (; length > 0; --length) {
    Cube::Cells<Count>& cells = cube.cells<Count>(cell += distance);
    cells = sums.next(Cube::Cells<Count>(cells));
  }
}

template <int Count>
__device__ __forceinline__ void sum_along_y(Cube& cube, const Geometry& tile, uint32_t order) {
  const uint32_t row = tile.extent[0];
  const uint32_t length = tile.extent[1];
  for (uint32_t line = Count * threadIdx.x; line < row * tile.extent[2]; line += Count * kThreads)
    sum_line<Count>(cube, line + tile.row_of(line) * row * (length - 1), row, length, order);
}

// Leaves the cells in the cube, summed along x and y. Has barriers.
__device__ __forceinline__ void integrate_planes(ThreadCells& cells, const Geometry& tile, uint32_t orders,
                                                 Cube& cube, WarpSums (&sums)[2]) {
#pragma unroll 1
  for (uint32_t pass = order_along(orders, 0); pass-- > 0;) sum_rows(cells, tile, pass, sums[pass]);
  __syncthreads();
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; i += 4)
    cube.cells<4>(kThreadCells * threadIdx.x + i) = {cells[i], cells[i + 1], cells[i + 2], cells[i + 3]};
  __syncthreads();
  if (const uint32_t order = order_along(orders, 1); order != 0) {
    tile.extent[0] % 2 == 0 ? sum_along_y<2>(cube, tile, order) : sum_along_y<1>(cube, tile, order);
    __syncthreads();
  }
}

// The last layer is summed along z on its way out instead.
__device__ __forceinline__ void sum_along_z(Cube& cube, const Geometry& tile, uint32_t order) {
  if (order == 0) return;
  for (uint32_t line = threadIdx.x; line < tile.plane(); line += kThreads)
    sum_line<1>(cube, line, tile.plane(), tile.extent[2], order);
}

}  // namespace h5warp::kernels::tiles
