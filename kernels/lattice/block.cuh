// A thread block decodes one tile. These are what its threads share.
#pragma once

#include "codec/lattice/cell_set.hpp"
#include "codec/lattice/tiling.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels::tiles {

using namespace lattice;

// Thread t takes the cells, or the symbols, from 32t on.
constexpr uint32_t kThreadCells = 32;
constexpr uint32_t kThreads = kTileCells / kThreadCells;
constexpr uint32_t kWarps = kThreads / kWarpSize;
using ThreadCells = uint32_t[kThreadCells];

// The tile's placement, and what is worth working out once.
struct Geometry : Placement {
  uint32_t row_inverse;
  uint32_t row_starts;  // A bit for each multiple of the row's length.
  bool aligned;         // Whether the box's rows are whole, aligned vectors.

  [[nodiscard]] __device__ uint32_t row_of(uint32_t cell) const { return __umulhi(2 * cell, row_inverse); }
};

// One layer's memory. It holds the stream first, then maybe its symbols, then the cells.
struct alignas(16) Cube {
  static constexpr uint32_t kWords = kTileCells + kThreads;
  uint32_t words[kWords];

  // Both orders keep a warp's threads in different banks, whether each takes its own 32 or they take one
  // each.
  __device__ uint32_t& symbol(uint32_t index) { return words[index + index / 32]; }

  template <int Count>
  struct alignas(4 * Count) Cells {
    uint32_t at[Count];
  };
  template <int Count>
  __device__ Cells<Count>& cells(uint32_t first) {
    const uint32_t byte = 4 * first;
    return *reinterpret_cast<Cells<Count>*>(reinterpret_cast<char*>(words) + (byte ^ (byte >> 3 & 0x70)));
  }
};

// Where warps leave their sums. A barrier must lie between one use and the next.
struct alignas(16) WarpSums {
  uint32_t of[kWarps];

  __device__ void publish(uint32_t inclusive) {
    if (lane_id() == kWarpSize - 1) of[threadIdx.x / kWarpSize] = inclusive;
  }

  // Of the warps before this thread's, from that one on.
  [[nodiscard]] __device__ uint32_t before(uint32_t first_warp = 0) const {
    const WarpSums sums = *this;
    uint32_t sum = 0;
#pragma unroll
    for (uint32_t warp = 0; warp + 1 < kWarps; ++warp) {
      if (warp >= first_warp && warp < threadIdx.x / kWarpSize) sum += sums.of[warp];
    }
    return sum;
  }

  [[nodiscard]] __device__ uint32_t total() const {
    const WarpSums sums = *this;
    return sums.of[0] + sums.of[1] + sums.of[2] + sums.of[3];
  }

  // The sum over the threads before this one. Has a barrier.
  __device__ uint32_t scan(uint32_t value) {
    const uint32_t inclusive = warp_prefix_sum(value, lane_id());
    publish(inclusive);
    __syncthreads();
    return before() + inclusive - value;
  }
};

// Copies words from the chunk, in aligned pieces that its header and tail make safe to read. Has a barrier.
__device__ __forceinline__ const uint32_t* stage(const std::byte* from, uint32_t words, Cube& cube) {
  const auto skipped = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(from) % sizeof(uint4));
  const auto* source = reinterpret_cast<const uint4*>(from - skipped);
  const uint32_t pieces = lesser((skipped / 4 + words + 3) / 4, Cube::kWords / 4);
  auto* staged = reinterpret_cast<uint4*>(cube.words);
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < pieces; i += kThreads) {
#if __CUDA_ARCH__ >= 800
    const auto to = static_cast<uint32_t>(__cvta_generic_to_shared(staged + i));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(source + i) : "memory");
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
#else
    staged[i] = __ldg(source + i);
  }
#endif
  __syncthreads();
  return cube.words + skipped / 4;
}

}  // namespace h5warp::kernels::tiles
