// Rounding a value on its own, as the dataset's mode asks. A signed integer fills its word.
#pragma once

#include "codec/lattice/mapping.hpp"
#include "codec/lattice/survey.hpp"

namespace h5warp::lattice {

template <class Lanes>
class Quantiser {
 public:
  using Word = typename Lanes::Scalar;
  using Bits = typename Lanes::Bits;
  using Float = typename Lanes::Float;
  using Real = FloatOf<Word>;

  struct Rounded {
    Bits code;    // Of the point of the lattice. Unused with kept mantissa bits.
    Bits value;   // What the decoder would make of it.
    Bits missed;  // All ones if that will not do, and the value must stay as it is.
  };

  H5WARP_INLINE explicit Quantiser(const Plan& plan)
      : lattice_(plan.lattice), number_(plan.number), dropped_bits_(plan.dropped_bits) {}

  // `FirstStretch` promises a value in the lattice's first stretch, and short of its last point.
  template <bool FirstStretch>
  [[nodiscard]] H5WARP_INLINE Rounded to_tolerance(Bits value, const Mapper<Lanes>& mapper) const {
    const Bits magnitude = magnitude_of(value);
    const Bits number = FirstStretch ? nearest_step(real(magnitude)) : nearest_point(magnitude);
    const Bits point = FirstStretch ? mapper.scaled_float(number) : mapper.point(number);
    // The difference is exact: the point is zero, or within a factor of two.
    const Bits error = bit_cast<Bits>(real(point) - real(magnitude)) << 1 >> 1;
    const Bits not_finite = FirstStretch ? Bits{} : all_if(magnitude >= word(number_.infinity));
    const Bits missed = all_if(error > word(lattice_.tolerance)) | not_finite;
    const Bits negative = 0 - (value >> number_.sign_at);
    return {.code = (number ^ negative) - negative,
            .value = number == 0 ? point : point | (value ^ magnitude),
            .missed = missed};
  }

  [[nodiscard]] H5WARP_INLINE Rounded to_mantissa_bits(Bits value) const {
    const Bits magnitude = magnitude_of(value);
    const Word below_half = (Word{1} << (dropped_bits_ - 1)) - 1;
    const Bits rounded = (magnitude + below_half + (magnitude >> dropped_bits_ & 1)) >> dropped_bits_
                                                                                            << dropped_bits_;
    // A subnormal number has fewer bits to keep, and the largest ones round to infinity.
    const Bits subnormal = all_if(magnitude < word(number_.least_normal)) & all_if(rounded != magnitude);
    return {.code = Bits{},
            .value = rounded | (value ^ magnitude),
            .missed = subnormal | all_if(rounded >= word(number_.infinity))};
  }

 private:
  static H5WARP_INLINE Word word(uint64_t bits) { return static_cast<Word>(bits); }
  static H5WARP_INLINE Real constant(uint64_t bits) { return bit_cast<Real>(word(bits)); }

  template <class Condition>
  static H5WARP_INLINE Bits all_if(Condition condition) {
    return condition ? ~Bits{} : Bits{};
  }

  [[nodiscard]] H5WARP_INLINE Bits magnitude_of(Bits value) const {
    return value & low_bits(~Word{0}, number_.sign_at);
  }
  [[nodiscard]] H5WARP_INLINE Float real(Bits magnitude) const {
    return bit_cast<Float>(magnitude << number_.pad);
  }

  // Halves round up. The estimate of the multiple below may be off by one, but what is left over is exact.
  [[nodiscard]] H5WARP_INLINE Bits nearest_step(Float magnitude) const {
    constexpr Real kRounder = sizeof(Word) == 4 ? 0x3p22 : 0x3p51;
    const Float steps = magnitude * constant(lattice_.inverse_step[0]) * constant(lattice_.inverse_step[1]);
    const Float below = (steps - Real{0.5}) + kRounder;
    const Float left_over = magnitude - (below - kRounder) * constant(lattice_.step);
    return bit_cast<Bits>(below) - bit_cast<Word>(kRounder) -
           all_if(left_over + left_over >= constant(lattice_.step));
  }

  [[nodiscard]] H5WARP_INLINE Bits nearest_point(Bits magnitude) const {
    const Bits coarse =
        bit_cast<Bits>(real(magnitude) + constant(lattice_.rounder)) + word(lattice_.rounder_code);
    const Bits even = magnitude < word(lattice_.coarse_bits) ? nearest_step(real(magnitude)) : coarse;
    const Bits exact = magnitude + word(lattice_.exact_code - lattice_.exact_bits);
    return magnitude < word(lattice_.exact_bits) ? even : exact;
  }

