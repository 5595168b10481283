// What a tile's values span, and which of them look like a mask.
#pragma once

#include "codec/lattice/cpu/cells.hpp"
#include "codec/lattice/plan.hpp"

namespace h5warp::lattice::H5WARP_ISA {

// Turns values into integers in the same order, and back.
template <class Word>
class Keys {
 public:
  using Key = std::make_signed_t<Word>;

  explicit Keys(const Number& number)
      : sign_at_(number.floating ? number.sign_at : kBitsOf<Word> - 1),
        flipped_(number.floating ? ~(Word{1} << sign_at_) : 0) {}

  [[nodiscard]] H5WARP_INLINE SignedVector<Word> of(Vector<Word> values) const {
    return bit_cast<SignedVector<Word>>(values ^ ((0 - (values >> sign_at_)) & flipped_));
  }
  [[nodiscard]] H5WARP_INLINE Key of(Word value) const {
    return value >> sign_at_ ? value ^ flipped_ : value;
  }
  [[nodiscard]] H5WARP_INLINE Word value(Key key) const { return key < 0 ? key ^ flipped_ : key; }

 private:
  uint32_t sign_at_;
  Word flipped_;
};

template <class Word>
struct Range {
  std::make_signed_t<Word> least;
  std::make_signed_t<Word> most;

  // `key_of` takes a vector.
  template <class KeyOf>
  static H5WARP_INLINE Range of(const Word* values, uint32_t cells, KeyOf key_of) {
    auto least = key_of(load(values));
    auto most = least;
    each_vector<Word>(cells, [&](size_t i) H5WARP_LAMBDA {
      const auto keys = key_of(load(values + i));
      least = lesser(least, keys);
      most = greater(most, keys);
    });
    return {.least = least_of(least), .most = most_of(most)};
  }

  static Range of_values(const Word* values, uint32_t cells, const Keys<Word> keys) {
    return of(values, cells, [&](Vector<Word> vector) H5WARP_LAMBDA { return keys.of(vector); });
  }
  static Range of_codes(const Word* codes, uint32_t cells) {
    return of(codes, cells,
              [](Vector<Word> vector) H5WARP_LAMBDA { return bit_cast<SignedVector<Word>>(vector); });
  }

  [[nodiscard]] Word width() const { return static_cast<Word>(most) - static_cast<Word>(least); }

  // For the keys of floats.
  [[nodiscard]] Word most_magnitude() const { return greater(most, ~least); }
  [[nodiscard]] Word least_magnitude() const { return greater(greater(least, ~most), 0); }
};

// Values that may be an undeclared mask: zero or an extreme that is common, and an extreme that lies far out.
template <class Word>
struct Suspects {
  Word values[3];
  uint32_t count = 0;

  Suspects(const Word* cells, uint32_t cell_count, const Keys<Word> keys, const Range<Word> range) {
    if (range.width() == 0) return;
    using Signed = SignedVector<Word>;
    const Signed least = Signed{} + range.least;
    const Signed most = Signed{} + range.most;
    Signed next_least = most;
    Signed next_most = least;
    Signed counts[3] = {};
    each_vector<Word>(cell_count, [&](size_t i) H5WARP_LAMBDA {
      const Signed key = keys.of(load(cells + i));
      next_least = key != least ? lesser(next_least, key) : next_least;
      next_most = key != most ? greater(next_most, key) : next_most;
      counts[0] = key == 0 ? counts[0] + 1 : counts[0];
      counts[1] = key == least ? counts[1] + 1 : counts[1];
      counts[2] = key == most ? counts[2] + 1 : counts[2];
    });
    const Range<Word> above{.least = least_of(next_least), .most = range.most};
    const Range<Word> below{.least = range.least, .most = most_of(next_most)};
    const auto is_common = [&](Signed tally) {
      return static_cast<uint32_t>(sum_of(tally)) > cell_count / kCommonShare + 1;
    };
    const auto leaves_gap = [&](Range<Word> rest) { return range.width() / kFarOut > rest.width(); };

    const bool zero = is_common(counts[0]);
    if (zero) values[count++] = 0;
    if ((is_common(counts[1]) || leaves_gap(above)) && !(zero && range.least == 0))
      values[count++] = keys.value(range.least);
    if ((is_common(counts[2]) || leaves_gap(below)) && !(zero && range.most == 0))
      values[count++] = keys.value(range.most);
  }

 private:
  static constexpr uint32_t kCommonShare = 64;
  static constexpr uint32_t kFarOut = 8;
};

}  // namespace h5warp::lattice::H5WARP_ISA
