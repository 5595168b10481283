// Reading a stream of Rice-coded symbols, in passes that each fill whole vectors:
//
//   unary bits    1 0 0 1 1 0 1     the positions of the ones, a byte each
//   positions     0     3 4   6     less their neighbours, less one
//   quotients     0     2 0   1     times the group's unit, plus its unpacked remainders
#pragma once

#include "codec/lattice/cpu/cells.hpp"

namespace h5warp::lattice::H5WARP_ISA {

class RiceReader {
 public:
  // Undoes the zigzag, if there is one. Returns the stream's length in words, or 0 if it is malformed.
  uint32_t read(StreamHeader header, const std::byte* stream, uint32_t words_left, uint32_t* symbols) {
    // A copy, since vectors read further past the stream's end than a chunk's tail allows.
    __builtin_memcpy(stream_, stream, size_t{4} * lesser(words_left, kMaxStreamWords));
    uint32_t words = 0;
    uint32_t coded_groups = 0;
    if (!read_classes(header, words, coded_groups) || words > lesser(words_left, kMaxStreamWords)) return 0;
    if (!read_quotients(header, coded_groups)) return 0;
    if (header.kind() != Symbols::zigzag) {
      combine<false, false>(header, symbols);
    } else {
      has_short_fields_ ? combine<true, true>(header, symbols) : combine<true, false>(header, symbols);
    }
    return words;
  }

 private:
  [[nodiscard]] const std::byte* word_at(uint32_t word) const { return stream_ + size_t{4} * word; }

  bool read_classes(StreamHeader header, uint32_t& words, uint32_t& coded_groups) {
    Words widths{};
    Words coded{};
    Words most{};
    for (uint32_t group = 0; group < header.groups(); group += kWordLanes) {
      Words classes = unpack_fields(word_at(1), group, header.class_bits) + uint32_t{header.least_class};
      classes = lane_numbers<uint32_t>() + group < header.groups() ? classes : Words{};
      store(classes_ + group, classes);
      widths += remainder_bits(classes);
      coded += has_quotients(classes) ? Words{} + 1 : Words{};
      most = greater(most, classes);
    }
    words = header.words(sum_of(widths));
    coded_groups = sum_of(coded);
    has_short_fields_ = remainder_bits(most_of(most)) <= kShortFieldBits;
    return most_of(most) <= kRawClass;
  }

  // A quotient is the distance between two ones.
  __attribute__((noinline)) bool read_quotients(StreamHeader header, uint32_t coded_groups) {
    const std::byte* unary = word_at(header.unary_at());
    const uint32_t words = header.unary_words;
    uint32_t ones = 0;
    for (uint32_t word = 0; word < words; ++word) ones += count_ones(load_word(unary, word));
    if (ones != kGroupSymbols * coded_groups) return false;
    if (words == 0) return true;
    const uint32_t last = load_word(unary, words - 1);
    if (last == 0) return false;

    positions_[0] = 255;
    find_ones(unary, words, positions_ + 1);
    for (size_t i = 0; i < ones; i += kVectorBytes)
      store(quotients_ + i, load(positions_ + i + 1) - load(positions_ + i) - 1);

    // Positions wrap, so a group that is far too long shows only in the total.
    uint32_t total = 0;
    uint32_t longest = 0;
    for (size_t i = 0; i < ones; i += kGroupSymbols) {
      const uint8_t bits = positions_[i + kGroupSymbols] - positions_[i];
      total += bits;
      longest = greater(longest, bits);
    }
    return longest <= kMaxUnaryBits && total == 32 * words - __builtin_clz(last);
  }

  template <bool Signed, bool Short>
  __attribute__((noinline)) void combine(StreamHeader header, uint32_t* symbols) const {
    const std::byte* remainders = word_at(header.remainders_at());
    const uint8_t* quotients = quotients_;
    for (uint32_t group = 0, groups = header.groups(); group < groups; ++group, symbols += kGroupSymbols) {
      // From a table, since a branch on the class would often be mispredicted.
      const ClassFacts& facts = kClasses[classes_[group]];
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kGroupSymbols; i += kWordLanes) {
        const Words symbol = widen<uint32_t, uint8_t>(quotients + i) * facts.quotient_unit +
                             (Short ? unpack_short_fields(remainders, i, facts.width)
                                    : unpack_fields(remainders, i, facts.width));
        store(symbols + i, Signed ? from_zigzag(symbol) : symbol);
      }
      remainders += facts.width * kGroupSymbols / 8;
      quotients += facts.quotients;
    }
  }

  struct ClassFacts {
    uint32_t width;
    uint32_t quotient_unit;
    uint32_t quotients;
  };
  static constexpr auto kClasses = [] {
    std::array<ClassFacts, kRawClass + 1> table{};
    for (uint32_t i = 0; i < table.size(); ++i) {
      table[i].width = remainder_bits(i);
      if (has_quotients(i))
        table[i] = {.width = i - 1, .quotient_unit = 1U << (i - 1), .quotients = kGroupSymbols};
    }
    return table;
  }();

  static constexpr size_t kSlackBytes = 128;

  bool has_short_fields_ = false;
  alignas(64) uint32_t classes_[kMaxGroups];
  alignas(64) uint8_t quotients_[kTileCells + kSlackBytes];
  alignas(64) uint8_t positions_[kTileCells + kSlackBytes];
  alignas(64) std::byte stream_[size_t{4} * kMaxStreamWords + kSlackBytes];
};

}  // namespace h5warp::lattice::H5WARP_ISA
