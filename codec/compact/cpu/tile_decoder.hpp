// Decoding one tile into a region, on one thread. A vector lane is a lane of the wavefront, with its own rANS
// state. The serial work comes first, and leaves the rest to plain loops:
//
//   each step   predict, take symbols, refill (wavefront.hpp)
//   then        steps back into rows (steps.hpp) -> mapping -> masks -> patches -> region
#pragma once

#include "codec/compact/cpu/wavefront.hpp"
#include "codec/compact/decoder.hpp"

namespace h5warp::compact::H5WARP_ISA {

// The lanes' states, and the one stream from which they refill in the order of their numbers.
class States {
 public:
  // A step may read so far past the last refill.
  static constexpr uint32_t kSlack = (kMostRefillsForACell + 1) * kMostLanes;

  // `refills` has room for a copy of them, and the slack.
  H5WARP_INLINE States(const StoredTile& stored, const Sheets& sheets, uint16_t* refills)
      : next_(refills), end_(refills + size_t{2} * stored.refill_words) {
    uint32_t first[kMostLanes];
    for (uint32_t lane = 0; lane < kMostLanes; ++lane) {
      first[lane] = stored.first_state(lane, sheets);
      if (first[lane] < kLeastState) next_ = end_ + 1;
    }
    each_of_step([&](uint32_t vector, uint32_t lane) H5WARP_LAMBDA { states_[vector] = load(first + lane); });
    __builtin_memcpy(refills, stored.refills, size_t{4} * stored.refill_words);
    std::fill_n(refills + size_t{2} * stored.refill_words, kSlack, 0);
  }

  // Each stage for all vectors before the next, so that their latencies overlap.
  H5WARP_INLINE void take_symbols(const Bucket* buckets, const Forecast* forecasts, Symbol<Words>* symbols,
                                  Words* residuals) {
    next_ = lesser(next_, end_ + 1);
    WordsPair found[kVectors];
    each_of_step([&](uint32_t i, uint32_t) H5WARP_LAMBDA {
      found[i] = gather_pairs(buckets, bucket_number(forecasts[i].context, states_[i]));
    });
    Words late[kVectors];
    each_of_step([&](uint32_t i, uint32_t) H5WARP_LAMBDA {
      const Symbol<Words> symbol = symbols[i] = take_symbol(states_[i], found[i].low, found[i].high);
      const Words early = lesser(symbol.raw_bits(), Words{} + kEarlyBits);
      residuals[i] = (symbol.head() << symbol.raw_bits()) + take_raw_bits(states_[i], early);
      late[i] = symbol.raw_bits() - early;
    });
    refill();
    add_raw_bits(late, kEarlyBits, residuals);
  }

  // Adds so many to each number, from its bit `first` on.
  H5WARP_INLINE void add_raw_bits(const Words* counts, uint32_t first, Words* numbers) {
    Words most{};
    each_of_step([&](uint32_t i, uint32_t) H5WARP_LAMBDA { most = greater(most, counts[i]); });
    const auto any_beyond = [&](int32_t count) H5WARP_LAMBDA {
      return where<uint32_t>(bit_cast<SignedVector<uint32_t>>(most) > count) != 0;
    };
    for (uint32_t done = 0; any_beyond(static_cast<int32_t>(done)); done += kRefillBits) {
      each_of_step([&](uint32_t i, uint32_t) H5WARP_LAMBDA {
        const Words count = lesser(greater(counts[i], Words{} + done) - done, Words{} + kRefillBits);
        numbers[i] += take_raw_bits(states_[i], count) << (first + done);
      });
      refill();
    }
  }

  [[nodiscard]] H5WARP_INLINE bool have_ended() const {
    Words differences{};
    each_of_step([&](uint32_t vector, uint32_t)
                     H5WARP_LAMBDA { differences |= states_[vector] ^ kLeastState; });
    return union_of(differences) == 0 && next_ <= end_ && end_ - next_ < 2;
  }

