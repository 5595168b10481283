// How long a block will be, and what a budget leaves of it, from its coefficients alone.
#pragma once

#include "codec/zfp/block_header.hpp"

namespace h5warp::zfp {

// The bits of the top `planes`. A coefficient takes a bit in each plane from the first in which it or a later
// one has a one, and a group bit if that one is its own. A plane that stops short of the last takes one more.
template <class UInt, int Rank, class Cells>
H5WARP_INLINE uint32_t plane_bits(Cells coefficients, uint32_t planes) {
  if (planes == 0) return 0;
  const uint32_t lowest = kBitsOf<UInt> - planes;
  UInt later = coefficients[kBlockCells<Rank> - 1] >> lowest;
  uint32_t bits = planes;  // The last has no bit for its first one, which is implied.
  H5WARP_GPU_UNROLL(21)
  for (uint32_t i = 2; i <= kBlockCells<Rank>; ++i) {
    const UInt own = coefficients[kBlockCells<Rank> - i] >> lowest;
    bits += own > (later & ~own);  // Its highest one is not below those of the later ones.
    later |= own;
    bits += bit_length(later);
  }
  return bits;
}

template <class UInt, int Rank, class Cells>
H5WARP_INLINE uint32_t block_bits(Cells coefficients, const BlockHeader& header, const Coding& coding) {
  const uint32_t uncut = header.length + plane_bits<UInt, Rank>(coefficients, header.planes);
  return greater(lesser(uncut, coding.max_bits), coding.min_bits);
}

// Leaves what a decoder reads of the plane that has `bit`, within a budget, and nothing of the lower ones.
template <class UInt, int Rank, class Cells>
H5WARP_INLINE void cut_plane(Cells coefficients, UInt bit, uint32_t budget) {
  constexpr uint32_t kCells = kBlockCells<Rank>;
  const UInt above = 0 - 2 * bit;  // The higher planes.
  uint32_t significant = 0;
  uint32_t end = 0;
  H5WARP_GPU_UNROLL(1)
  for (uint32_t i = 0; i < kCells; ++i) {
    if (coefficients[i] & above) significant = i + 1;
    if (coefficients[i] & bit) end = i + 1;
  }
  const auto spend = [&]() H5WARP_LAMBDA {
    const bool affords = budget != 0;
    budget -= affords;
    return affords;
  };
  bool searching = false;
  H5WARP_GPU_UNROLL(1)
  for (uint32_t i = 0; i < kCells; ++i) {
    bool one = (coefficients[i] & bit) != 0;
    if (i < significant) {
      one &= spend();
    } else {
      searching = searching || (i < end && spend());
      // A budget that ends in the search for a one puts the one there.
      one = searching && (i + 1 == kCells || !spend() || one);
      searching &= !one;
    }
    coefficients[i] = (coefficients[i] & above) | (one ? bit : 0);
  }
}

// Changes the coefficients to what a decoder will have, if the block is cut short.
template <class UInt, int Rank, class Cells>
H5WARP_INLINE void cut_block(Cells coefficients, const BlockHeader& header, const Coding& coding) {
  const uint32_t budget = coding.max_bits - header.length;
  uint32_t whole_planes = 0;
  uint32_t left = budget;
  H5WARP_GPU_UNROLL(1)
  for (uint32_t too_many = header.planes + 1; whole_planes + 1 < too_many;) {
    const uint32_t planes = (whole_planes + too_many) / 2;
    const uint32_t bits = plane_bits<UInt, Rank>(coefficients, planes);
    if (bits > budget) {
      too_many = planes;
      continue;
    }
    whole_planes = planes;
    left = budget - bits;
  }
  if (whole_planes < header.planes)
    cut_plane<UInt, Rank>(coefficients, UInt{1} << (kBitsOf<UInt> - 1 - whole_planes), left);
}

}  // namespace h5warp::zfp
