// A unit's bit planes, laid out so that transposing bit matrices turns them into coefficients.
#pragma once

#include "codec/zfp/layout.hpp"

namespace h5warp::zfp {

// For a block of 4 coefficients, a to d, that begins a matrix:
//
//   row k, a plane     ... dk ck bk ak    transposed    row 0    a31 ... a1 a0
//   row k + 1          ...                    <->       row 1    b31 ... b1 b0
//
// One block's share of one lane's planes. With W bits in a UInt, row W * (i / W) + k holds bit k of the
// unit's coefficient i, in its bit i % W. Rows start as zeros.
template <class UInt, int Rank, int Stride>
struct BlockPlanes {
  static constexpr uint32_t kWidth = kBitsOf<UInt>;
  static constexpr uint32_t kCells = kBlockCells<Rank>;

  // What `get` and `set` move at once: a whole plane, or a quarter of one in 4-D.
  using Piece = std::conditional_t<(kCells < 64), uint32_t, uint64_t>;

  Column<UInt, Stride> rows;
  uint32_t shift;

  H5WARP_INLINE BlockPlanes(UInt* column, uint32_t block)
      : rows{column + first_row(block) * Stride}, shift(first_bit(block)) {}

  static H5WARP_INLINE size_t first_row(uint32_t block) { return size_t{block * kCells / kWidth} * kWidth; }
  static H5WARP_INLINE uint32_t first_bit(uint32_t block) { return block * kCells % kWidth; }

  // `first` is a multiple of 64.
  [[nodiscard]] H5WARP_INLINE Piece get(uint32_t plane, uint32_t first) const {
    if constexpr (kCells < 64) {
      return low_bits(static_cast<Piece>(rows[plane] >> shift), kCells);
    } else if constexpr (kWidth == 32) {
      return rows[first + plane] | uint64_t{rows[first + 32 + plane]} << 32;
    } else {
      return rows[first + plane];
    }
  }

  H5WARP_INLINE void set(uint32_t plane, uint32_t first, Piece bits) const {
    if constexpr (kCells < 64) {
      // Through the bytes that hold it, which in 2-D it has to itself.
      using Holder [[gnu::may_alias]] = std::conditional_t<kCells == 16, std::uint16_t, uint8_t>;
      Holder& holder = *reinterpret_cast<Holder*>(reinterpret_cast<std::byte*>(&rows[plane]) + shift / 8);
      holder = kCells == 16 ? bits : holder | bits << shift % 8;
    } else {
      rows[first + plane] = static_cast<UInt>(bits);
      if constexpr (kWidth == 32) rows[first + 32 + plane] = bits >> 32;
    }
  }

  // Adds ones from any coefficient on. None lies beyond the block.
  H5WARP_INLINE void add(uint32_t plane, uint32_t first, uint32_t bits) const {
    const uint32_t row = first / kWidth * kWidth + plane;
    rows[row] |= UInt{bits} << first % kWidth;
    if (const UInt rest = UInt{bits} >> 1 >> (kWidth - 1 - first % kWidth); rest != 0)
      rows[row + kWidth] |= rest;
  }
};

}  // namespace h5warp::zfp
