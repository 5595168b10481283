// The fields that open a zfp block, in the order of the stream:
//
//   floats       not all zeros (1) | exponent
//   reversible   not all zeros (1) | reinterpreted (1) | exponent, if not | planes - 1
//
// Integers have only the last field, and that only in reversible mode.
#pragma once

#include "codec/zfp/plan.hpp"

namespace h5warp::zfp {

// Below this magnitude, the factor that scales a block to integers overflows.
template <class UInt>
constexpr UInt kTiny = Ieee<UInt>::power_of_two(kIntegerBits<UInt> - Ieee<UInt>::kBias - 1);

struct BlockHeader {
  uint32_t bits;
  uint32_t length;
  uint32_t planes;  // How many follow.

  static H5WARP_INLINE BlockHeader of_integers(const Coding& coding) {
    return {.bits = 0, .length = 0, .planes = coding.max_planes};
  }
  static H5WARP_INLINE BlockHeader of_reinterpreted() { return {.bits = 0b11, .length = 2, .planes = 1}; }

  // A reversible block has the planes down to the lowest of its coefficients' `ones`, and says how many.
  template <class UInt>
  H5WARP_INLINE void count_planes(UInt ones) {
    if (planes == 0) return;
    planes = kBitsOf<UInt> - lowest_one<UInt>(ones | ~Ieee<UInt>::kMagnitude);
    bits |= (planes - 1) << length;
    length += kPlaneCountBits<UInt>;
  }
};

// The factor makes a block's integers, and the scale its floats again. Both are 0 for a block of zeros.
template <class UInt>
struct Scaling {
  UInt factor;
  UInt scale;
  BlockHeader header;
};

// `peak` is the block's largest magnitude.
template <class UInt, int Rank>
H5WARP_INLINE Scaling<UInt> choose_scaling(UInt peak, const Coding& coding) {
  using Format = Ieee<UInt>;
  const uint32_t flag_bits = coding.reversible ? 2 : 1;
  const int exponent = Format::exponent_above(peak);
  const uint32_t planes = coding.reversible ? 1 : coding.planes_for<Rank>(exponent);
  const bool scaled = peak >= kTiny<UInt> && peak < Format::kInfinity && planes != 0;
  const auto biased = static_cast<uint32_t>(exponent + Format::kBias);
  return {.factor = scaled ? Format::power_of_two(kIntegerBits<UInt> - exponent) : 0,
          .scale = scaled ? Format::power_of_two(exponent - kIntegerBits<UInt>) : 0,
          .header = {.bits = scaled ? biased << flag_bits | 1 : 0,
                     .length = scaled ? flag_bits + Format::kExponentBits : 1,
                     .planes = scaled ? planes : 0}};
}

template <class Lanes>
struct ParsedHeader {
  typename Lanes::Bits length;
  typename Lanes::Bits planes;  // How many follow.
  typename Lanes::Bits scale;   // Integer types ignore it.
};

// `bits` starts with the block.
template <class Lanes, int Rank>
H5WARP_INLINE ParsedHeader<Lanes> parse_header(typename Lanes::Bits bits, const Coding& coding) {
  using UInt = typename Lanes::Scalar;
  using Format = Ieee<UInt>;
  const typename Lanes::Bits zero{};
  ParsedHeader<Lanes> header{.length = zero, .planes = zero + coding.max_planes, .scale = zero};
  if (coding.floating) {
    const uint32_t flags = coding.reversible ? 2 : 1;
    const auto reinterpreted = (bits & (flags & 2)) != 0;
    const auto exponent =
        bit_cast<typename Lanes::Signed>(bits >> flags & Format::kExponents) - Format::kBias;
    header.length = flags + (reinterpreted ? zero : zero + Format::kExponentBits);
    header.planes = bit_cast<typename Lanes::Bits>(coding.planes_for<Rank>(exponent));
    header.scale = reinterpreted ? zero + kReinterpreted<UInt>
                                 : Format::template power_of_two<Lanes>(exponent - kIntegerBits<UInt>);
  }
  if (coding.reversible) {
    header.planes = (bits >> header.length) % kBitsOf<UInt> + 1;
    header.length += kPlaneCountBits<UInt>;
  }
  if (coding.floating) {
    const auto all_zeros = (bits & 1) == 0;
    header.length = all_zeros ? zero + 1 : header.length;
    header.planes = all_zeros ? zero : header.planes;
    header.scale = all_zeros ? zero : header.scale;
  }
  return header;
}

}  // namespace h5warp::zfp
