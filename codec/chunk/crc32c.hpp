// CRC-32C: the arithmetic that CPU and GPU share. A state is the register, before the final inversion.
#pragma once

#include "codec/portable.hpp"

namespace h5warp::crc32c {

// Polynomials are reflected: bit 31 is the constant term.
constexpr uint32_t kPolynomial = 0x82f63b78;
constexpr uint32_t kOne = 0x80000000;

H5WARP_INLINE constexpr uint32_t times_x(uint32_t state) {
  return state >> 1 ^ (state & 1 ? kPolynomial : 0);
}

// The state after `bits` more zero bits.
H5WARP_INLINE constexpr uint32_t advance(uint32_t state, uint32_t bits) {
  for (uint32_t bit = 0; bit < bits; ++bit) state = times_x(state);
  return state;
}

H5WARP_INLINE constexpr uint32_t multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (int bit = 31; bit >= 0; --bit) {
    if (a >> bit & 1) product ^= b;
    b = times_x(b);
  }
  return product;
}

}  // namespace h5warp::crc32c
