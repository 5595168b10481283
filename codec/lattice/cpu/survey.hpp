// The passes over a tile that its survey takes.
#pragma once

#include "codec/lattice/cpu/cells.hpp"
#include "codec/lattice/exact_codes.hpp"

namespace h5warp::lattice::H5WARP_ISA {

template <class Word, class KeyOf>
H5WARP_INLINE Range<Word> range_of(const Word* values, uint32_t cells, KeyOf key_of) {
  auto least = bit_cast<SignedVector<Word>>(key_of(load(values)));
  auto most = least;
  each_vector<Word>(cells, [&](size_t i) H5WARP_LAMBDA {
    const auto keys = bit_cast<SignedVector<Word>>(key_of(load(values + i)));
    least = lesser(least, keys);
    most = greater(most, keys);
  });
  return {.least = least_of(least), .most = most_of(most)};
}

template <class Word>
Range<Word> range_of_codes(const Word* codes, uint32_t cells) {
  return range_of(codes, cells, [](Vector<Word> vector) H5WARP_LAMBDA { return vector; });
}

template <class Word>
Range<Word> range_of_values(const Word* values, uint32_t cells, const Keys<Word> keys) {
  if (keys.are_values()) return range_of_codes(values, cells);
  return range_of(values, cells, [&](Vector<Word> vector) H5WARP_LAMBDA { return keys.bits_of(vector); });
}

template <class Word>
bool has_a_one(const Word* values, uint32_t cells) {
  for (size_t i = 0; i < padded(cells); i += kLanes<Word>) {
    if (where<Word>(load(values + i) == 1) != 0) return true;
  }
  return false;
}

template <class Word, class KeyOf>
H5WARP_INLINE Tally<Word> tally_with(const Word* values, uint32_t cells, const Range<Word> range,
                                     KeyOf key_of) {
  using Signed = SignedVector<Word>;
  using Key = typename Range<Word>::Key;
  // Distances from an extreme are shifted so that a distance of zero wraps, and becomes the largest.
  constexpr Word kShift = ~Word{0} >> 1;
  const auto least = static_cast<Word>(range.least);
  const auto most = static_cast<Word>(range.most);
  Signed above = Signed{} + static_cast<Key>(range.width() + kShift);
  Signed below = above;
  Signed counts[3] = {};
  each_vector<Word>(cells, [&](size_t i) H5WARP_LAMBDA {
    const Vector<Word> key = key_of(load(values + i));
    above = lesser(above, bit_cast<Signed>(key + (kShift - least)));
    below = lesser(below, bit_cast<Signed>((kShift + most) - key));
    counts[0] -= key == 0;
    counts[1] -= key == least;
    counts[2] -= key == most;
  });
  const auto total = [&](int i) H5WARP_LAMBDA { return static_cast<uint32_t>(sum_of(counts[i])); };
  return {.range = range,
          .next_least = static_cast<Key>(least + (least_of(above) - kShift)),
          .next_most = static_cast<Key>(most - (least_of(below) - kShift)),
          .counts = {total(0), total(1), total(2)}};
}

template <class Word>
Tally<Word> tally_of(const Word* values, uint32_t cells, const Keys<Word> keys, const Range<Word> range) {
  // Where no key is negative, each is its value.
  if (keys.are_values() || range.least >= 0)
    return tally_with(values, cells, range, [](Vector<Word> vector) H5WARP_LAMBDA { return vector; });
  return tally_with(values, cells, range,
                    [&](Vector<Word> vector) H5WARP_LAMBDA { return keys.bits_of(vector); });
}

template <class Word>
uint32_t suspects_of(const Word* values, uint32_t cells, const Keys<Word> keys, const Tally<Word>& tally) {
  return tally.suspects(cells, [&](auto test) {
    SignedVector<Word> count{};
    each_vector<Word>(cells, [&](size_t i) H5WARP_LAMBDA {
      count = test(bit_cast<SignedVector<Word>>(keys.bits_of(load(values + i)))) ? count + 1 : count;
    });
    return static_cast<uint32_t>(sum_of(count));
  });
}

template <class Word>
ExactMappings exact_mappings(const Word* values, uint32_t cells, const Number& number) {
  const ExactCodes<Lanes<Word>> exact(number);
  Vector<Word> ones{};
  // Only the lowest one counts, and in most tiles the first few cells have the lowest that there can be.
  for (size_t i = 0; i < padded(cells) && (union_of(ones) & 1) == 0;) {
    for (const auto end = lesser<size_t>(2 * i + 32, padded(cells)); i < end; i += kLanes<Word>)
      ones |= load(values + i);
  }
  const auto multiples = [&](uint32_t unit_log2) -> Word {
    Vector<Word> all{};
    for (size_t i = 0; i < padded(cells); i += kLanes<Word>) {
      if (where<Word>(exact.is_off_grid(load(values + i), unit_log2)) != 0) return 0;
      all |= exact.multiple_of(load(values + i), unit_log2);
    }
    return union_of(all);
  };
  return exact.list(
      union_of(ones), [&] { return range_of_values(values, cells, Keys<Word>(number)); }, multiples);
}

}  // namespace h5warp::lattice::H5WARP_ISA