  Lattice lattice_;
  Number number_;
  uint32_t dropped_bits_;
};

// Whether they are floats whose codes are all multiples of the step.
template <class Word>
H5WARP_INLINE bool is_in_first_stretch(const Plan& plan, Range<Word> keys) {
  const Mapper<OneLane<Word>> mapper(plan, plan.number.size, 0);
  return plan.number.floating &&
         Quantiser<OneLane<Word>>(plan).template to_tolerance<false>(keys.most_magnitude(), mapper).code <
             plan.lattice.coarse_code;
}

template <class Word>
H5WARP_INLINE Word code_in_first_stretch(const Plan& plan, Word value) {
  const Mapper<OneLane<Word>> mapper(plan, plan.number.size, 0);
  return Quantiser<OneLane<Word>>(plan).template to_tolerance<true>(value, mapper).code;
}

template <class Word>
H5WARP_INLINE Word largest_integer(const Number& number) {
  return ~Word{0} >> (kBitsOf<Word> - 1 - number.sign_at + number.is_signed);
}

// False only if every value in the range is finite, and rounds within the bound.
template <class Word>
H5WARP_INLINE bool may_miss(const Plan& plan, Range<Word> keys) {
  const Number& number = plan.number;
  if (!number.floating) {
    const bool near_the_end = keys.most_magnitude() > largest_integer<Word>(number) - plan.lattice.tolerance;
    return is_lossy(plan.mode) && (near_the_end || (!number.is_signed && keys.least < 0));
  }
  if (plan.mode == Mode::lossless) return keys.most_magnitude() >= number.infinity;
  return plan.mode == Mode::keep_bits || keys.most_magnitude() >= plan.lattice.coarse_bits;
}

// The multiple of the step that is nearest to an integer. It misses if the type cannot hold that multiple.
// `Short` promises 8 or 16 bits.
template <bool Short, class Word>
H5WARP_INLINE auto round_integer(Word value, const Plan& plan) {
  const auto step = static_cast<Word>(plan.lattice.step);
  const bool negative = plan.number.is_signed && value >> (kBitsOf<Word> - 1) != 0;
  const Word magnitude = negative ? 0 - value : value;
  const Word most = largest_integer<Word>(plan.number) + negative;
  const Word below = Short ? plan.lattice.short_step.quotient(magnitude) : magnitude / step;
  const Word left_over = magnitude - below * step;
  const bool up = left_over > step / 2;
  const Word number = below + up;
  const Word code = negative ? 0 - number : number;
  return typename Quantiser<OneLane<Word>>::Rounded{
      .code = code, .value = code * step, .missed = up && step - left_over > most - magnitude ? ~Word{0} : 0};
}

// Whether a value stays as it is for a kept one's sake: it is that, or would turn into it.
template <class Word>
H5WARP_INLINE bool is_kept(Word value, Word rounded, Word kept, KeptValue::Origin origin) {
  if (origin == KeptValue::Origin::declared) return value == kept || rounded == kept;
  return value == kept && (origin == KeptValue::Origin::huge || rounded != kept);
}

// All of the above, a value at a time. The mode is chosen once, outside the caller's loop.
template <class Word>
class Rounding {
 public:
  H5WARP_INLINE explicit Rounding(const Plan& plan)
      : plan_(plan), quantiser_(plan), mapper_(plan, plan.number.size, 0) {}

  // Calls body(round), where round(value) gives the point of the dataset's lattice.
  template <class Body>
  H5WARP_INLINE void with_lattice(Body body) const {
    if (plan_.number.floating)
      return body([&](Word value)
                      H5WARP_LAMBDA { return quantiser_.template to_tolerance<false>(value, mapper_); });
    if (sizeof(Word) == 4 && plan_.number.size < 4)
      return body([&](Word value) H5WARP_LAMBDA { return round_integer<true>(value, plan_); });
    body([&](Word value) H5WARP_LAMBDA { return round_integer<false>(value, plan_); });
  }

  // The same for any mode. Without loss, what is not finite counts as missed.
  template <class Body>
  H5WARP_INLINE void with_mode(Body body) const {
    if (plan_.mode == Mode::tolerance) return with_lattice(body);
    if (plan_.mode == Mode::keep_bits)
      return body([&](Word value) H5WARP_LAMBDA { return quantiser_.to_mantissa_bits(value); });
    body([floating = plan_.number.floating, infinity = static_cast<Word>(plan_.number.infinity)](Word value)
             H5WARP_LAMBDA {
               return typename Quantiser<OneLane<Word>>::Rounded{
                   .code = 0, .value = value, .missed = floating && (value & infinity) == infinity};
             });
  }

 private:
  const Plan& plan_;
  Quantiser<OneLane<Word>> quantiser_;
  Mapper<OneLane<Word>> mapper_;
};

}  // namespace h5warp::lattice
