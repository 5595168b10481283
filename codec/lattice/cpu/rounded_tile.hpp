// A tile's values as they will be read back.
#pragma once

#include "codec/lattice/cpu/survey.hpp"
#include "codec/lattice/cpu/tile_copy.hpp"
#include "codec/lattice/quantiser.hpp"

namespace h5warp::lattice::H5WARP_ISA {

template <class Word>
class RoundedTile {
 public:
  explicit RoundedTile(const Plan& plan)
      : plan_(plan), keys_(plan.number), values_(is_lossy(plan.mode) ? rounded_.data() : input_.data()) {}

  void load(const Placement& tile) {
    cells_ = tile.cells();
    load_tile(tile, plan_.number, input(), rounded_.data());
    range_ = range_of_values(input(), cells_, keys_);
    round();
    for (uint32_t i = 0; i < plan_.kept_count; ++i) keep(plan_.kept[i]);
    special_count_ = special_.count();
    if (special_count_ == 0 || !is_lossy(plan_.mode)) return;
    each_vector<Word>(cells_, [&](size_t i) H5WARP_LAMBDA {
      store(values_ + i,
            lanes_in<Word>(special_.bits_from(i)) ? target::load(input() + i) : target::load(values_ + i));
    });
    repeat_last_cell(values_, cells_);
  }

  Word* input() { return input_.data(); }
  Word* values() { return values_; }
  // With an absolute bound, and outside the special cells.
  Word* codes() { return codes_.data(); }
  [[nodiscard]] Range<Word> range() const { return range_; }

  // The cells that stay as they are, and would disturb the others: not finite, kept, or missing the bound.
  [[nodiscard]] const CellSet& special() const { return special_; }
  [[nodiscard]] uint32_t special_count() const { return special_count_; }

  // Whether all the codes of floats up to that magnitude are multiples of the step.
  [[nodiscard]] bool is_plain(Word magnitude) const {
    const Mapper<OneLane<Word>> mapper(plan_, plan_.number.size, 0);
    return Quantiser<OneLane<Word>>(plan_).template to_tolerance<false>(magnitude, mapper).code <
           plan_.lattice.coarse_code;
  }

 private:
  void round() {
    special_ = {};
    if (plan_.mode == Mode::lossless) {
      if (plan_.number.floating && range_.most_magnitude() >= plan_.number.infinity) find_not_finite();
    } else if (!plan_.number.floating) {
      round_integers();
    } else {
      round_floats();
    }
  }

  void find_not_finite() {
    const auto infinity = static_cast<Word>(plan_.number.infinity);
    special_ = CellSet::where<Word>(
        cells_, [&](size_t i) H5WARP_LAMBDA { return (target::load(input() + i) & infinity) == infinity; });
  }

  void round_integers() {
    for (uint32_t i = 0; i < padded(cells_); ++i) {
      const auto rounded = plan_.number.size < 4 ? round_integer<true>(input()[i], plan_)
                                                 : round_integer<false>(input()[i], plan_);
      codes()[i] = rounded.code;
      values_[i] = rounded.value;
      if (rounded.missed && i < cells_) special_.words[i / 32] |= 1U << i % 32;
    }
  }

  void round_floats() {
    const Quantiser<Lanes<Word>> quantiser(plan_);
    const Mapper<Lanes<Word>> mapper(plan_, plan_.number.size, 0);
    const auto round_each = [&, from = input(), codes = codes(), values = values_](auto round_vector)
                                H5WARP_LAMBDA {
                                  special_ = CellSet::where<Word>(cells_, [&](size_t i) H5WARP_LAMBDA {
                                    const auto rounded = round_vector(target::load(from + i));
                                    store(codes + i, rounded.code);
                                    store(values + i, rounded.value);
                                    return rounded.missed;
                                  });
                                };
    if (plan_.mode == Mode::keep_bits) {
      round_each([&](Vector<Word> value) H5WARP_LAMBDA { return quantiser.to_mantissa_bits(value); });
    } else if (is_plain(range_.most_magnitude())) {
      round_each([&](Vector<Word> value)
                     H5WARP_LAMBDA { return quantiser.template to_tolerance<true>(value, mapper); });
    } else {
      round_each([&](Vector<Word> value)
                     H5WARP_LAMBDA { return quantiser.template to_tolerance<false>(value, mapper); });
    }
  }

  void keep(KeptValue kept) {
    const auto value = word_of<Word>(kept, plan_.number);
    if (kept.origin == KeptValue::Origin::declared && is_lossy(plan_.mode))
      special_.add(CellSet::where_equal(values_, cells_, value));
    if (!range_.has(keys_.of(value))) return;
    CellSet cells = CellSet::where_equal(input(), cells_, value);
    if (kept.origin == KeptValue::Origin::plausible)
      cells.remove(CellSet::where_equal(values_, cells_, value));
    special_.add(cells);
  }

  const Plan& plan_;
  const Keys<Word> keys_;
  Cells<Word> input_;
  Cells<Word> rounded_;
  Cells<Word> codes_;
  Word* const values_;
  uint32_t cells_ = 0;
  Range<Word> range_{};
  CellSet special_{};
  uint32_t special_count_ = 0;
};

}  // namespace h5warp::lattice::H5WARP_ISA
