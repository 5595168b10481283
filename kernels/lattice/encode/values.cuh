// A tile's values in shared memory, and passes over them in which each thread takes its own 32.
#pragma once

#include <limits>

#include "codec/lattice/exact_codes.hpp"
#include "kernels/lattice/encode/team.cuh"

namespace h5warp::kernels::tiles {

template <class Word>
__device__ __forceinline__ Range<Word> empty_range() {
  using Limits = std::numeric_limits<typename Range<Word>::Key>;
  return {.least = Limits::max(), .most = Limits::min()};
}

template <class Word>
__device__ __forceinline__ void widen(Range<Word>& range, typename Range<Word>::Key key) {
  range = {.least = lesser(range.least, key), .most = greater(range.most, key)};
}

// Over all threads. Has barriers.
template <class Word>
__device__ __forceinline__ Range<Word> unite(Range<Word> own) {
  const auto of = gather_warps(
      Range<Word>{warp_reduce<Reduction::least>(own.least), warp_reduce<Reduction::most>(own.most)});
  return {.least = uniform(lesser(lesser(of[0].least, of[1].least), lesser(of[2].least, of[3].least))),
          .most = uniform(greater(greater(of[0].most, of[1].most), greater(of[2].most, of[3].most)))};
}

template <class Word>
struct Values {
  static constexpr uint32_t kHalves = sizeof(Word) / 4;
  Cube halves[kHalves];

  __device__ Word operator[](uint32_t cell) {
    return halves[0].cell(cell) |
           static_cast<Word>(kHalves == 2 ? uint64_t{halves[kHalves - 1].cell(cell)} << 32 : 0);
  }

  // Has a barrier.
  __device__ __forceinline__ void load(const Geometry& tile, const Number& number) {
    if constexpr (sizeof(Word) == 4) {
      if (number.size < 4) return load_short(tile, number);
    }
    load_parts<Word>(tile, number);
  }
  __device__ __forceinline__ void load_short(const Geometry& tile, const Number& number) {
    number.size == 1 ? load_parts<uint8_t>(tile, number) : load_parts<uint16_t>(tile, number);
  }

  // Calls visit(value) for this thread's cells. `to` gets what that returns, unless it is void.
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

 private:
  template <class Part>
  __device__ __forceinline__ void load_parts(const Geometry& shared_tile, const Number& number) {
    constexpr int kVector = kVectorCells<Part>;
    const Geometry tile = shared_tile;
    has_aligned_rows<Part>(tile) ? load_rows<Part, kVector>(tile, number) : load_rows<Part, 1>(tile, number);
    __syncthreads();
  }

  template <class Part, int Count>
  __device__ __forceinline__ void load_rows(const Geometry& tile, const Number& number) {
    constexpr uint32_t kBatch = 8;  // Loads that are under way at once.
    struct alignas(Count * sizeof(Part)) Parts {
      Part at[Count];
    };
#pragma unroll 1
    for (uint32_t first = Count * threadIdx.x; first < tile.cell_count; first += kBatch * Count * kThreads) {
      Parts loaded[kBatch];
#pragma unroll
      for (uint32_t i = 0; i < kBatch; ++i)
        loaded[i] = *reinterpret_cast<const Parts*>(
            tile.address_of(lesser(first + i * Count * kThreads, tile.cell_count - Count)));
#pragma unroll
      for (uint32_t i = 0; i < kBatch; ++i) {
        Cells<Count> words[kHalves];
#pragma unroll
        for (int j = 0; j < Count; ++j) {
          const Word value =
              extend_sign<Word>(Word{in_byte_order<Part>(loaded[i].at[j], number.big_endian)}, number);
          words[kHalves - 1].at[j] = uint64_t{value} >> 32;
          words[0].at[j] = value;
        }
#pragma unroll
        for (uint32_t half = 0; half < kHalves; ++half)
          (halves[half].first() + first + i * Count * kThreads).template cells<Count>() = words[half];
      }
    }
  }
};

// The values with each cell of a set replaced by the last one outside it, or by the first, or else by zero.
// Cells beyond the tile's count as in the set.
template <class Word>
class FilledValues {
 public:
  // Has barriers.
  __device__ __forceinline__ FilledValues(Values<Word>& values, const Geometry& tile, uint32_t set)
      : values_(values),
        present_(first_cells(tile.cell_count, threadIdx.x) & ~set),
        idle_(kThreadCells * threadIdx.x >= tile.cell_count) {
    if (!block_any(!idle_ && present_ != ~0U)) return;
    const uint32_t end = scan_ends(present_).before;
    const uint32_t first = block_reduce<Reduction::least>(
        present_ != 0 ? kThreadCells * threadIdx.x + lowest_one(present_) : ~0U);
    if (first != ~0U) lead_ = values[end != 0 ? end - 1 : first];
    __syncthreads();
  }

