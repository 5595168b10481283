// The encoder's pass over a tile, in vectors:
//
//   values -> codes, cells and masks -> steps (steps.hpp) -> the wavefront -> residuals and events
//
// The wavefront is the decoder's own, so both see the same predictions and contexts.
#pragma once

#include "codec/compact/cpu/wavefront.hpp"
#include "codec/compact/encoder/tile_analyser.hpp"
#include "codec/compact/layout.hpp"

namespace h5warp::compact::H5WARP_ISA {

template <class Word>
class Analyser final : public TileAnalyser {
 public:
  explicit Analyser(const Plan& plan)
      : plan_(plan),
        step_words_(Steps::words_for(most_steps(plan.tiling))),
        arena_(2 * Arena::bytes_for<Word>(plan.tiling.cells) +
               3 * Arena::bytes_for<uint32_t>(plan.tiling.cells) +
               5 * Arena::bytes_for<uint32_t>(step_words_) + Arena::bytes_for<Lines>(1)) {}

  void convert(const Conversion& conversion, std::span<const uint64_t> values, uint32_t* cells,
               uint32_t* masks) override {
    for (size_t first = 0; first < values.size(); first += plan_.tiling.cells) {
      const uint32_t count = lesser<size_t>(values.size() - first, plan_.tiling.cells);
      std::copy_n(&values[first], count, values_);
      lattice::H5WARP_ISA::repeat_last_cell(values_, count);
      convert_values(conversion, count);
      std::copy_n(cells_, count, cells + first);
      std::copy_n(masks_, count, masks + first);
    }
  }

  AnalysedTile analyse(const Conversion& conversion, const Weights* weights, const Placement& tile) override {
    const Sheets sheets = Sheets::of(tile);
    AnalysedTile result{};
    result.sheets = sheets;
    lattice::H5WARP_ISA::load_tile(tile, plan_.number, values_, codes_);
    if (std::equal(values_ + 1, values_ + sheets.cells, values_)) {
      result.constant = values_[0];
      return result;
    }
    result.code_bits = convert_values(conversion, sheets.cells);
    find_patches(sheets.cells);

    cell_steps_.copy_from(sheets, cells_, lines_);
    if (conversion.low_bits != 0) low_steps_.copy_from(sheets, lows_, lines_);
    const bool has_masks = !conversion.masks.empty() || !patches_.empty();
    if (has_masks) mask_steps_.copy_from(sheets, masks_, lines_);
    has_masks ? predict<true>(sheets, weights) : predict<false>(sheets, weights);
    result.patches = patches_;
    result.events = events_[0];
    result.residuals = residuals_[0];
    result.lows = low_steps_[0];
    return result;
  }

 private:
  using Bits = Vector<Word>;

  // Returns the union of the codes' magnitudes.
  Word convert_values(const Conversion& conversion, uint32_t count) {
    conversion.dictionary ? rank_values(conversion, count) : code_values(conversion, count);
    for (uint32_t number = 0; const uint64_t mask : conversion.masks) {
      each_vector<Word>(count, [&, values = values_, masks = masks_](size_t i) H5WARP_LAMBDA {
        const Bits before = widen<Word, uint32_t>(masks + i);
        store_narrowed<uint32_t>(
            masks + i, load(values + i) == static_cast<Word>(mask) ? Bits{} + (kFirstMask + number) : before);
      });
      ++number;
    }
    Bits magnitudes{};
    each_vector<Word>(count, [&](size_t i) H5WARP_LAMBDA {
      const Bits code = widen<Word, uint32_t>(masks_ + i) == 0 ? load(codes_ + i) : Bits{};
      magnitudes |= code ^ shift_signed<Lanes<Word>>(code, kBitsOf<Word> - 1);
    });
    return union_of(magnitudes);
  }

  void rank_values(const Conversion& conversion, uint32_t count) {
    const Dictionary& dictionary = *conversion.dictionary;
    const auto base = static_cast<uint32_t>(conversion.base);
    for (uint32_t i = 0; i < lattice::H5WARP_ISA::padded(count); ++i) {
      const uint32_t rank = dictionary.rank_of(values_[i]);
      codes_[i] = rank;
      cells_[i] = rank - base;
      masks_[i] = rank == Dictionary::kUnranked ? kPatched : 0;
    }
  }

