// How a tile's threads hand words to each other.
#pragma once

#include "codec/lattice/cell_set.hpp"
#include "kernels/lattice/job.cuh"

namespace h5warp::kernels::tiles {

using ThreadCells = uint32_t[kThreadCells];

// The compiler would select between the addend and zero, which doubles the instructions.
__device__ __forceinline__ void add_if(uint32_t condition, uint32_t& sum, uint32_t addend) {
#ifdef __CUDA_ARCH__
  asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p add.u32 %0, %0, %1; }"
      : "+r"(sum)
      : "r"(addend), "r"(condition));
#else
  if (condition != 0) sum += addend;
#endif
}

template <int Count>
struct alignas(4 * Count) Cells {
  uint32_t at[Count];
};

// A place among a cube's cells. They lie in an order that keeps a warp's threads in different banks, whether
// each takes its own 32 or they take neighbours.
struct CellAddress {
  uint32_t byte;  // In shared memory, were the cells in order.

  __device__ CellAddress operator+(uint32_t cells) const { return {byte + 4 * cells}; }

  template <int Count>
  [[nodiscard]] __device__ Cells<Count>& cells() const {
    return *static_cast<Cells<Count>*>(__cvta_shared_to_generic(byte ^ (byte >> 3 & 0x70)));
  }
};

// One layer's memory. It holds the stream first, then maybe its symbols, then the cells.
struct alignas(128) Cube {
  static constexpr uint32_t kWords = kTileCells + kThreads;
  uint32_t words[kWords];

  // A word of padding after every 32 does for symbols what CellAddress does for cells.
  __device__ uint32_t& symbol(uint32_t index) { return words[index + index / 32]; }
  __device__ CellAddress first() { return {static_cast<uint32_t>(__cvta_generic_to_shared(words))}; }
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

// Starts to copy a stream from the chunk, in aligned pieces that its header and tail make safe to read.
__device__ __forceinline__ const uint32_t* start_staging(const Stream& stream, Cube& cube) {
  const auto skipped = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(stream.data) % sizeof(uint4));
  const auto* source = reinterpret_cast<const uint4*>(stream.data - skipped);
  const uint32_t pieces = lesser((skipped / 4 + stream.words_left + 3) / 4, Cube::kWords / 4);
  auto* staged = reinterpret_cast<uint4*>(cube.words);
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < pieces; i += kThreads) {
#if __CUDA_ARCH__ >= 800
    const auto to = static_cast<uint32_t>(__cvta_generic_to_shared(staged + i));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(source + i) : "memory");
#else
    staged[i] = __ldg(source + i);
#endif
  }
  return cube.words + skipped / 4;
}

// Has a barrier.
__device__ __forceinline__ void finish_staging() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

// So that staging it need not wait for the device's memory.
__device__ __forceinline__ void prefetch(const Stream& stream) {
  constexpr uint32_t kLineWords = 32;
  if (kLineWords * threadIdx.x < stream.words_left)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(stream.data + size_t{4} * kLineWords * threadIdx.x));
}

}  // namespace h5warp::kernels::tiles
