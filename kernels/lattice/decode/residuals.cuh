// From symbols to a residual for each cell, where the two are not one to one: runs give only the residuals
// that are not zero, and absent cells have none. A thread's symbols then belong to other threads' cells, so a
// prefix sum gives their places, and they change hands in the cube.
#pragma once

#include "kernels/lattice/decode/job.cuh"

namespace h5warp::kernels::tiles {

// Has barriers. Returns false if one of this thread's runs ends past the last residual.
__device__ __forceinline__ bool scatter_runs(ThreadCells& runs, uint32_t count, uint32_t residuals,
                                             Cube& cube, WarpSums& sums) {
  uint32_t doubled_length = 0;
#pragma unroll
  for (uint32_t& run : runs) {
    run = lesser(run, 2 * kTileCells);
    doubled_length += run & ~1U;
  }
  uint32_t position = sums.scan(doubled_length / 2);
  cube.clear();
  __syncthreads();

  const uint32_t own = first_cells(count, threadIdx.x);
  if (own != 0) {
#pragma unroll
    for (uint32_t i = 0; i < kThreadCells; ++i) {
      const uint32_t exists = own >> i & 1;  // Adding zero is faster than branching around it.
      position += exists * (runs[i] / 2);
      atomicAdd(&cube.symbol(lesser(position, kTileCells - 1)), exists * run_residual(runs[i]));
    }
  }
  __syncthreads();
  return own == 0 || position < residuals;
}

// Has barriers.
__device__ __forceinline__ void scatter_residuals(const ThreadCells& residuals, Cube& cube) {
  __syncthreads();
  uint32_t* own = &cube.symbol(kThreadCells * threadIdx.x);
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; ++i) own[i] = residuals[i];
  __syncthreads();
}

// The present cells take the residuals from that one on, and the others zeros.
__device__ __forceinline__ void gather_residuals(Cube& cube, uint32_t present, uint32_t first,
                                                 ThreadCells& cells) {
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; ++i) {
    cells[i] = 0;
    if (present >> i & 1) cells[i] = cube.symbol(first);
    add_if(present & 1U << i, first, 1);
  }
}

}  // namespace h5warp::kernels::tiles
