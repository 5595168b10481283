// Choosing a layer's orders by the cost of each choice on a sample of its groups.
//
// A round takes 16 groups, half a group in each lane, and every warp looks at the same ones:
//
//   warps 0, 1, 2    that order along z, with all 9 orders along x and y, which share their loads
//   warp 3           the two candidates without differences: from the median, and from the least
//
// Lane c then holds the cost of candidate c, and the least over a warp wins.
#pragma once

#include "codec/lattice/prediction.hpp"
#include "kernels/lattice/encode/team.cuh"

namespace h5warp::kernels::tiles {

// Absent cells hold a copy of a present one. `absent` is a set in shared memory, or null if there are none.
struct Layer {
  Cube& cube;
  const Geometry& tile;
  const uint32_t* absent;

  [[nodiscard]] __device__ uint32_t present(uint32_t word) const {
    return first_cells(tile.cell_count, word) & (absent != nullptr ? ~absent[word] : ~0U);
  }
};

class PredictionChooser {
 public:
  // A barrier lies between the last change to the layer and this.
  static __device__ __forceinline__ Prediction choose(const Layer& layer, Range<uint32_t> range) {
    if (range.width() == 0) return plain_prediction(range.least, 0);
    __shared__ Shared shared;
    return PredictionChooser(layer, range, shared).best();
  }

 private:
  static constexpr uint32_t kShare = kGroupSymbols / 2;
  static_assert(2 * kFirstSamples == kWarpSize && kCandidates == kWarpSize);

  // Below this range no residual is too large.
  static constexpr uint32_t kSmallRange = kLargestResidual / 32;

  using Sums = uint32_t[9];  // By the orders along x and y.

  struct Shared {
    uint32_t costs[kCandidates];
    uint32_t median;
    uint8_t groups[kMaxGroups];  // Those with a present cell.
  };

  __device__ PredictionChooser(const Layer& layer, Range<uint32_t> range, Shared& shared)
      : layer_(layer),
        shared_(shared),
        least_(uniform(range.least)),
        range_(uniform(range.width())),
        first_cell_(uniform(layer.cube.cell(0))) {}

  __device__ __forceinline__ Prediction best() {
    groups_ = layer_.absent != nullptr ? list_groups() : divide_up(layer_.tile.cell_count, kGroupSymbols);
    const uint32_t samples = lesser(groups_, kSamples);
    const bool last_warp = warp_ == kWarps - 1;
    if (last_warp) median_ = sample_median(lesser(samples, kFirstSamples));
    uint32_t cost = 0;
#pragma unroll 1
    for (uint32_t first = 0;; first += kFirstSamples) {
      const uint32_t end = lesser(first + kFirstSamples, samples);
      const uint32_t sample = first + lane_id() / 2;
      const uint32_t cell = first_cell_of(lesser(sample, end - 1)) + lane_id() % 2 * kShare;
      const uint32_t present = sample < end ? layer_.present(cell / 32) >> cell % 32 : 0;
      if (last_warp) {
        cost += cost_without_differences(cell, present);
      } else if (kFlatOrders * warp_ < candidates_for(layer_.tile)) {
        cost += cost_with_differences(cell, present);
      }
      if (first != 0 && end != samples) continue;
      const uint32_t rating = rate(cost, end);
      const uint32_t least = warp_reduce<Reduction::least>(rating);
      const uint32_t differenced = warp_reduce<Reduction::least>(lane_id() - 1 < kPlain - 1 ? rating : ~0U);
      if (end == samples || !needs_all_samples(least, differenced))
        return prediction_of(least, __shfl_sync(kAllLanes, rating, kPlain),
                             {.least = least_, .median = shared_.median, .first_cell = first_cell_});
      __syncthreads();
    }
  }

  __device__ __forceinline__ uint32_t list_groups() {
    const uint32_t present = layer_.present(threadIdx.x);
    const bool low = (present & 0xffff) != 0;
    const bool high = present >> 16 != 0;
    const Scanned groups = block_scan<Reduction::sum>(low + high);
    if (low) shared_.groups[groups.before] = 2 * threadIdx.x;
    if (high) shared_.groups[groups.before + low] = 2 * threadIdx.x + 1;
    __syncthreads();
    return groups.all;
  }

