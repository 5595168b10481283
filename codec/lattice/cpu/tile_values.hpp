// A tile's values: finding the special ones, and rounding the others.
#pragma once

#include "codec/lattice/cpu/fill_in.hpp"
#include "codec/lattice/cpu/survey.hpp"
#include "codec/lattice/cpu/tile_copy.hpp"
#include "codec/lattice/special.hpp"

namespace h5warp::lattice::H5WARP_ISA {

template <class Word>
class TileValues {
 public:
  explicit TileValues(const Plan& plan) : plan_(plan), keys_(plan.number) {}

  void load(const Placement& tile) {
    cells_ = tile.cells();
    is_rounded_ = !is_lossy(plan_.mode);
    load_tile(tile, plan_.number, all(), filled_.data());
    range_ = range_of_values(all(), cells_, keys_);
    is_constant_ = range_.width() == 0;
    special_ = {};
    filled_set_.reset();
    has_special_ = false;
    bool in_doubt = false;
    Rounding<Word>(plan_).with_mode([&](auto round) H5WARP_LAMBDA {
      find_kept(round);
      in_doubt = may_miss(plan_, range_);
      for (const KeptValue& kept : kept_values()) in_doubt |= may_be_reached(plan_, kept, range_, round);
    });
    if (in_doubt && is_lossy(plan_.mode)) find_missed();
  }

  Word* all() { return all_.data(); }
  // With the cells of the set filled in from the others. Null is for none.
  Word* without(const CellSet* set) {
    if (set == nullptr) return all();
    if (filled_set_ != *set) fill_in(all(), *set, cells_, filled_.data());
    filled_set_ = *set;
    return filled_.data();
  }

  [[nodiscard]] bool is_constant() const { return is_constant_; }
  [[nodiscard]] bool are_as_loaded() const { return !has_special_ && !is_lossy(plan_.mode); }
  [[nodiscard]] const CellSet* special() const { return has_special_ ? &special_ : nullptr; }
  [[nodiscard]] bool are_special(const CellSet* set) const { return set == nullptr || *set == special_; }
  // Of the keys outside the special cells, before rounding.
  [[nodiscard]] Range<Word> range() const { return range_; }
  [[nodiscard]] Range<Word> range_on_lattice() const {
    Range<Word> codes{};
    Rounding<Word>(plan_).with_lattice([&](auto round) H5WARP_LAMBDA {
      using Key = typename Range<Word>::Key;
      codes = {static_cast<Key>(round(keys_.value(range_.least)).code),
               static_cast<Key>(round(keys_.value(range_.most)).code)};
    });
    return codes;
  }

  // Makes them what will be read back. The lattice's codes are the same before and after, so the usual tile
  // does without this.
  void round() {
    if (std::exchange(is_rounded_, true)) return;
    filled_set_.reset();
    each_rounded(all(), [&](size_t i, auto rounded) H5WARP_LAMBDA {
      const auto value = target::load(all() + i);
      store(all() + i, lanes_in<Word>(special_.bits_from(i)) ? value : rounded.value);
    });
    repeat_last_cell(all(), cells_);
  }

  // Calls visit(first cell, Rounded) for each vector. What it makes of special cells means nothing.
  template <class Visit>
  H5WARP_INLINE void each_rounded(const Word* from, Visit visit) const {
    const Quantiser<Lanes<Word>> quantiser(plan_);
    const Mapper<Lanes<Word>> mapper(plan_, plan_.number.size, 0);
    const auto round_each = [&](auto round) H5WARP_LAMBDA {
      each_vector<Word>(cells_, [&](size_t i) H5WARP_LAMBDA { visit(i, round(target::load(from + i))); });
    };
    if (!plan_.number.floating) {
      round_each([plan = plan_](Vector<Word> value) H5WARP_LAMBDA { return round_integers(value, plan); });
    } else if (plan_.mode == Mode::keep_bits) {
      round_each([&](Vector<Word> value) H5WARP_LAMBDA { return quantiser.to_mantissa_bits(value); });
    } else if (is_in_first_stretch(plan_, range_)) {
      round_each([&](Vector<Word> value)
                     H5WARP_LAMBDA { return quantiser.template to_tolerance<true>(value, mapper); });
    } else {
      round_each([&](Vector<Word> value)
                     H5WARP_LAMBDA { return quantiser.template to_tolerance<false>(value, mapper); });
    }
  }

