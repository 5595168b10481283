// What a mask would cost, and whether it is worth that. A set has a word in each thread.
#pragma once

#include "codec/lattice/masks.hpp"
#include "kernels/lattice/encode/survey.cuh"

namespace h5warp::kernels::tiles {

// A set, differenced along the axes that leave the fewest cells. Has barriers.
struct Marks {
  uint32_t own = 0;
  uint32_t fewest;
  uint32_t differences;

  __device__ __forceinline__ Marks(uint32_t set, const Geometry& tile) {
    constexpr uint32_t kChoices = 1 << kTileAxes;
    __shared__ uint32_t words[kSetWords];
    words[threadIdx.x] = set;
    __syncthreads();
    // Each choice starts as the set moved along its axes, and then takes in those with fewer axes.
    uint32_t variants[kChoices];
#pragma unroll
    for (uint32_t choice = 0; choice < kChoices; ++choice) {
      const uint32_t distance = choice % 2 + choice / 2 % 2 * tile.extent[0] + choice / 4 * tile.plane();
      variants[choice] = moved_on(words, threadIdx.x, distance) & first_cells(tile.cell_count, threadIdx.x);
    }
#pragma unroll
    for (uint32_t axis = 1; axis < kChoices; axis *= 2) {
#pragma unroll
      for (uint32_t choice = 0; choice < kChoices; ++choice)
        variants[choice] ^= (choice & axis) != 0 ? variants[choice - axis] : 0;
    }
    const auto two_counts = [&](uint32_t i) {
      return count_ones(variants[i]) | count_ones(variants[i + 1]) << 16;
    };
    const FourWords counts = block_sums({two_counts(0), two_counts(2), two_counts(4), two_counts(6)});
    uint32_t best = ~0U;
#pragma unroll
    for (uint32_t choice = 0; choice < kChoices; ++choice)
      best = lesser(best, (counts[choice / 2] >> choice % 2 * 16 & 0xffff) * kChoices + choice);
    fewest = best / kChoices;
    differences = best % kChoices;
#pragma unroll
    for (uint32_t choice = 0; choice < kChoices; ++choice)
      own = choice == differences ? variants[choice] : own;
  }
};

// The set is of one value's cells. with_codes(body) calls body(code_of). Has barriers.
template <class Word, class WithCodes>
__device__ __forceinline__ bool is_worth_masking(Values<Word>& values, const Geometry& tile, uint32_t set,
                                                 uint32_t aside, WithCodes with_codes) {
  const uint32_t own = kThreadCells * threadIdx.x;
  const Word value = values[block_reduce<Reduction::least>(set != 0 ? own + lowest_one(set) : ~0U)];
  const uint32_t ordinary = first_cells(tile.cell_count, threadIdx.x) & ~set & ~aside;
  MaskEvidence evidence{};
  with_codes([&](auto code_of) {
    evidence = MaskEvidence::of_word<Word>(set, ordinary, code_of(value),
                                           [&](uint32_t i) -> Word { return code_of(values[own + i]); });
  });
  evidence = h5warp::bit_cast<MaskEvidence>(block_sums(h5warp::bit_cast<FourWords>(evidence)));
  return is_mask_smaller(evidence, tile.cell_count, [&] {
    const Marks marks(set, tile);
    return MarkCount{.marks = marks.fewest, .groups = block_sum(groups_in(marks.own))};
  });
}

}  // namespace h5warp::kernels::tiles
