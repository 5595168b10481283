// What a tile's values span, and how often the extremes and zero occur among them.
#pragma once

#include <limits>

#include "codec/lattice/exact_codes.hpp"
#include "kernels/lattice/encode/team.cuh"
#include "kernels/lattice/encode/values.cuh"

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

// Of at most 32 keys that one thread has seen.
template <class Word>
struct Extremes {
  Range<Word> range = empty_range<Word>();
  bool has_zero = false;

  __device__ __forceinline__ void add(typename Range<Word>::Key key) {
    widen<Word>(range, key);
    has_zero |= key == 0;
  }

  // A tally whose range is exact, and which has every suspect that the real one has. Most tiles have none,
  // and so need no pass to count: a thread that holds an extreme is taken to hold nothing else, and the next
  // value is looked for only in warps that do not hold it. Has a barrier, and needs one before the next call.
  [[nodiscard]] __device__ __forceinline__ Tally<Word> worst_tally(uint32_t cells) const {
    struct alignas(16) OfWarp {
      Range<Word> range;
      uint32_t holders;  // The lanes that have a zero, the least and the most, in a byte each.
    };
    __shared__ OfWarp warps[kWarps];
    const Range<Word> lanes{warp_reduce<Reduction::least>(range.least),
                            warp_reduce<Reduction::most>(range.most)};
    const uint32_t holders =
        warp_reduce<Reduction::sum>(uint32_t{has_zero} | uint32_t{range.least == lanes.least} << 8 |
                                    uint32_t{range.most == lanes.most} << 16);
    if (lane_id() == 0) warps[warp_id()] = {lanes, holders};
    __syncthreads();

    const OfWarp warp = warps[lane_id() % kWarps];
    const Range<Word> all{over_warps<Reduction::least>(warp.range.least),
                          over_warps<Reduction::most>(warp.range.most)};
    const bool has_least = warp.range.least == all.least;
    const bool has_most = warp.range.most == all.most;
    const uint32_t counted = 0xff | (has_least ? 0xff00 : 0) | (has_most ? 0xff0000 : 0);
    const uint32_t threads = warp_reduce<Reduction::sum>(lane_id() < kWarps ? warp.holders & counted : 0);
    // The real counts include the copies of the last cell that fill up its word.
    const auto count = [&](uint32_t i) {
      return (threads >> 8 * i & 0xff) * kThreadCells + (0 - cells) % 32;
    };
    return {
        .range = all,
        .next_least = lesser(over_warps<Reduction::least>(has_least ? all.most : warp.range.least), all.most),
        .next_most = greater(over_warps<Reduction::most>(has_most ? all.least : warp.range.most), all.least),
        .counts = {count(0), count(1), count(2)}};
  }

 private:
  // Each lane has the value of warp `lane % 4`.
  template <Reduction Kind, class Key>
  static __device__ __forceinline__ Key over_warps(Key value) {
    if constexpr (sizeof(Key) == 4) {
      return warp_reduce<Kind>(value);
    } else {
#pragma unroll
      for (int distance = 1; distance < kWarps; distance *= 2)
        value = combine<Kind, Key>(value, __shfl_xor_sync(kAllLanes, value, distance));
      return uniform(value);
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
