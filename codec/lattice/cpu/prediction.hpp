// Choosing a layer's orders by the cost of each choice on a sample of its groups.
//
// Lanes hold a group's cells. The 27 vectors of their neighbours, up to two back along each axis, are
// differenced in place, an axis at a time, into the residuals of all 27 choices.
#pragma once

#include "codec/lattice/cpu/cells.hpp"
#include "codec/lattice/prediction.hpp"

namespace h5warp::lattice::H5WARP_ISA {

// Absent cells hold a copy of a present one. `absent` is null if there are none.
struct Layer {
  uint32_t* cells;
  const Placement& tile;
  const CellSet* absent;
};

class PredictionChooser {
 public:
  static Prediction choose(const Layer& layer, Range<uint32_t> range) {
    return PredictionChooser(layer, range).best();
  }

 private:
  PredictionChooser(const Layer& layer, Range<uint32_t> range)
      : layer_(layer),
        cells_(layer.tile.cells()),
        least_(range.least),
        range_(range.width()),
        dropped_bits_(dropped_bits_for(range_)) {}

  Prediction best() {
    if (range_ == 0) return plain_prediction(least_, 0);
    pick_samples();
    middle_ = sample_median();
    Ratings ratings = rate(lesser(sample_count_, kFirstSamples));
    if (needs_all_samples(ratings.least, ratings.differenced)) ratings = rate(sample_count_);
    return prediction_of(ratings.least, ratings.plain,
                         {.least = least_, .median = middle_, .first_cell = layer_.cells[0]});
  }

  struct Ratings {
    uint32_t least;
    uint32_t plain;
    uint32_t differenced;  // The least of those.
  };

  Ratings rate(uint32_t samples) {
    const uint32_t orders = candidates_for(layer_.tile);
    for (; costed_ < samples; ++costed_)
      orders == kFlatOrders ? add_costs<kFlatOrders>(samples_[costed_])
                            : add_costs<kPlain>(samples_[costed_]);
    const uint32_t plain = rate_candidate(kPlain, costs_[orders] / samples);
    uint32_t differenced = ~0U;
    for (uint32_t i = 1; i < orders; ++i)
      differenced = lesser(differenced, rate_candidate(i, costs_[i] / samples));
    return {.least = lesser(lesser(plain, rate_candidate(0, costs_[0] / samples)), differenced),
            .plain = plain,
            .differenced = differenced};
  }

  [[nodiscard]] uint32_t present_in(uint32_t first_cell) const {
    const uint32_t inside = first_cells(cells_ - first_cell, 0);
    return low_bits(layer_.absent != nullptr ? inside & ~layer_.absent->bits_from(first_cell) : inside,
                    kGroupSymbols);
  }

  void pick_samples() {
    uint16_t groups[kMaxGroups];
    uint32_t count = divide_up(cells_, kGroupSymbols);
    if (layer_.absent != nullptr) {
      count = 0;
      for (uint32_t cell = 0; cell < cells_; cell += kGroupSymbols) {
        groups[count] = cell / kGroupSymbols;
        count += present_in(cell) != 0;
      }
    }
    sample_count_ = lesser(count, kSamples);
    for (uint32_t i = 0; i < sample_count_; ++i) {
      const uint32_t number = sampled_group(i, count);
      samples_[i] = kGroupSymbols * (layer_.absent != nullptr ? groups[number] : number);
    }
  }

  [[nodiscard]] uint32_t sample_median() const {
    const uint32_t count = lesser(sample_count_, kFirstSamples);
    uint32_t values[kFirstSamples] = {};
    for (uint32_t i = 0; i < count; ++i)
      values[i] = layer_.cells[voting_cell(i, samples_[i], cells_)] - least_;
    uint32_t median = range_;
    for (uint32_t i = 0; i < count; ++i) {
      uint32_t up_to = 0;
      for (const uint32_t value : values) up_to += value <= values[i];
      if (up_to > kFirstSamples - count + count / 2) median = lesser(median, values[i]);
    }
    return least_ + median;
  }

  // Turns a cell and the two before it into its differences of order 0, 1 and 2.
  static H5WARP_INLINE void difference(Words& here, Words& one_back, Words& two_back, Words coordinate) {
    const Words slope = coordinate > 1 ? one_back - two_back : Words{};
    one_back = coordinate > 0 ? here - one_back : here;
    two_back = one_back - slope;
  }

  template <uint32_t Orders>
  H5WARP_INLINE void residuals_at(uint32_t first, Words (&residuals)[Orders + 1]) const {
    const Placement& tile = layer_.tile;
    const Words cell = lane_numbers<uint32_t>() + first;
    const Words row = divide(cell, tile.extent[0]);
    const Words z = divide(row, tile.extent[1]);
    const Words coordinates[kTileAxes] = {cell - row * tile.extent[0], row - z * tile.extent[1], z};
    const uint32_t base = layer_.cells[0];
    H5WARP_UNROLL
    for (uint32_t i = 0; i < Orders; ++i) {
      // No lane uses what lies before the tile.
      const uint32_t back = i % 3 + i / 3 % 3 * tile.extent[0] + i / 9 * tile.plane();
      residuals[i] = load(layer_.cells - lesser(back, first + kWordLanes) + first) - base;
    }
    residuals[Orders] = residuals[0] + (base - least_);
    each<Orders == kPlain ? kTileAxes : kTileAxes - 1>([&](auto axis) H5WARP_LAMBDA {
      constexpr uint32_t kStep = axis == 0 ? 1 : 6 * axis - 3;
      H5WARP_UNROLL
      for (uint32_t i = 0; i < Orders; ++i) {
        if (i / kStep % 3 == 0)
          difference(residuals[i], residuals[i + kStep], residuals[i + 2 * kStep], coordinates[axis]);
      }
    });
    residuals[0] += base - middle_;
  }

  // The costs of the first `Orders` candidates, and then that of plain symbols.
  template <uint32_t Orders>
  void add_costs(uint32_t first) {
    constexpr uint32_t kSquares = divide_up(Orders + 1, kWordLanes);
    Words sums[kSquares][kWordLanes];
    const uint32_t present = present_in(first);
    H5WARP_UNROLL
    for (uint32_t part = 0; part < kGroupSymbols; part += kWordLanes) {
      Words residuals[Orders + 1];
      residuals_at<Orders>(first + part, residuals);
      const Words cap = lanes_in<uint32_t>(present >> part) ? Words{} + kLargestResidual : Words{};
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kSquares * kWordLanes; ++i) {
        const Words size =
            i < Orders ? magnitude_of(residuals[i]) : residuals[Orders] - (residuals[Orders] >> 1);
        Words& sum = sums[i / kWordLanes][i % kWordLanes];
        sum = (part == 0 ? Words{} : sum) + lesser(size >> dropped_bits_, cap);
      }
    }
    for (uint32_t i = 0; i <= Orders; i += kWordLanes)
      store(costs_ + i,
            load(costs_ + i) + cost_of_group<Lanes<uint32_t>>(sum_each(sums[i / kWordLanes]), dropped_bits_));
  }

  const Layer& layer_;
  uint32_t cells_;
  uint32_t least_;
  uint32_t range_;
  uint32_t dropped_bits_;
  uint32_t middle_ = 0;
  uint32_t sample_count_ = 0;
  uint32_t costed_ = 0;
  uint32_t costs_[kCandidates] = {};
  uint32_t samples_[kSamples] = {};  // The first cell of each.
};

}  // namespace h5warp::lattice::H5WARP_ISA