 private:
  H5WARP_INLINE void refill() {
    H5WARP_UNROLL
    for (Words& state : states_) {
      const auto is_low = state >> kRefillBits == 0;
      const uint32_t lanes = where<uint32_t>(is_low);
      state = (is_low ? state << kRefillBits : state) | expand(next_, lanes);
      next_ += count_ones(lanes);
    }
  }

  Words states_[kVectors];
  const uint16_t* next_;
  const uint16_t* end_;
};

template <class Word>
class TileDecoder {
 public:
  TileDecoder(const Plan& plan, const OpenModel& open, const Sheets& sheets, const StoredTile& stored)
      : plan_(plan),
        open_(open),
        model_(open.model),
        sheets_(sheets),
        stored_(stored),
        arena_(arena_bytes()) {}

  // Returns false if the tile is malformed.
  bool decode(const Placement& tile, bool past_cache) {
    using namespace lattice::H5WARP_ISA;
    Word* values = arena_.take<Word>(sheets_.cells);
    if (stored_.is_constant) {
      std::fill_n(values, padded(sheets_.cells), stored_.value<Word>(0));
    } else if (!decode_values(values)) {
      return false;
    }
    const bool streamed = past_cache && has_whole_lines(tile, plan_.number.size);
    store_tile(tile, plan_.number, values, streamed);
    if (streamed) finish_streaming();
    return true;
  }

 private:
  static constexpr bool kWide = sizeof(Word) == 8;

  [[nodiscard]] size_t refill_room() const { return size_t{2} * stored_.refill_words + States::kSlack; }

  [[nodiscard]] size_t arena_bytes() const {
    const size_t values = Arena::bytes_for<Word>(sheets_.cells);
    if (stored_.is_constant) return values;
    const size_t layers = 1 + (model_.has_masks() ? 1 : 0) + (model_.low_bits() != 0 ? 1 : 0);
    return values + layers * Arena::bytes_for<uint32_t>(Steps::words_for(sheets_.steps())) +
           (layers + 1) * Arena::bytes_for<uint32_t>(sheets_.cells) +
           Arena::bytes_for<uint16_t>(refill_room()) + Arena::bytes_for<Lines>(1);
  }

  Steps steps_if(bool are_needed) {
    return are_needed ? Steps(arena_.take<uint32_t>(Steps::words_for(sheets_.steps()))) : Steps();
  }

  bool decode_values(Word* values) {
    cells_ = steps_if(true);
    masks_ = steps_if(model_.has_masks());
    lows_ = steps_if(model_.low_bits() != 0);
    if (!(model_.has_masks() ? read_steps<true>() : read_steps<false>())) return false;

    Lines& lines = *arena_.take<Lines>(1);
    const auto in_order = [&](const Steps& steps, uint32_t* to = nullptr) {
      if (to == nullptr) to = arena_.take<uint32_t>(sheets_.cells);
      steps.copy_to(sheets_, to, lines);
      lattice::H5WARP_ISA::repeat_last_cell(to, sheets_.cells);
      return to;
    };
    const uint32_t* cells = in_order(cells_, kWide ? nullptr : reinterpret_cast<uint32_t*>(values));
    map_cells(cells, model_.low_bits() != 0 ? in_order(lows_) : nullptr, values);
    if (model_.has_masks()) apply_masks(in_order(masks_), values);
    for (uint32_t patch = 0; patch < stored_.patches; ++patch) {
      if (!stored_.is_sound_patch(patch, sheets_)) return false;
      values[stored_.patched_cell(patch)] = stored_.value<Word>(patch);
    }
    return true;
  }

