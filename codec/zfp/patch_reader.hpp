// Reading the patches that open a flagged unit. Each gives a set of cells their exact values.
#pragma once

#include "codec/bit_reader.hpp"
#include "codec/zfp/cell_mask.hpp"
#include "codec/zfp/plan.hpp"

namespace h5warp::zfp {

constexpr uint32_t kPatchCountBits = 2;
constexpr uint32_t kMaxPatches = 1U << kPatchCountBits;
constexpr uint32_t kSourceBits = 3;

// Calls visit(word number, mask word, source, position of its first literal) for each word of each patch's
// mask. Returns where the patches end.
template <class UInt, int Rank, class Visit>
H5WARP_INLINE uint32_t walk_patches(WordReader in, uint32_t position, Visit visit) {
  const uint32_t count = low_bits(in.peek32(position), kPatchCountBits) + 1;
  position += kPatchCountBits;
  H5WARP_GPU_UNROLL(1)
  for (uint32_t patch = 0; patch < count; ++patch) {
    const uint32_t head = in.peek32(position);
    const uint32_t source = low_bits(head, kSourceBits);
    const bool everywhere = (head >> kSourceBits & 1) != 0;
    const uint32_t mask_at = position + kSourceBits + 1;
    position = mask_at + (everywhere ? 0 : kUnitCells<Rank>);
    H5WARP_UNROLL
    for (uint32_t word = 0; word < CellMask<Rank>::kWords; ++word) {
      const uint64_t mask = everywhere ? ~uint64_t{0} : in.peek64(mask_at + 64 * word);
      visit(word, mask, source, position);
      if (source == kList) position += count_ones(mask) * kBitsOf<UInt>;
    }
    if (source == kLiteral) position += kBitsOf<UInt>;
  }
  return position;
}

// What follows a unit's patches.
struct StoredBlocks {
  uint32_t position;
  uint32_t present;  // A bit for each block.
};

template <class UInt, int Rank>
H5WARP_INLINE StoredBlocks find_blocks(WordReader in, const Grid& grid, uint32_t unit, uint32_t begin,
                                       bool flagged) {
  const uint32_t existing = low_bits(~0U, lesser(grid.blocks - unit * kUnitBlocks<Rank>, kUnitBlocks<Rank>));
  if (!flagged) return {.position = begin, .present = existing};
  CellMask<Rank> covered{};
  const uint32_t position = walk_patches<UInt, Rank>(in, begin,
                                                     [&](uint32_t word, uint64_t mask, uint32_t, uint32_t)
                                                         H5WARP_LAMBDA { covered.words[word] |= mask; });
  return {.position = position, .present = existing & ~covered.full_blocks()};
}

template <class UInt, int Rank, class Cells>
H5WARP_INLINE void apply_patches(WordReader in, const Plan& plan, uint32_t begin, Cells cells) {
  walk_patches<UInt, Rank>(
      in, begin, [&](uint32_t word, uint64_t mask, uint32_t source, uint32_t literal) H5WARP_LAMBDA {
        if (source == kList) {
          for (; mask != 0; mask &= mask - 1, literal += kBitsOf<UInt>)
            cells[64 * word + lowest_one(mask)] = peek<UInt>(in, literal);
          return;
        }
        const UInt value =
            source == kLiteral ? peek<UInt>(in, literal) : static_cast<UInt>(plan.known_values[source]);
        H5WARP_UNROLL
        for (uint32_t cell = 0; cell < 64; ++cell) {
          if (mask >> cell & 1) cells[64 * word + cell] = value;
        }
      });
}

}  // namespace h5warp::zfp
