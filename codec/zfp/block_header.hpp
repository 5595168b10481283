// The fields that open a zfp block.
#pragma once

#include "codec/zfp/plan.hpp"

namespace h5warp::zfp {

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