  [[nodiscard]] __device__ uint32_t first_cell_of(uint32_t sample) const {
    const uint32_t number = sampled_group(sample, groups_);
    return kGroupSymbols * (layer_.absent != nullptr ? shared_.groups[number] : number);
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t sample_median(uint32_t count) const {
    const bool votes = lane_id() < count;
    const uint32_t cell =
        votes ? voting_cell(lane_id(), first_cell_of(lane_id()), layer_.tile.cell_count) : 0;
    const uint32_t value = votes ? layer_.cube.cell(cell) - least_ : range_;
    uint32_t up_to = 0;
#pragma unroll
    for (int other = 0; other < kFirstSamples; ++other)
      up_to += __shfl_sync(kAllLanes, value, other) <= value;
    return least_ + warp_reduce<Reduction::least>(up_to > count / 2 ? value : range_);
  }

  [[nodiscard]] __device__ uint32_t limited(uint32_t magnitude, bool present) const {
    return lesser(magnitude >> dropped_bits_for(range_), present ? kLargestResidual : 0);
  }
  // Of the warp's samples, from each lane's half of a sum.
  [[nodiscard]] __device__ uint32_t total_cost(uint32_t half) const {
    const uint32_t sum = half + __shfl_xor_sync(kAllLanes, half, 1);
    return warp_reduce<Reduction::sum>(cost_of_group<OneLane<uint32_t>>(sum, dropped_bits_for(range_))) / 2;
  }
  static __device__ uint32_t plus_magnitude(uint32_t sum, uint32_t residual) {
    return __sad(static_cast<int>(residual), 0, sum);
  }

  // Both give the warp's total for the candidate that this lane stands for.
  [[nodiscard]] __device__ __forceinline__ uint32_t cost_without_differences(uint32_t cell,
                                                                             uint32_t present) const {
    uint32_t from_median = 0;
    uint32_t from_least = 0;
#pragma unroll 1
    for (uint32_t first = 0; first < kShare; first += 4, present >>= 4) {
      const Cells<4> four = (layer_.cube.first() + cell + first).cells<4>();
#pragma unroll
      for (uint32_t i = 0; i < 4; ++i) {
        const uint32_t above = four.at[i] - least_;
        from_median += limited(plus_magnitude(0, four.at[i] - median_), present >> i & 1);
        from_least += limited(above - above / 2, present >> i & 1);
      }
    }
    from_median = total_cost(from_median);
    from_least = total_cost(from_least);
    return lane_id() == 0 ? from_median : from_least;
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t cost_with_differences(uint32_t cell,
                                                                          uint32_t present) const {
    Sums sums = {};
    if (row_ % 4 != 0) {
      sum_residuals<1, false>(cell, present, sums);
    } else if (range_ <= kSmallRange && __all_sync(kAllLanes, (present & 0xff) == 0xff)) {
      sum_residuals<4, true>(cell, present, sums);
    } else {
      sum_residuals<4, false>(cell, present, sums);
    }
    uint32_t own = 0;
#pragma unroll
    for (uint32_t i = 0; i < 9; ++i) {
      const uint32_t total = total_cost(sums[i]);
      if (lane_id() == 9 * warp_ + i) own = total;
    }
    return own;
  }

  // The differences of this warp's order along z, and of each order along y, for `Count` cells in a row.
  template <int Count>
  __device__ __forceinline__ void difference_across(uint32_t cell, Geometry::Position at,
                                                    Cells<Count> (&across)[3]) const {
    const uint32_t order = lesser(warp_, at.z);
    CellAddress rows[3];
#pragma unroll
    for (uint32_t back = 0; back < 3; ++back) {
      // Where there is no row before, the last one stands in, which makes the slope zero.
      rows[back] = layer_.cube.first() + (cell - lesser(at.y, back) * row_);
      across[back] = rows[back].cells<Count>();
#pragma unroll
      for (uint32_t& value : across[back].at) value -= order == 0 ? first_cell_ : 0;
    }
#pragma unroll 1
    for (uint32_t planes = 1; planes <= warp_; ++planes) {
      const uint32_t weight = planes == 1 ? 0 - order : order / 2;
#pragma unroll
      for (uint32_t back = 0; back < 3; ++back) {
        const Cells<Count> before = (rows[back] + (0 - lesser(planes, order) * plane_)).cells<Count>();
#pragma unroll
        for (int i = 0; i < Count; ++i) across[back].at[i] += weight * before.at[i];
      }
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const uint32_t first = across[0].at[i] - uint32_t{at.y > 0} * across[1].at[i];
      across[2].at[i] += first - across[1].at[i];
      across[1].at[i] = first;
    }
  }

  // The last differences along a row, for each order along y.
  struct Row {
    uint32_t residuals[9] = {};

    __device__ __forceinline__ void next(uint32_t y_order, uint32_t value, bool has_one, bool has_two) {
      uint32_t* own = residuals + size_t{3} * y_order;
      const uint32_t slope = value - uint32_t{has_one} * own[0];
      own[2] = slope - uint32_t{has_two} * own[1];
      own[1] = slope;
      own[0] = value;
    }
  };

  // Adds up the magnitudes of this lane's residuals, starting at least two cells before them. `Usual`
  // promises a small range and no absent cell.
  template <int Count, bool Usual>
  __device__ __forceinline__ void sum_residuals(uint32_t first, uint32_t present, Sums& sums) const {
    constexpr int kEarly = greater(Count, 2);
    Row row;
    present <<= kEarly;
#pragma unroll 1
    for (uint32_t step = 0; step < kEarly + kShare; step += Count, present >>= Count) {
      const uint32_t cell = lesser(first + step - kEarly, layer_.tile.cell_count - Count);
      const Geometry::Position at = layer_.tile.position_of(cell);
      Cells<Count> across[3];
      difference_across<Count>(cell, at, across);
      const auto advance = [&](int i) {
#pragma unroll
        for (uint32_t y = 0; y < 3; ++y) row.next(y, across[y].at[i], i > 0 || at.x > 0, i > 1 || at.x > 1);
      };
      if (step < kEarly) {
#pragma unroll
        for (int i = greater(Count - 2, 0); i < Count; ++i) advance(i);
        continue;
      }
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        advance(i);
#pragma unroll
        for (uint32_t j = 0; j < 9; ++j)
          sums[j] = Usual ? plus_magnitude(sums[j], row.residuals[j])
                          : sums[j] + limited(plus_magnitude(0, row.residuals[j]), present >> i & 1);
      }
    }
  }

  // Of the candidate that this lane stands for. Has a barrier.
  __device__ __forceinline__ uint32_t rate(uint32_t cost, uint32_t samples) {
    const uint32_t owner = lane_id() == 0 ? kWarps - 1 : lane_id() / 9;
    if (warp_ == owner) shared_.costs[lane_id()] = cost;
    if (threadIdx.x == kThreads - 1) shared_.median = median_;
    __syncthreads();
    const uint32_t total = shared_.costs[lane_id()];
    const uint32_t mean = samples == kFirstSamples ? total / kFirstSamples : total / samples;
    const bool stands = lane_id() < candidates_for(layer_.tile) || lane_id() == kPlain;
    return stands ? rate_candidate(lane_id(), mean) : ~0U;
  }

  const Layer& layer_;
  Shared& shared_;
  uint32_t least_;
  uint32_t range_;
  uint32_t first_cell_;
  uint32_t warp_ = uniform(warp_id());
  uint32_t row_ = layer_.tile.extent[0];
  uint32_t plane_ = layer_.tile.plane();
  uint32_t groups_ = 0;
  uint32_t median_ = 0;  // In the last warp.
};

}  // namespace h5warp::kernels::tiles