  template <bool Masked>
  [[gnu::noinline]] bool read_steps() {
    States states(stored_, sheets_, arena_.take<uint16_t>(refill_room()));
    Wavefront<Masked> wavefront(sheets_, open_.weights, cells_, masks_);
    const Bucket* const buckets = open_.buckets;
    const Steps masks = masks_;
    const uint32_t low_bits = model_.low_bits();
    Words last_masks[kVectors];
    for (Words& last : last_masks) last = Words{} + kFirstMask;

    wavefront.run([&](uint32_t step, const Forecast* forecasts) H5WARP_LAMBDA {
      Symbol<Words> symbols[kVectors];
      Words residuals[kVectors];
      states.take_symbols(buckets, forecasts, symbols, residuals);
      each_of_step([&](uint32_t i, uint32_t lane) H5WARP_LAMBDA {
        Words cell = forecasts[i].prediction().cell_of(residuals[i]);
        if (Masked) {
          const auto is_masked = symbols[i].is_masked();
          last_masks[i] = is_masked && residuals[i] != 0 ? residuals[i] : last_masks[i];
          store(masks[step] + lane, is_masked ? last_masks[i] : Words{});
          cell = is_masked ? forecasts[i].north : cell;
          residuals[i] = is_masked ? Words{} : residuals[i];
        }
        wavefront.settle(step, lane, cell, residuals[i]);
      });
      if (kWide && low_bits != 0) read_low_bits(step, forecasts, symbols, states);
    });
    return states.have_ended();
  }

  H5WARP_INLINE void read_low_bits(uint32_t step, const Forecast* forecasts, const Symbol<Words>* symbols,
                                   States& states) const {
    const uint32_t low_bits = model_.low_bits();
    Words lows[kVectors] = {};
    Words counts[kVectors];
    each_of_step([&](uint32_t i, uint32_t) H5WARP_LAMBDA {
      counts[i] =
          symbols[i].is_masked() || forecasts[i].context == kIdleContext ? Words{} : Words{} + low_bits;
    });
    states.add_raw_bits(counts, 0, lows);
    each_of_step([&](uint32_t i, uint32_t lane) H5WARP_LAMBDA { store(lows_[step] + lane, lows[i]); });
  }

  void map_cells(const uint32_t* cells, const uint32_t* lows, Word* values) const {
    const Model model = model_;
    if (model.entries() != 0) {
      const uint64_t* dictionary = open_.dictionary.data();
      for (uint32_t i = 0, end = lattice::H5WARP_ISA::padded(sheets_.cells); i < end; ++i)
        values[i] = dictionary[model.rank_of(cells[i])];
      return;
    }
    const Plan plan = plan_;  // Which the stores cannot alias.
    with_mapping<Lanes<Word>>(plan, plan.number.size, model.mapping(), [&](auto map) H5WARP_LAMBDA {
      each_vector<Word>(sheets_.cells, [&](size_t i) H5WARP_LAMBDA {
        const Vector<Word> low = kWide && lows != nullptr ? widen<Word, uint32_t>(lows + i) : Vector<Word>{};
        store(values + i,
              map(code_of(widen<Word, int32_t>(cells + i), low, kWide ? model.low_bits() : 0, model.base())));
      });
    });
  }

  void apply_masks(const uint32_t* masks, Word* values) const {
    Word by_number[kMostMasks];
    for (uint32_t i = 0; i < kMostMasks; ++i) by_number[i] = model_.mask_value<Word>(i);
    each_vector<Word>(sheets_.cells, [&](size_t i) H5WARP_LAMBDA {
      const Vector<Word> mask = widen<Word, uint32_t>(masks + i);
      Vector<Word> value = load(values + i);
      H5WARP_UNROLL
      for (uint32_t number = 0; number < kMostMasks; ++number)
        value = mask == kFirstMask + number ? Vector<Word>{} + by_number[number] : value;
      store(values + i, value);
    });
  }

  const Plan& plan_;
  const OpenModel& open_;
  const Model& model_;
  const Sheets sheets_;
  const StoredTile stored_;
  Arena arena_;
  Steps cells_;
  Steps masks_;
  Steps lows_;
};

}  // namespace h5warp::compact::H5WARP_ISA
