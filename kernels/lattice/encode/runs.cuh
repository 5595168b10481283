// Turning sparse symbols into runs: the distance from one unit of residual to the next.
//
// A thread should visit only its symbols that are not zero, and registers cannot be indexed. So the symbols
// go into the high halves of the cube's words, and the runs, which any thread may write anywhere, into the
// low halves. Both fit, or there would be too many runs.
#pragma once

#include "codec/lattice/choices.hpp"
#include "kernels/lattice/encode/team.cuh"

namespace h5warp::kernels::tiles {

class Runs {
 public:
  __device__ explicit Runs(Cube& cube) : cube_(cube) {}

  // Returns their number, or zero if they would be too many to be shorter than that many words. Has barriers.
  [[nodiscard]] __device__ __forceinline__ uint32_t make(const ThreadCells& symbols, Symbols kind,
                                                         uint32_t words) const {
    const uint32_t is_signed = kind == Symbols::zigzag ? 1 : 0;
    uint32_t nonzero = 0;
#pragma unroll
    for (uint32_t i = 0; i < kThreadCells; ++i) {
      own()[i] = lesser(symbols[i], 2 * kTileCells) << 16;
      add_if(symbols[i], nonzero, 1U << i);
    }
    uint32_t count = 0;
    for (uint32_t left = nonzero; left != 0; left &= left - 1)
      count += runs_for(symbol(lowest_one(left)), is_signed);
    const Scanned runs = block_scan<Reduction::sum>(count);
    if (!are_few_runs(runs.all, words)) return 0;

    uint32_t last = greater(scan_ends(nonzero).before, 1) - 1;
    for (uint32_t next = runs.before; nonzero != 0; nonzero &= nonzero - 1) {
      const uint32_t position = kThreadCells * threadIdx.x + lowest_one(nonzero);
      const uint32_t value = symbol(lowest_one(nonzero));
      const uint32_t end = next + runs_for(value, is_signed);
      const uint32_t negative = value & is_signed;
      run(next) = 2 * (position - last) + negative;
      // The further units are at a distance of zero, which is what the cube holds.
#pragma unroll 1
      while (negative != 0 && ++next < end) run(next) = negative;
      next = end;
      last = position;
    }
    __syncthreads();
    return runs.all;
  }

  // This thread's, and zeros after the last.
  __device__ uint32_t operator[](uint32_t i) const { return halves_of(own()[i])[0]; }

  // The runs, or else the symbols again, whose registers were free meanwhile. Has a barrier.
  __device__ __forceinline__ void take(bool runs, ThreadCells& symbols) const {
#pragma unroll
    for (uint32_t i = 0; i < kThreadCells; ++i) symbols[i] = halves_of(own()[i])[runs ? 0 : 1];
    __syncthreads();
  }

 private:
  static __device__ uint16_t* halves_of(uint32_t& word) { return reinterpret_cast<uint16_t*>(&word); }
  [[nodiscard]] __device__ uint32_t* own() const { return &cube_.symbol(kThreadCells * threadIdx.x); }
  [[nodiscard]] __device__ uint32_t symbol(uint32_t i) const { return halves_of(own()[i])[1]; }
  [[nodiscard]] __device__ uint16_t& run(uint32_t number) const { return halves_of(cube_.symbol(number))[0]; }

  Cube& cube_;
};

}  // namespace h5warp::kernels::tiles
