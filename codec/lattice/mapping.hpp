// From a cell's code to its value's bits. A value narrower than the word is in its low bits.
#pragma once

#include "codec/lattice/plan.hpp"
#include "codec/simd/lanes.hpp"

namespace h5warp::lattice {

template <class Lanes>
class Mapper {
 public:
  using Word = typename Lanes::Scalar;
  using Bits = typename Lanes::Bits;
  using Float = typename Lanes::Float;

  // `size` is the number's. The GPU knows it at compile time.
  H5WARP_INLINE Mapper(const Plan& plan, uint32_t size, uint32_t shift)
      : lattice_(plan.lattice),
        sign_at_(8 * size - 1),
        pad_(size == 2 ? plan.number.pad : 0),
        shift_(shift),
        unit_(shift == 0 ? plan.lattice.step : power_of_two(plan.number.floating, shift - 1)) {}

  [[nodiscard]] H5WARP_INLINE Bits scaled_integer(Bits code) const { return code * unit_; }

  [[nodiscard]] H5WARP_INLINE Bits scaled_float(Bits code) const {
    const Bits bits = times(code, unit_);
    if (sign_at_ == kTop) return bits;
    return bits << 1 >> (pad_ + 1) | bits >> kTop << sign_at_;
  }

  [[nodiscard]] H5WARP_INLINE Bits ordered(Bits code) const {
    const Bits negative = shift_signed<Lanes>(code, kTop);
    return (code ^ negative) << shift_ | negative << sign_at_;
  }

  [[nodiscard]] H5WARP_INLINE Bits magnitude(Bits code) const {
    return code >> 1 << shift_ | code << sign_at_;
  }

  [[nodiscard]] H5WARP_INLINE Bits lattice(Bits code) const {
    const Bits negative = shift_signed<Lanes>(code, kTop);
    return point((code ^ negative) - negative) | negative << sign_at_;
  }

  // The magnitude of the lattice's point with that number.
  [[nodiscard]] H5WARP_INLINE Bits point(Bits number) const {
    const auto sum = bit_cast<Float>(number - static_cast<Word>(lattice_.rounder_code));
    const auto coarse = bit_cast<Bits>(sum - bit_cast<FloatOf<Word>>(static_cast<Word>(lattice_.rounder)));
    const Bits even =
        number < static_cast<Word>(lattice_.coarse_code) ? times(number, lattice_.step) : coarse;
    const Bits exact = number + static_cast<Word>(lattice_.exact_bits - lattice_.exact_code);
    return number < static_cast<Word>(lattice_.exact_code) ? even >> pad_ : exact;
  }

 private:
  static constexpr uint32_t kTop = kBitsOf<Word> - 1;

  // The type's least positive value, doubled `count` times.
  [[nodiscard]] H5WARP_INLINE Word power_of_two(bool floating, uint32_t count) const {
    constexpr uint32_t kMantissa = sizeof(Word) == 4 ? 23 : 52;
    count += pad_;
    return floating && count > kMantissa ? Word{count - kMantissa + 1} << kMantissa : Word{1} << count;
  }

  // Takes a code's low word as signed.
  static H5WARP_INLINE Bits times(Bits code, Word factor) {
    if constexpr (sizeof(Word) == 4) {
      return bit_cast<Bits>(Lanes::to_float(code) * bit_cast<float>(factor));
    } else {
      // AVX2 cannot convert 64-bit integers, so they go into the mantissa of 2^52 + 2^31.
      constexpr Word kOffset = 0x4330000080000000;
      const Float real = bit_cast<Float>((code & 0xffffffff) ^ kOffset) - bit_cast<double>(kOffset);
      return bit_cast<Bits>(real * bit_cast<double>(factor));
    }
  }

  const Lattice& lattice_;
  uint32_t sign_at_;
  uint32_t pad_;
  uint32_t shift_;
  Word unit_;
};

// Calls body(map), where map(code) gives the values of a tile with that mapping.
template <class Lanes, class Body>
H5WARP_INLINE void with_mapping(const Mapper<Lanes>& mapper, Mapping mapping, bool floating, Body body) {
  using Bits = typename Lanes::Bits;
  if (!floating) return body([&](Bits code) H5WARP_LAMBDA { return mapper.scaled_integer(code); });
  switch (mapping) {
    case Mapping::scaled: return body([&](Bits code) H5WARP_LAMBDA { return mapper.scaled_float(code); });
    case Mapping::ordered: return body([&](Bits code) H5WARP_LAMBDA { return mapper.ordered(code); });
    case Mapping::magnitude: return body([&](Bits code) H5WARP_LAMBDA { return mapper.magnitude(code); });
    case Mapping::lattice: return body([&](Bits code) H5WARP_LAMBDA { return mapper.lattice(code); });
  }
}

}  // namespace h5warp::lattice
