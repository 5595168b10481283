// The mappings under which a tile's values have codes with no loss.
#pragma once

#include "codec/lattice/cpu/survey.hpp"

namespace h5warp::lattice::H5WARP_ISA {

struct MappingChoice {
  Mapping mapping;
  uint32_t shift;
};

template <class Word>
class ExactCodes {
 public:
  ExactCodes(const Word* values, uint32_t cells, const Number& number)
      : values_(values),
        cells_(cells),
        number_(number),
        magnitudes_(number.floating ? low_bits(~Word{0}, number.sign_at) : ~Word{0}) {
    Vector<Word> all{};
    each_vector<Word>(cells, [&](size_t i) H5WARP_LAMBDA { all |= load(values + i); });
    const Word used = union_of(all) & magnitudes_;
    const uint32_t zeros = used == 0 ? 0 : lowest_one(used);
    if (!number.floating) {
      add({.mapping = Mapping::scaled, .shift = zeros + 1});
      return;
    }
    add({.mapping = Mapping::ordered, .shift = zeros});
    const auto range = Range<Word>::of_values(values, cells, Keys<Word>(number));
    const bool changes_sign = range.least < 0 && range.most >= 0;
    if (changes_sign) add({.mapping = Mapping::magnitude, .shift = zeros});
    // Within one power of two, the ordered bits are on a grid already.
    if (exponent_of(range.least_magnitude()) != exponent_of(range.most_magnitude()) || changes_sign)
      find_grid(range.most_magnitude());
  }

  [[nodiscard]] uint32_t count() const { return count_; }
  [[nodiscard]] MappingChoice operator[](uint32_t i) const { return choices_[i]; }

  void write(MappingChoice choice, Word* codes) const {
    const auto write_each = [&, values = values_](auto code_of) H5WARP_LAMBDA {
      each_vector<Word>(cells_, [&](size_t i) H5WARP_LAMBDA { store(codes + i, code_of(load(values + i))); });
    };
    const uint32_t shift = choice.shift;
    const uint32_t sign_at = number_.sign_at;
    const Word magnitudes = magnitudes_;
    if (!number_.floating) {
      write_each([&](Bits value) H5WARP_LAMBDA { return shift_signed<Lanes<Word>>(value, shift - 1); });
    } else if (choice.mapping == Mapping::ordered) {
      write_each([&](Bits value)
                     H5WARP_LAMBDA { return (value & magnitudes) >> shift ^ (0 - (value >> sign_at)); });
    } else if (choice.mapping == Mapping::magnitude) {
      write_each([&](Bits value)
                     H5WARP_LAMBDA { return (value & magnitudes) >> shift << 1 | value >> sign_at; });
    } else {
      write_each([&](Bits value) H5WARP_LAMBDA {
        const Bits negative = 0 - (value >> sign_at);
        return (multiple_of(value & magnitudes, shift - 1) ^ negative) - negative;
      });
    }
  }

 private:
  using Bits = Vector<Word>;

  void add(MappingChoice choice) { choices_[count_++] = choice; }

  // Here a magnitude is its significand times 2^exponent times the type's least positive value.
  [[nodiscard]] H5WARP_INLINE uint32_t mantissa_bits() const { return lowest_one(number_.least_normal); }
  template <class T>
  [[nodiscard]] H5WARP_INLINE T exponent_of(T magnitude) const {
    return greater(magnitude >> mantissa_bits(), T{} + 1) - 1;
  }
  template <class T>
  [[nodiscard]] H5WARP_INLINE T significand_of(T magnitude) const {
    return magnitude - (exponent_of(magnitude) << mantissa_bits());
  }

  [[nodiscard]] H5WARP_INLINE Bits multiple_of(Bits magnitude, Word unit_log2) const {
    const Bits exponent = exponent_of(magnitude);
    const Bits common = lesser(exponent, Bits{} + unit_log2);
    return significand_of(magnitude) << (exponent - common) >>
           lesser(unit_log2 - common, Bits{} + (kBitsOf<Word> - 1));
  }

  // Values that were once integers, or fixed-point numbers, are small multiples of one power of two.
  void find_grid(Word largest) {
    if (largest >= number_.infinity || largest == 0) return;
    const uint32_t top = exponent_of(largest) + bit_length(significand_of(largest));
    const uint32_t most_bits = lesser(mantissa_bits() + 1, 31);
    const uint32_t finest = greater(top, most_bits) - most_bits;
    Bits all{};
    for (size_t i = 0; i < padded(cells_); i += kLanes<Word>) {
      const Bits value = load(values_ + i);
      const Bits magnitude = value & magnitudes_;
      const Bits multiple = multiple_of(magnitude, finest);
      const Bits exponent = lesser(exponent_of(magnitude), Bits{} + finest);
      const Bits lost =
          significand_of(magnitude) & ~(~Bits{} << lesser(finest - exponent, Bits{} + (kBitsOf<Word> - 1)));
      if (where<Word>(lost != 0 || value == magnitudes_ + 1) != 0) return;  // The second is -0.
      all |= multiple;
    }
    const Word used = union_of(all);
    add({.mapping = Mapping::scaled, .shift = finest + lowest_one(used) + 1});
  }

  const Word* values_;
  uint32_t cells_;
  const Number number_;
  Word magnitudes_;
  MappingChoice choices_[3];
  uint32_t count_ = 0;
};

}  // namespace h5warp::lattice::H5WARP_ISA