 private:
  using Rounded = typename Quantiser<Lanes<Word>>::Rounded;

  [[nodiscard]] std::span<const KeptValue> kept_values() const {
    return {plan_.kept.data(), plan_.kept_count};
  }

  static H5WARP_INLINE Rounded round_integers(Vector<Word> values, const Plan& plan) {
    if constexpr (sizeof(Word) == 4) {
      if (plan.number.size < 4) return round_short_integers(values, plan);
    }
    Word codes[kLanes<Word>];
    Word missed[kLanes<Word>];
    for (uint32_t lane = 0; lane < kLanes<Word>; ++lane) {
      const auto one = round_integer<false>(Word{values[lane]}, plan);
      codes[lane] = one.code;
      missed[lane] = one.missed;
    }
    const Vector<Word> code = target::load(codes);
    return {
        .code = code, .value = code * static_cast<Word>(plan.lattice.step), .missed = target::load(missed)};
  }

  // As round_integer. The step is odd, so there are no ties, and a float divides 17 bits exactly.
  static H5WARP_INLINE Rounded round_short_integers(Words values, const Plan& plan) {
    const auto step = static_cast<uint32_t>(plan.lattice.step);
    const Words negative = shift_signed<Lanes<uint32_t>>(values, 31);
    const Words number = divide(((values ^ negative) - negative) + step / 2, step);
    const Words code = (number ^ negative) - negative;
    const Words most = largest_integer<uint32_t>(plan.number) - negative;
    return {.code = code, .value = code * step, .missed = number * step > most ? ~Words{} : Words{}};
  }

  template <class Round>
  H5WARP_INLINE void find_kept(Round round) {
    CellSet found{};
    if (has_not_finite(plan_.number, range_)) {
      const auto infinity = static_cast<Word>(plan_.number.infinity);
      found = CellSet::where<Word>(
          cells_, [&](size_t i) H5WARP_LAMBDA { return (target::load(all() + i) & infinity) == infinity; });
    }
    for (const KeptValue& kept : kept_values()) {
      if (may_be_among(plan_, kept, range_, round))
        found.add(CellSet::where_equal(all(), cells_, word_of<Word>(kept, plan_.number)));
    }
    add_special(found);
  }

  void find_missed() {
    CellSet found{};
    each_rounded(without(special()), [&](size_t i, Rounded rounded) H5WARP_LAMBDA {
      auto stays = rounded.missed != 0;
      for (const KeptValue& kept : kept_values()) {
        if (kept.origin != KeptValue::Origin::declared) break;  // Those come first.
        stays |= rounded.value == word_of<Word>(kept, plan_.number);
      }
      found.words[i / 32] |= where<Word>(stays) << i % 32;
    });
    found.keep_first(cells_);
    add_special(found);
  }

  void add_special(const CellSet& found) {
    if (found == CellSet{}) return;
    special_.add(found);
    has_special_ = true;
    range_ = range_of_values(without(&special_), cells_, keys_);
  }

  const Plan& plan_;
  const Keys<Word> keys_;
  Cells<Word> all_;
  Cells<Word> filled_;
  std::optional<CellSet> filled_set_;
  CellSet special_{};
  uint32_t cells_ = 0;
  Range<Word> range_{};
  bool has_special_ = false;
  bool is_constant_ = false;
  bool is_rounded_ = false;
};

}  // namespace h5warp::lattice::H5WARP_ISA
