// How a tile is laid out, in words. docs/format.md is its specification.
#pragma once

#include "codec/portable.hpp"

namespace h5warp::lattice {

constexpr uint32_t kTileCells = 4096;

// How a cell's integer code becomes its value.
enum class Mapping : uint8_t {
  scaled,     // A multiple of the dataset's step, or of a power of two.
  ordered,    // A float's bits, in the order of its values.
  magnitude,  // A float's bits, with the sign moved to the bottom.
  lattice,    // Any point of the dataset's lattice, where `scaled` reaches only the evenly spaced ones.
};

// A layer is 32 bits of every code. Two bits for each axis give its order: how often it was differenced along
// that axis. Order 1 along all three is Lorenzo prediction.
constexpr uint32_t kOrderBits = 6;
H5WARP_INLINE uint32_t order_along(uint32_t orders, int axis) { return orders >> 2 * axis & 3; }

constexpr uint32_t kMaxPatches = 4;

struct TileHeader {
  uint32_t mapping : 2;
  uint32_t shift : 12;
  uint32_t patches : 3;
  uint32_t wide : 1;  // Whether there is a second layer, of the codes' high words.
  uint32_t orders : 2 * kOrderBits;
  uint32_t reserved : 2;

  [[nodiscard]] H5WARP_INLINE Mapping kind() const { return static_cast<Mapping>(mapping); }
  [[nodiscard]] H5WARP_INLINE uint32_t layer_orders(uint32_t layer) const {
    return low_bits(uint32_t{orders} >> kOrderBits * layer, kOrderBits);
  }
};

H5WARP_INLINE constexpr uint32_t base_words(uint32_t size) { return size == 8 ? 2 : 1; }

// A patch sets some cells aside and gives them one value, or one each. Its values follow, then its gaps.
struct PatchHeader {
  uint32_t last_gap : 12;
  uint32_t last_value : 12;
  uint32_t gap_bits : 4;
  uint32_t differences : 3;  // A bit for each axis.
  uint32_t reserved : 1;

  static constexpr uint32_t kMaxGapBits = 12;

  [[nodiscard]] H5WARP_INLINE uint32_t value_words(uint32_t size) const {
    return divide_up((last_value + 1U) * size, 4);
  }
  [[nodiscard]] H5WARP_INLINE uint32_t words(uint32_t size) const {
    return 1 + value_words(size) + divide_up((last_gap + 1U) * gap_bits, 32);
  }
  [[nodiscard]] H5WARP_INLINE bool is_valid() const {
    return gap_bits >= 1 && gap_bits <= kMaxGapBits && reserved == 0;
  }
};

// From packed numbers of that size, in memory that load_word can read.
template <class Word>
H5WARP_INLINE Word packed_number(const std::byte* numbers, uint32_t index, uint32_t size) {
  const uint32_t byte = index * size;
  if constexpr (sizeof(Word) == 8)
    return load_word(numbers, byte / 4) | uint64_t{load_word(numbers, byte / 4 + 1)} << 32;
  return load_word(numbers, byte / 4) >> byte % 4 * 8;
}

// What a stream's symbols are.
enum class Symbols : uint8_t {
  zigzag,  // Residuals 0, -1, 1, -2, ... as 0, 1, 2, 3, ...
  plain,   // Residuals as they are.
  runs,    // One for each unit of a sparse layer's residuals: its sign, and its distance from the last.
};

// Symbols are Rice-coded in groups. A group's class is 0 for zeros, kRawClass for words as they are, and
// otherwise 1 more than the width of its remainders.
constexpr uint32_t kGroupSymbols = 16;
constexpr uint32_t kMaxGroups = kTileCells / kGroupSymbols;
constexpr uint32_t kRawClass = 31;
constexpr uint32_t kMaxClassBits = 5;

// Both take a vector too.
template <class Words>
H5WARP_INLINE constexpr auto has_quotients(Words group_class) {
  return group_class - 1 < kRawClass - 1;
}
template <class Words>
H5WARP_INLINE constexpr Words remainder_bits(Words group_class) {
  return group_class == kRawClass ? Words{} + 32 : greater(group_class, Words{} + 1) - 1;
}

// The largest class of which so many remainders fit a word.
H5WARP_INLINE constexpr uint32_t widest_class_for(uint32_t per_word) { return 32 / per_word + 1; }

// A group's quotients add up to less than 32, so they need no escapes and fit two registers.
constexpr uint32_t kMaxUnaryBits = kGroupSymbols + 31;
constexpr uint32_t kMaxUnaryWords = kMaxGroups * kMaxUnaryBits / 32;

// Its classes follow, then its quotients in unary, then its remainders.
struct StreamHeader {
  uint32_t count : 13;
  uint32_t symbols : 2;
  uint32_t least_class : 5;
  uint32_t class_bits : 3;
  uint32_t unary_words : 9;

  [[nodiscard]] H5WARP_INLINE Symbols kind() const { return static_cast<Symbols>(symbols); }
  [[nodiscard]] H5WARP_INLINE uint32_t groups() const { return (count + kGroupSymbols - 1) / kGroupSymbols; }
  [[nodiscard]] H5WARP_INLINE uint32_t unary_at() const { return 1 + (groups() * class_bits + 31) / 32; }
  [[nodiscard]] H5WARP_INLINE uint32_t remainders_at() const { return unary_at() + unary_words; }
  // `widths` is the sum of remainder_bits over the groups.
  [[nodiscard]] H5WARP_INLINE uint32_t words(uint32_t widths) const {
    return remainders_at() + (widths + 1) / 2;
  }

  // `present` counts the cells that no patch covers.
  [[nodiscard]] H5WARP_INLINE bool is_valid(uint32_t present, uint32_t words_left) const {
    return (kind() == Symbols::runs ? count <= kTileCells : kind() < Symbols::runs && count == present) &&
           class_bits <= kMaxClassBits && unary_words <= kMaxUnaryWords && remainders_at() <= words_left;
  }
};

// The group that takes most is one of 29-bit remainders with all the quotients that it may have.
constexpr uint32_t kMaxStreamWords = 1 + kMaxGroups * kMaxClassBits / 32 + kTileCells;
static_assert(kGroupSymbols * (kRawClass - 2) + kMaxUnaryBits <= 32 * kGroupSymbols);

// A bound on what the encoder writes: each cell is in the layers or in a list, and each mask a bit at most.
constexpr uint32_t most_tile_words(uint32_t cells, uint32_t size) {
  constexpr uint32_t kHeadersAndPadding = 256;
  return cells * (size == 8 ? 2 : 1) + cells * kMaxPatches / 32 + kHeadersAndPadding;
}

template <class Words>
H5WARP_INLINE Words to_zigzag(Words residual) {
  return residual << 1 ^ (0 - (residual >> 31));
}

template <class Words>
H5WARP_INLINE Words from_zigzag(Words symbol) {
  return symbol >> 1 ^ (0 - (symbol & 1));
}

H5WARP_INLINE uint32_t run_residual(uint32_t run) { return 1 - 2 * (run & 1); }

// A wide tile's code, from its layers' cells in 64-bit lanes. Each layer has a word of the base.
template <class Bits>
H5WARP_INLINE Bits join_layers(Bits low, Bits high, uint64_t base) {
  return (high + (base >> 32)) << 32 | ((low + base) & 0xffffffff);
}

// Whether the index's positions, in bits, can be a tile's.
H5WARP_INLINE bool is_tile_span(uint32_t begin, uint32_t end, bool flagged) {
  return (begin | end) % 32 == 0 && !flagged;
}

}  // namespace h5warp::lattice
