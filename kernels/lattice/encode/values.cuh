// A tile's values in shared memory, and passes over them.
#pragma once

#include "kernels/lattice/encode/load.cuh"

namespace h5warp::kernels::tiles {

template <class Word>
struct Values {
  static constexpr uint32_t kHalves = sizeof(Word) / 4;
  Cube halves[kHalves];

  __device__ Word operator[](uint32_t cell) {
    return halves[0].cell(cell) |
           static_cast<Word>(kHalves == 2 ? uint64_t{halves[kHalves - 1].cell(cell)} << 32 : 0);
  }

  // In the processor's byte order, with their signs extended. `Parts` are the types that they may have been
  // stored as. Has barriers.
  template <class... Parts>
  __device__ __forceinline__ void load(const Geometry& tile, const Number& number) {
    ((sizeof...(Parts) == 1 || sizeof(Parts) == number.size ? load_tile<Parts>(tile, halves) : void()), ...);
    const uint32_t unused = kBitsOf<Word> - 8 * number.size;
    if (!number.big_endian && (!number.is_signed || unused == 0)) return;
    each(
        [&](Word value) {
          return extend_sign<Word>(number.big_endian ? swap_bytes(value) >> unused : value, number);
        },
        halves);
    __syncthreads();
  }

  // Calls visit(four values, their place in the first cube). Neighbouring threads take neighbouring cells,
  // which keeps all of them busy in a small tile.
  template <class Visit>
  __device__ __forceinline__ void sweep(uint32_t cells, Visit visit) {
    Cells<4>* low = &(halves[0].first() + 4 * threadIdx.x).template cells<4>();
    const Cells<4>* high = &(halves[kHalves - 1].first() + 4 * threadIdx.x).template cells<4>();
#pragma unroll 2
    for (uint32_t cell = 4 * threadIdx.x; cell < cells;
         cell += 4 * kThreads, low += kThreads, high += kThreads) {
      const Cells<4> lows = *low;
      const Cells<4> highs = *high;
      std::array<Word, 4> four;
#pragma unroll
      for (uint32_t i = 0; i < 4; ++i) four[i] = static_cast<Word>(join_words(lows.at[i], highs.at[i]));
      visit(four, *low);
    }
  }

  // Calls visit(value) for this thread's own 32 cells. `to` gets what that returns, unless it is void.
  template <class Visit>
  __device__ __forceinline__ void each(Visit visit, Cube* to = nullptr) {
    using Result = decltype(visit(Word{}));
#pragma unroll 1
    for (uint32_t first = 0; first < kThreadCells; first += 4) {
      const uint32_t cell = kThreadCells * threadIdx.x + first;
      // NOLINTBEGIN(misc-const-correctness): only some visitors change them.
      Cells<4> low = (halves[0].first() + cell).template cells<4>();
      Cells<4> high = (halves[kHalves - 1].first() + cell).template cells<4>();
      // NOLINTEND(misc-const-correctness)
#pragma unroll
      for (uint32_t i = 0; i < 4; ++i) {
        const auto value = static_cast<Word>(uint64_t{high.at[i]} << 32 | low.at[i]);
        if constexpr (std::is_void_v<Result>) {
          visit(value);
        } else {
          const uint64_t result = visit(value);
          low.at[i] = result;
          high.at[i] = result >> 32;
        }
      }
      if constexpr (!std::is_void_v<Result>) {
        (to[0].first() + cell).cells<4>() = low;
        if constexpr (sizeof(Result) == 8) (to[1].first() + cell).cells<4>() = high;
      }
    }
  }

  // This thread's word of a set. Cells beyond the tile's may be in it.
  template <class Test>
  __device__ __forceinline__ uint32_t where(Test test) {
    uint32_t set = 0;
    each([&](Word value) { set = __funnelshift_r(set, test(value), 1); });
    return set;
  }
};

}  // namespace h5warp::kernels::tiles
