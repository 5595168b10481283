// What a tile's values span, and which of them may be worth setting aside.
#pragma once

#include "codec/lattice/plan.hpp"

namespace h5warp::lattice {

// A signed integer fills its word.
template <class Word, class Bits>
H5WARP_INLINE Bits extend_sign(Bits value, const Number& number) {
  const Word sign = Word{number.is_signed} << number.sign_at;
  return (value ^ sign) - sign;
}

template <class Word>
H5WARP_INLINE Word word_of(const KeptValue& kept, const Number& number) {
  return extend_sign<Word>(static_cast<Word>(kept.bits), number);
}

// Turns values into integers in the same order, and back.
template <class Word>
class Keys {
 public:
  using Key = std::make_signed_t<Word>;

  H5WARP_INLINE explicit Keys(const Number& number)
      : sign_at_(number.floating ? number.sign_at : kBitsOf<Word> - 1),
        flipped_(number.floating ? ~(Word{1} << sign_at_) : 0) {}

  template <class Bits>
  [[nodiscard]] H5WARP_INLINE Bits bits_of(Bits values) const {
    return values ^ ((0 - (values >> sign_at_)) & flipped_);
  }
  [[nodiscard]] H5WARP_INLINE bool are_values() const { return flipped_ == 0; }
  [[nodiscard]] H5WARP_INLINE Key of(Word value) const { return bits_of(value); }
  [[nodiscard]] H5WARP_INLINE Word value(Key key) const { return key < 0 ? key ^ flipped_ : key; }

 private:
  uint32_t sign_at_;
  Word flipped_;
};

// Of keys, or of codes.
template <class Word>
struct Range {
  using Key = std::make_signed_t<Word>;

  Key least;
  Key most;

  [[nodiscard]] H5WARP_INLINE Word width() const {
    return static_cast<Word>(most) - static_cast<Word>(least);
  }
  [[nodiscard]] H5WARP_INLINE bool has(Key key) const { return key >= least && key <= most; }

  // For the keys of floats.
  [[nodiscard]] H5WARP_INLINE Word most_magnitude() const { return greater(most, ~least); }
  [[nodiscard]] H5WARP_INLINE Word least_magnitude() const { return greater(greater(least, ~most), 0); }
};

// Zero and the two extremes may each be an undeclared mask: if it is common, or lies far out.
template <class Word>
struct Tally {
  using Key = typename Range<Word>::Key;
  static constexpr uint32_t kSuspects = 3;
  static constexpr uint32_t kCommonShare = 64;
  static constexpr uint32_t kTimesTheMean = 8;

  Range<Word> range;
  Key next_least;  // Or the other extreme, if there is none between.
  Key next_most;
  uint32_t counts[kSuspects];

  [[nodiscard]] H5WARP_INLINE Key key(uint32_t suspect) const {
    return suspect == 0 ? 0 : (suspect == 1) * range.least + (suspect == 2) * range.most;
  }

  // They are if one of them is 1, and then they have no suspects.
  static H5WARP_INLINE bool may_be_small_counts(Range<Word> range) {
    return range.least == 0 && range.width() < kTimesTheMean;
  }

  // A bit for each that is worth a closer look. Among a few hundred integers each is frequent, so a common
  // one must also beat the mean by far. count(test) gives the number of keys that pass a test.
  template <class Count>
  [[nodiscard]] H5WARP_INLINE uint32_t suspects(uint32_t cells, Count count) const {
    const Word width = range.width();
    if (may_be_small_counts(range) && next_least == 1) return 0;
    const bool few = width >= kTimesTheMean && width < Word{kCommonShare - 1} * kTimesTheMean;
    const uint32_t found = suspects_above(
        few ? kTimesTheMean * cells / static_cast<uint32_t>(width + kTimesTheMean) : cells / kCommonShare);
    // Of just two values, either one's mask leaves a constant.
    if (next_least == range.most && found != 0) return counts[1] <= counts[2] ? 2 : 4;
    if ((found & 1) == 0 || range.least >= 0 || range.most <= 0) return found;
    // A zero amid a narrow range costs less as a residual than its mask would. And one that does not stand
    // out from its neighbours is only the commonest value.
    constexpr uint32_t kNarrow = 64;
    const auto is_beside_zero = [](auto key) H5WARP_LAMBDA { return key == 1 || key == -1; };
    return width < kNarrow || (few && counts[0] <= 2 * count(is_beside_zero)) ? found & ~1U : found;
  }

  // Quicker, and never false where there is one.
  [[nodiscard]] H5WARP_INLINE bool may_have_suspects(uint32_t cells) const {
    return suspects_above(cells / kCommonShare) != 0;
  }

  [[nodiscard]] H5WARP_INLINE uint32_t suspects_above(uint32_t count) const {
    constexpr uint32_t kFarOut = 8;
    const uint32_t usual = count + 1;
    const Word narrow = range.width() / kFarOut;
    const bool zero = counts[0] > usual;
    const bool least = counts[1] > usual || Range<Word>{next_least, range.most}.width() < narrow;
    const bool most = counts[2] > usual || Range<Word>{range.least, next_most}.width() < narrow;
    return uint32_t{zero} | uint32_t{least && !(zero && range.least == 0)} << 1 |
           uint32_t{most && !(zero && range.most == 0)} << 2;
  }
};

// Where rounding changes nothing, the values may have a coarser grid of their own.
template <class Word>
H5WARP_INLINE bool is_on_lattice(const Plan& plan, Range<Word> keys) {
  return plan.mode == Mode::tolerance &&
         (!plan.number.floating || keys.least_magnitude() < plan.lattice.exact_bits);
}

// Whether some of a lattice's values lie where its points are no longer evenly spaced.
template <class Word>
H5WARP_INLINE bool has_huge_values(const Plan& plan, Range<Word> keys) {
  return plan.number.floating && keys.most_magnitude() >= plan.lattice.exact_bits;
}

template <class Word>
H5WARP_INLINE Mapping lattice_mapping(const Plan& plan, Range<Word> codes) {
  const auto stretch_end = static_cast<typename Range<Word>::Key>(plan.lattice.coarse_code);
  const bool is_even = !plan.number.floating || (codes.least > -stretch_end && codes.most < stretch_end);
  return is_even ? Mapping::scaled : Mapping::lattice;
}

// More than this are too many to list.
H5WARP_INLINE uint32_t few_cells(uint32_t cells) { return cells / 16; }

}  // namespace h5warp::lattice
