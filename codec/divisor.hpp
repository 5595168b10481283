#pragma once

#include "codec/portable.hpp"

namespace h5warp {

// Divides numbers below 2^31 by one multiplication, with a reciprocal that is rounded up (Granlund and
// Montgomery).
struct Divisor {
  uint32_t value;
  uint32_t multiplier;
  uint32_t shift;

  static Divisor of(uint32_t value) {
    const uint32_t shift = 31 + std::bit_width(value - 1);
    return {.value = value,
            .multiplier = static_cast<uint32_t>((uint64_t{1} << shift) / value + 1),
            .shift = shift};
  }

  [[nodiscard]] H5WARP_INLINE uint32_t quotient(uint32_t n) const {
    return uint64_t{n} * multiplier >> shift;
  }
};

}  // namespace h5warp
