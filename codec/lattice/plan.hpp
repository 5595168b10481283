// All that the lattice codec needs to know about a dataset, worked out once from its spec.
#pragma once

#include "codec/lattice/layout.hpp"
#include "codec/lattice/tiling.hpp"

namespace h5warp::lattice {

// A part of an element. The codec holds one in a word of 32 bits, or of 64 if it has that many.
//
// Arithmetic on 16-bit floats is done in float32, on their bits moved up by `pad`. That scales all of
// them by one power of two, which changes no rounding.
struct Number {
  uint32_t size;
  bool floating;
  bool is_signed;
  bool big_endian;
  uint32_t sign_at;
  uint32_t pad;
  uint32_t most_unit_shift;  // The largest shift of a tile whose mapping is `scaled`.
  uint64_t least_normal;
  uint64_t infinity;
};

// The values that an absolute bound rounds floats to. Their magnitudes have three stretches: multiples of the
// step, while the type holds them all exactly; multiples of the power of two just below the step; and every
// value, once the type's own spacing has reached that power. A code counts the points from zero.
struct Lattice {
  uint64_t step;  // These five are floats as wide as the word. For an integer type `step` is an integer.
  uint64_t tolerance;
  std::array<uint64_t, 2> inverse_step;  // As two factors, since the step may be subnormal.
  uint64_t rounder;                      // Adding it rounds to a multiple of the power.
  uint64_t rounder_code;                 // What the code of such a sum would be, less its bits.
  uint64_t coarse_bits;                  // Where the second stretch begins.
  uint64_t coarse_code;
  uint64_t exact_bits;  // And the third.
  uint64_t exact_code;
  Divisor short_step;  // For integers of 8 and 16 bits.
};

// The fill values that are customary. A huge one stands as a float32 would hold it, and as it is typed.
inline constexpr std::array<double, 4> kHugeFills{double{1e20F}, 1e20, double{9.96921e36F}, 9.96921e36};
inline constexpr std::array<double, 4> kPlausibleFills{999, -999, 9999, -9999};

struct KeptValue {
  enum class Origin : uint8_t {
    declared,   // By the dataset or its settings, so no other value may turn into it.
    huge,       // Customary, and hardly ever a measurement.
    plausible,  // Customary, but may well be one.
  };
  uint64_t bits;
  Origin origin;
};

struct Plan {
  Tiling tiling;
  Number number;
  Mode mode;
  Lattice lattice;        // With an absolute bound.
  uint32_t dropped_bits;  // With kept mantissa bits.
  uint32_t kept_count;
  std::array<KeptValue, 11> kept;
};

Plan make_plan(const ChunkSpec& spec);

H5WARP_INLINE bool is_valid(TileHeader header, const Plan& plan) {
  const Number& number = plan.number;
  const bool has_lattice = plan.mode == Mode::tolerance;
  bool mapped = number.floating && header.shift < number.sign_at;
  if (header.kind() == Mapping::scaled)
    mapped = header.shift <= number.most_unit_shift && (header.shift != 0 || has_lattice);
  if (header.kind() == Mapping::lattice) mapped = number.floating && has_lattice && header.shift == 0;
  constexpr uint32_t kLowBitOfEachOrder = 0x555;
  const uint32_t orders = header.orders;
  const bool has_order_three = (orders & orders >> 1 & kLowBitOfEachOrder) != 0;
  const bool layered = header.wide ? number.size == 8 : header.layer_orders(1) == 0;
  return mapped && layered && !has_order_three && header.patches <= kMaxPatches && header.reserved == 0;
}

}  // namespace h5warp::lattice
