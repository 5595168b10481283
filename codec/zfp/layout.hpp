// The sizes and number formats that zfp's algorithm is built on. A block goes this way, and back:
//
//   values -> integers with one exponent -> coefficients -> low frequencies first -> bit planes -> bits
//             block_header.hpp              transform.hpp   order.hpp                planes.hpp    tokens.hpp
#pragma once

#include <limits>

#include "codec/simd/lanes.hpp"

namespace h5warp::zfp {

// A block is 4 cells along each axis. A unit is what the index points at and one lane decodes.
template <int Rank>
constexpr uint32_t kBlockCells = 1U << 2 * Rank;
template <int Rank>
constexpr uint32_t kUnitCells = Rank < 3 ? 64 : kBlockCells<Rank>;
template <int Rank>
constexpr uint32_t kUnitBlocks = kUnitCells<Rank> / kBlockCells<Rank>;

// The IEEE format as wide as `UInt`.
template <class UInt>
struct Ieee {
  static constexpr uint32_t kMantissaBits = std::numeric_limits<FloatOf<UInt>>::digits - 1;
  static constexpr uint32_t kExponentBits = kBitsOf<UInt> - 1 - kMantissaBits;
  static constexpr UInt kExponents = (1U << kExponentBits) - 1;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr UInt kMagnitude = ~UInt{0} >> 1;
  static constexpr UInt kInfinity = kMagnitude >> kMantissaBits << kMantissaBits;

  // The least e with magnitude < 2^e, where subnormal numbers count as the largest of them.
  static H5WARP_INLINE int exponent_above(UInt magnitude) {
    return static_cast<int>(magnitude >> kMantissaBits) - kBias + 1;
  }

  // The bits of 2^exponent, which must not overflow. It may underflow, gradually.
  template <class Lanes = OneLane<UInt>>
  static H5WARP_INLINE constexpr auto power_of_two(typename Lanes::Signed exponent) {
    const typename Lanes::Signed zero{};
    const auto biased = exponent + kBias;
    const auto normal = bit_cast<typename Lanes::Bits>(greater(biased, zero + 1)) << kMantissaBits;
    return normal >>
           bit_cast<typename Lanes::Bits>(lesser(greater(1 - biased, zero), zero + (kMantissaBits + 1)));
  }
};

// A block's integers have two bits of headroom for the transform.
template <class UInt>
constexpr int kIntegerBits = kBitsOf<UInt> - 2;

// Reversible mode stores a block's number of planes in a field this wide.
template <class UInt>
constexpr uint32_t kPlaneCountBits = sizeof(UInt) == 4 ? 5 : 6;

// In place of a block's scale: its integers are the floats' own bits. No power of two looks like this.
template <class UInt>
constexpr UInt kReinterpreted = ~UInt{0};

// Calls body.operator()<UInt, Rank>() for a run-time element size (4 or 8) and rank.
template <class Body>
inline __attribute__((always_inline)) auto with_layout(uint32_t element_size, uint32_t rank, Body body) {
  const auto with_rank = [&]<class UInt>() H5WARP_LAMBDA {
    switch (rank) {
      case 1: return body.template operator()<UInt, 1>();
      case 2: return body.template operator()<UInt, 2>();
      case 3: return body.template operator()<UInt, 3>();
      default: return body.template operator()<UInt, 4>();
    }
  };
  return element_size == 4 ? with_rank.template operator()<uint32_t>()
                           : with_rank.template operator()<uint64_t>();
}

}  // namespace h5warp::zfp
