// From a layer's cells to a stream.
#pragma once

#include "kernels/lattice/encode/difference.cuh"
#include "kernels/lattice/encode/rice.cuh"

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

// Leaves the runs as the cube's symbols and returns their number, or zero if they would be too many.
__device__ __forceinline__ uint32_t make_runs(const ThreadCells& symbols, Symbols kind, uint32_t words,
                                              Cube& cube) {
  const uint32_t folded = kind == Symbols::folded ? 1 : 0;
  uint32_t own = 0;
  uint32_t nonzero = 0;
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; ++i) {
    own += runs_for(symbols[i], folded);
    nonzero |= uint32_t{symbols[i] != 0} << i;
  }
  const Scanned runs = block_scan<Reduction::sum>(own);
  if (!are_few_runs(runs.all, words)) return 0;
  cube.clear();
  uint32_t last = greater(scan_ends(nonzero).before, 1) - 1;
  uint32_t next = runs.before;
#pragma unroll
  for (uint32_t i = 0; i < kThreadCells; ++i) {
    if (symbols[i] == 0) continue;
    const uint32_t position = kThreadCells * threadIdx.x + i;
#pragma unroll 1
    for (uint32_t left = runs_for(symbols[i], folded); left > 0; --left, last = position)
      cube.symbol(next++) = 2 * (position - last) + (symbols[i] & folded);
  }
  __syncthreads();
  return runs.all;
}

// Returns the stream's length in words. With a null `out` that is all. It ruins the cube, and has barriers.
__device__ __forceinline__ uint32_t write_layer(const Layer& layer, const Prediction& prediction,
                                                uint32_t* out) {
  ThreadCells symbols;
  take_residuals(layer, prediction, symbols);
  if (prediction.symbols == Symbols::folded) {
#pragma unroll
    for (uint32_t& symbol : symbols) symbol = fold(symbol);
  }
  const uint32_t count = layer.absent != nullptr ? drop_absent(layer, symbols) : layer.tile.cell_count;
  keep_symbols(symbols, first_cells(count, threadIdx.x));

  RiceWriter shorter(symbols, count, prediction.symbols);
  const uint32_t runs = is_sparse(shorter.words(), count)
                            ? make_runs(symbols, prediction.symbols, shorter.words(), layer.cube)
                            : 0;
  if (runs != 0) {
    const RiceWriter sparse(&layer.cube.symbol(kThreadCells * threadIdx.x), runs, Symbols::runs);
    if (sparse.words() < shorter.words()) {
      shorter = sparse;
      layer.cube.take_symbols(symbols);
      __syncthreads();
    }
  }
  if (out != nullptr) shorter.write(symbols, layer.cube, out);
  return shorter.words();
}

}  // namespace h5warp::kernels::tiles
