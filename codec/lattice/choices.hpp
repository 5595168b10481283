// The encoder's smaller choices. CPU and GPU make them here, so that they write the same bytes.
#pragma once

#include "codec/lattice/layout.hpp"
#include "codec/simd/lanes.hpp"

namespace h5warp::lattice {

// The least width at which a group's sum has a quotient below 32. It is within 0.01 bits of the best.
template <class Lanes>
H5WARP_INLINE typename Lanes::Bits rice_width(typename Lanes::Bits sum_over_32) {
  using Words = typename Lanes::Bits;
  constexpr uint32_t kExponentOfHalf = 126;  // A float's exponent, less this, is an integer's bit length.
  const Words exponent = bit_cast<Words>(Lanes::to_float(sum_over_32)) >> 23;
  return lesser(greater(exponent, Words{} + kExponentOfHalf) - kExponentOfHalf, Words{} + (kRawClass - 1));
}

H5WARP_INLINE StreamHeader make_stream_header(uint32_t count, Symbols kind, uint32_t least_class,
                                              uint32_t most_class, uint32_t unary_bits) {
  least_class = lesser(least_class, most_class);
  return {.count = count,
          .symbols = static_cast<uint32_t>(kind),
          .least_class = least_class,
          .class_bits = bit_length(most_class - least_class),
          .unary_words = divide_up(unary_bits, 32)};
}

// Runs are tried for a stream of under two bits a symbol, unless they would be too many to be the shorter.
H5WARP_INLINE bool is_sparse(uint32_t words, uint32_t count) { return 16 * words < count && words > 1; }
H5WARP_INLINE bool are_few_runs(uint32_t runs, uint32_t words) {
  return 3 * runs <= 32 * words && runs <= kTileCells;
}

// `is_signed` is 1 or 0.
template <class Words>
H5WARP_INLINE Words runs_for(Words symbol, uint32_t is_signed) {
  return (lesser(symbol, Words{} + 2 * kTileCells) + is_signed) >> is_signed;
}

// A value gets a mask if it repeats, or is all that is left. So many are tried.
constexpr uint32_t kMaskTries = 8;
H5WARP_INLINE bool is_worth_a_mask(uint32_t count, uint32_t listed) { return count >= 4 || count >= listed; }

struct GapCode {
  uint32_t gaps;
  uint32_t width;
};

// For `marks` cells, the last of which is the `span`-th. passes(longest) counts the gaps with no cell after
// them.
template <class Passes>
H5WARP_INLINE GapCode choose_gap_code(uint32_t marks, uint32_t span, Passes passes) {
  GapCode best{.gaps = span, .width = 1};  // A plain bitmap, which bounds the size.
  const uint32_t widest = lesser(bit_length(span / marks) + 2, PatchHeader::kMaxGapBits);
  for (uint32_t width = greater(widest, 5) - 3; width <= widest; ++width) {
    const uint32_t gaps = marks + passes(low_bits(~0U, width));
    if (gaps * width < best.gaps * best.width) best = {.gaps = gaps, .width = width};
  }
  return best;
}

}  // namespace h5warp::lattice
