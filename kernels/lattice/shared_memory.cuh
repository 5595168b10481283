// How a tile's threads hand words to each other.
#pragma once

#include "codec/lattice/cell_set.hpp"
#include "kernels/lattice/geometry.cuh"

namespace h5warp::kernels::tiles {

using ThreadCells = uint32_t[kThreadCells];

// The compiler would select between the addend and zero, which doubles the instructions.
__device__ __forceinline__ void add_if(uint32_t condition, uint32_t& sum, uint32_t addend) {
  asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p add.u32 %0, %0, %1; }"
      : "+r"(sum)
      : "r"(addend), "r"(condition));
}

template <int Count>
struct alignas(4 * Count) Cells {
  uint32_t at[Count];
};

// A place among a cube's cells. They are swizzled, which keeps a warp's threads in different banks whether
// each takes its own 32 or they take neighbours. A thread's 32 are one line of 8 vectors, and the line's
// number is XORed into the vector's:
//
//   line 0    0 1 2 3 4 5 6 7
//   line 1    1 0 3 2 5 4 7 6
//   line 2    2 3 0 1 6 7 4 5
struct CellAddress {
  static constexpr uint32_t kVectorBits = 7 << 4;  // Those of an address that choose a vector in its line.

  uint32_t byte;  // In shared memory, were the cells in order.

  __device__ CellAddress operator+(uint32_t cells) const { return {byte + 4 * cells}; }

  template <int Count>
  [[nodiscard]] __device__ Cells<Count>& cells() const {
    return *static_cast<Cells<Count>*>(__cvta_shared_to_generic(byte ^ (byte >> 3 & kVectorBits)));
  }
};

// One layer's memory. It holds its stream, its symbols or its cells, in turn.
struct alignas(128) Cube {
  static constexpr uint32_t kWords = kTileCells + kThreads;
  uint32_t words[kWords];

  // A word of padding after every 32 does for symbols what CellAddress does for cells.
  __device__ uint32_t& symbol(uint32_t index) { return words[index + index / 32]; }
  __device__ CellAddress first() { return {static_cast<uint32_t>(__cvta_generic_to_shared(words))}; }
  __device__ uint32_t& cell(uint32_t index) { return (first() + index).cells<1>().at[0]; }

  __device__ __forceinline__ void take_symbols(ThreadCells& symbols) {
    const uint32_t* own = &symbol(kThreadCells * threadIdx.x);
#pragma unroll
    for (uint32_t i = 0; i < kThreadCells; ++i) symbols[i] = own[i];
  }

  // At least that many words.
  __device__ void clear(uint32_t count = kWords) {
#pragma unroll 1
    for (uint32_t i = threadIdx.x; 4 * i < count; i += kThreads) reinterpret_cast<uint4*>(words)[i] = {};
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

// Into shared memory, without a register on the way. It takes 4 or 16 bytes.
template <size_t Bytes>
__device__ __forceinline__ void start_copy(void* to, const void* from) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  if constexpr (Bytes == 16) {  // NOLINT(bugprone-branch-clone): it does not read assembly.
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(from) : "memory");
  }
#else
  using Unit = std::conditional_t<Bytes == 16, uint4, uint32_t>;
  *static_cast<Unit*>(to) = __ldg(static_cast<const Unit*>(from));
#endif
}

// This thread's.
__device__ __forceinline__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace h5warp::kernels::tiles