  void code_values(const Conversion& conversion, uint32_t count) {
    const Plan plan = plan_;  // Which the stores cannot alias.
    with_codes<Lanes<Word>>(plan, conversion.mapping, [&](auto code_of) H5WARP_LAMBDA {
      each_vector<Word>(count, [&, values = values_, codes = codes_](size_t i)
                                   H5WARP_LAMBDA { store(codes + i, code_of(load(values + i))); });
    });
    const auto least = static_cast<Word>(conversion.least_code);
    const auto range = static_cast<Word>(conversion.code_range);
    with_mapping<Lanes<Word>>(plan, plan.number.size, conversion.mapping, [&](auto map) H5WARP_LAMBDA {
      each_vector<Word>(count, [&, values = values_, codes = codes_, masks = masks_](size_t i) H5WARP_LAMBDA {
        const Bits code = load(codes + i);
        const auto is_exact = ((map(code) ^ load(values + i)) & value_bits<Word>(plan)) == 0;
        store_narrowed<uint32_t>(masks + i, is_exact && code - least <= range ? Bits{} : Bits{} + kPatched);
      });
    });
    const uint32_t low_bits = conversion.low_bits;
    each_vector<Word>(count, [&, base = static_cast<Word>(conversion.base)](size_t i) H5WARP_LAMBDA {
      const Bits code = load(codes_ + i) - base;
      store_narrowed<uint32_t>(cells_ + i, code >> low_bits);
      if constexpr (sizeof(Word) == 8)
        store_narrowed<uint32_t>(lows_ + i, code - (code >> low_bits << low_bits));
    });
  }

  void find_patches(uint32_t cells) {
    patches_.clear();
    each_vector<uint32_t>(cells, [&](size_t i) H5WARP_LAMBDA {
      for (uint32_t lanes = where<uint32_t>(load(masks_ + i) == kPatched); lanes != 0; lanes &= lanes - 1) {
        const uint32_t cell = i + lowest_one(lanes);
        if (cell < cells) patches_.push_back({.cell = cell, .value = values_[cell]});
      }
    });
  }

  struct Coded {
    Words cell;  // These two are what the neighbours see.
    Words residual;
    Words stated;
    Words token;
  };

  static H5WARP_INLINE Coded code(const Forecast& forecast, Words cell) {
    const Words residual =
        forecast.context != kIdleContext ? forecast.prediction().residual_of(cell) : Words{};
    return {.cell = cell, .residual = residual, .stated = residual, .token = token_for(residual)};
  }

  // A patched cell takes its prediction, which costs least.
  static H5WARP_INLINE Coded with_mask(const Coded& plain, const Forecast& forecast, Words mask,
                                       Words& last_mask) {
    const auto is_masked = (mask & kFirstMask) != 0;
    const Words residual = mask == 0 ? plain.residual : Words{};
    const Words stated = is_masked && mask != last_mask ? mask : residual;
    const Words token = mask == 0 ? plain.token : Words{};
    last_mask = is_masked ? mask : last_mask;
    return {.cell = is_masked ? forecast.north : forecast.prediction().cell_of(residual),
            .residual = residual,
            .stated = stated,
            .token = is_masked ? kMaskToken + stated / kFirstMask : token};
  }

  template <bool Masked>
  [[gnu::noinline]] void predict(const Sheets& sheets, const Weights* weights) {
    const Steps cells = cell_steps_;
    const Steps masks = mask_steps_;
    const Steps events = events_;
    const Steps residuals = residuals_;
    Wavefront<Masked> wavefront(sheets, weights, cells, masks);
    Words last_masks[kVectors];
    for (Words& last : last_masks) last = Words{} + kFirstMask;

    wavefront.run([&](uint32_t step, const Forecast* forecasts) H5WARP_LAMBDA {
      each_of_step([&](uint32_t i, uint32_t lane) H5WARP_LAMBDA {
        const Forecast& forecast = forecasts[i];
        const Coded plain = code(forecast, load(cells[step] + lane));
        const Coded coded =
            Masked ? with_mask(plain, forecast, load(masks[step] + lane), last_masks[i]) : plain;
        wavefront.settle(step, lane, coded.cell, coded.residual);
        store(residuals[step] + lane, coded.stated);
        store(events[step] + lane, forecast.context * kTokens + coded.token);
      });
    });
  }

  static H5WARP_INLINE Words token_for(Words residual) {
    const Words high = residual >> Symbol<Words>::kHeadBits;
    // A zero after the highest one keeps the conversion from rounding up.
    const Words raw_bits = length_by_float(high & ~(high >> 1));
    return token_of(residual >> raw_bits, raw_bits);
  }

  const Plan plan_;
  const size_t step_words_;
  Arena arena_;
  Word* const values_ = arena_.take<Word>(plan_.tiling.cells);
  Word* const codes_ = arena_.take<Word>(plan_.tiling.cells);
  uint32_t* const cells_ = arena_.take<uint32_t>(plan_.tiling.cells);
  uint32_t* const masks_ = arena_.take<uint32_t>(plan_.tiling.cells);
  uint32_t* const lows_ = arena_.take<uint32_t>(plan_.tiling.cells);
  const Steps cell_steps_{arena_.take<uint32_t>(step_words_)};
  const Steps mask_steps_{arena_.take<uint32_t>(step_words_)};
  const Steps low_steps_{arena_.take<uint32_t>(step_words_)};
  const Steps events_{arena_.take<uint32_t>(step_words_)};
  const Steps residuals_{arena_.take<uint32_t>(step_words_)};
  Lines& lines_ = *arena_.take<Lines>(1);
  std::vector<Patch> patches_;
};

}  // namespace h5warp::compact::H5WARP_ISA