  // Calls visit(value), as Values::each does.
  template <class Visit>
  __device__ __forceinline__ void each(Visit visit, Cube* to = nullptr) const {
    if (idle_) return;
    Word last = lead_;
    uint32_t present = present_;
    values_.each(
        [&](Word value) {
          last = present & 1 ? value : last;
          present >>= 1;
          return visit(last);
        },
        to);
  }

  // The rest have barriers.
  template <class KeyOf>
  [[nodiscard]] __device__ __forceinline__ Range<Word> range(KeyOf key_of) const {
    Range<Word> own = empty_range<Word>();
    each([&](Word value) { widen<Word>(own, key_of(value)); });
    return unite(own);
  }

  [[nodiscard]] __device__ __forceinline__ Tally<Word> tally(const Keys<Word> keys,
                                                             const Range<Word> range) const {
    Range<Word> inner{.least = range.most, .most = range.least};
    uint32_t zeros = 0;
    uint32_t extremes = 0;
    each([&](Word value) {
      const auto key = keys.of(value);
      add_if(key == 0, zeros, 1);
      add_if(key == range.least, extremes, 1);
      add_if(key == range.most, extremes, 1 << 16);
      if (key != range.least) inner.least = lesser(inner.least, key);
      if (key != range.most) inner.most = greater(inner.most, key);
    });
    inner = unite(inner);
    extremes = block_sum(extremes);
    return {.range = range,
            .next_least = inner.least,
            .next_most = inner.most,
            .counts = {block_sum(zeros), extremes & 0xffff, extremes >> 16}};
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t suspects(const Keys<Word> keys, const Tally<Word>& tally,
                                                             uint32_t cells) const {
    return tally.suspects(cells, [&](auto test) {
      uint32_t count = 0;
      each([&](Word value) { count += test(keys.of(value)); });
      return block_sum(count);
    });
  }

  [[nodiscard]] __device__ __forceinline__ ExactMappings exact_mappings(const Number& number) const {
    const ExactCodes<OneLane<Word>> exact(number);
    Word ones = 0;
    const Range<Word> keys = range([&, keys = Keys<Word>(number)](Word value) {
      ones |= value;
      return keys.of(value);
    });
    const auto key_range = [&] { return keys; };
    return exact.list(block_reduce<Reduction::ones>(ones), key_range, [&](uint32_t unit_log2) -> Word {
      // Most tiles are off the grid, and a few cells show that.
      if (block_any(present_ & 1 && exact.is_off_grid(values_[kThreadCells * threadIdx.x], unit_log2)))
        return 0;
      Word all = 0;
      bool off_grid = false;
      each([&](Word value) {
        off_grid |= exact.is_off_grid(value, unit_log2);
        all |= exact.multiple_of(value, unit_log2);
      });
      return block_any(off_grid) ? 0 : block_reduce<Reduction::ones>(all);
    });
  }

 private:
  Values<Word>& values_;
  uint32_t present_;
  bool idle_;
  Word lead_ = 0;
};

}  // namespace h5warp::kernels::tiles
