// From a layer's cells to a stream.
#pragma once

#include "kernels/lattice/encode/difference.cuh"
#include "kernels/lattice/encode/rice.cuh"
#include "kernels/lattice/encode/runs.cuh"

namespace h5warp::kernels::tiles {

__device__ __forceinline__ void keep_symbols(ThreadCells& symbols, uint32_t kept) {
  if (__all_sync(kAllLanes, kept == ~0U)) return;
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; ++i) symbols[i] = kept >> i & 1 ? symbols[i] : 0;
}

// Closes the gaps that absent cells leave, and returns the number of symbols.
__device__ __forceinline__ uint32_t drop_absent(const Layer& layer, ThreadCells& symbols) {
  const uint32_t present = layer.present(threadIdx.x);
  const Scanned counts = block_scan<Reduction::sum>(count_ones(present));
  uint32_t next = counts.before;
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; ++i) {
    if (present >> i & 1) layer.cube.symbol(next) = symbols[i];
    add_if(present & 1U << i, next, 1);
  }
  __syncthreads();
  layer.cube.take_symbols(symbols);
  return counts.all;
}

// Returns the stream's length in words. With a null `out` that is all. It ruins the cube, and has barriers.
__device__ __forceinline__ uint32_t write_layer(const Layer& layer, const Prediction& prediction,
                                                uint32_t* out) {
  ThreadCells symbols;
  take_residuals(layer, prediction, symbols);
  if (prediction.symbols == Symbols::zigzag) {
#pragma unroll
    for (uint32_t& symbol : symbols) symbol = to_zigzag(symbol);
  }
  const uint32_t count = layer.absent != nullptr ? drop_absent(layer, symbols) : layer.tile.cell_count;
  keep_symbols(symbols, first_cells(count, threadIdx.x));

  RiceWriter shorter(symbols, count, prediction.symbols);
  const Runs runs(layer.cube);
  const uint32_t run_count =
      is_sparse(shorter.words(), count) ? runs.make(symbols, prediction.symbols, shorter.words()) : 0;
  if (run_count != 0) {
    const RiceWriter sparse(runs, run_count, Symbols::runs);
    const bool runs_win = sparse.words() < shorter.words();
    if (runs_win) shorter = sparse;
    runs.take(runs_win, symbols);
  }
  if (out != nullptr) shorter.write(symbols, layer.cube, out);
  return shorter.words();
}

}  // namespace h5warp::kernels::tiles
