// Moving units between a region of memory, arrays of their cells, and vector lanes.
#pragma once

#include "codec/simd/bit_transpose.hpp"
#include "codec/simd/target.hpp"
#include "codec/zfp/unit_cells.hpp"

namespace h5warp::zfp::H5WARP_ISA {

// As many units as a vector has lanes, in the two layouts that the work on them needs.
template <class UInt, int Rank>
struct Bundle {
  using Lanes = target::Lanes<UInt>;
  using Vector = typename Lanes::Bits;
  static constexpr uint32_t kLanes = Lanes::kCount;
  static constexpr uint32_t kCells = kUnitCells<Rank>;

  using ByUnit = UInt[kLanes][kCells];
  using ByCell = Vector[kCells];

  static H5WARP_INLINE UInt* column(ByCell& cells, uint32_t lane) {
    return reinterpret_cast<UInt*>(cells) + lane;
  }

  static void to_units(const ByCell& cells, ByUnit& units) {
    for (uint32_t first = 0; first < kCells; first += kLanes) {
      Vector square[kLanes];
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kLanes; ++i) square[i] = cells[first + i];
      Lanes::transpose(square);
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kLanes; ++i) __builtin_memcpy(&units[i][first], &square[i], sizeof(Vector));
    }
  }

  static void to_cells(const ByUnit& units, ByCell& cells) {
    for (uint32_t first = 0; first < kCells; first += kLanes) {
      Vector square[kLanes];
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kLanes; ++i) __builtin_memcpy(&square[i], &units[i][first], sizeof(Vector));
      Lanes::transpose(square);
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kLanes; ++i) cells[first + i] = square[i];
    }
  }

  static void transpose_planes(ByCell& cells) { transpose_bits<Lanes, kCells>(&cells[0]); }

  static void restore_values(ByCell& coefficients, const Vector* scales, const Coding& coding) {
    if (coding.reversible) {
      coefficients_to_values<Lanes, Rank, true>(&coefficients[0], scales, coding.floating);
    } else {
      coefficients_to_values<Lanes, Rank, false>(&coefficients[0], scales, coding.floating);
    }
  }
};

template <class UInt, int Rank>
void swap_unit_bytes(UInt* cells) {
  for (uint32_t cell = 0; cell < kUnitCells<Rank>; ++cell) cells[cell] = swap_bytes(cells[cell]);
}

template <class UInt, int Rank>
H5WARP_INLINE bool are_side_by_side(const Region& region, const Placement& first, uint32_t units) {
  return region.strides[0] == sizeof(UInt) && first.whole_blocks >= units * kUnitBlocks<Rank>;
}

// Calls copy(cell, address, bytes as a constant) for units that are side by side. It finishes a row before
// the next, since an array's strides are often powers of two, at which a block's rows evict each other from
// the cache.
template <class UInt, int Rank, uint32_t Units, class Copy>
H5WARP_INLINE void copy_rows(const Region region, const Placement first, Copy copy) {
  constexpr uint32_t kRows = kBlockCells<Rank> / 4;
  constexpr std::integral_constant<size_t, 4 * sizeof(UInt)> kRowBytes;
  H5WARP_UNROLL
  for (uint32_t row = 0; row < kRows; ++row) {
    const int64_t start = first.offset + row_offset<Rank>(region, row);
    for (uint32_t block = 0; block < Units * kUnitBlocks<Rank>; ++block)
      copy(4 * (block * kRows + row), region.data + start + block * kRowBytes, kRowBytes);
    if constexpr (Units > 1 && Rank > 2) target::prefetch_after(region.data + start, Units * kRowBytes);
  }
}

// The same for the unit's cells that are in the region. `first` places its first block.
template <class UInt, int Rank, class Copy>
H5WARP_INLINE void copy_unit(const Grid& grid, const Region region, uint32_t unit, const Placement first,
                             Copy copy) {
  constexpr uint32_t kBlocks = kUnitBlocks<Rank>;
  constexpr uint32_t kRows = kBlockCells<Rank> / 4;
  constexpr std::integral_constant<size_t, 4 * sizeof(UInt)> kRowBytes;
  const bool dense = region.strides[0] == sizeof(UInt);

  if (are_side_by_side<UInt, Rank>(region, first, 1)) return copy_rows<UInt, Rank, 1>(region, first, copy);
  for (uint32_t block = 0; block < kBlocks; ++block) {
    const Placement placement = block == 0 ? first : place_block<Rank>(grid, region, unit * kBlocks + block);
    for (uint32_t row = 0; row < kRows && placement.inside != 0; ++row) {
      if (!placement.has_row<Rank>(row)) continue;
      const uint32_t cell = 4 * (block * kRows + row);
      const int64_t offset = placement.offset + row_offset<Rank>(region, row);
      if (dense && placement.inside_along(0) == 15) {
        copy(cell, region.data + offset, kRowBytes);
        continue;
      }
      for (uint32_t x = 0; x < 4; ++x) {
        if (!(placement.inside >> x & 1)) continue;
        copy(cell + x, region.data + (offset + x * region.strides[0]),
             std::integral_constant<size_t, sizeof(UInt)>{});
      }
    }
  }
}

template <class UInt>
struct CopyToCells {
  UInt* cells;
  H5WARP_INLINE void operator()(uint32_t cell, const std::byte* address, auto bytes) const {
    __builtin_memcpy(cells + cell, address, bytes);
  }
};

template <class UInt>
struct CopyFromCells {
  const UInt* cells;
  H5WARP_INLINE void operator()(uint32_t cell, std::byte* address, auto bytes) const {
    __builtin_memcpy(address, cells + cell, bytes);
  }
};

// Blocks past the chunk's last are zeros.
template <class UInt, int Rank>
void load_unit(const Plan& plan, const Region& source, uint32_t unit, UInt* cells) {
  const Placement first = place_block<Rank>(plan.grid, source, unit * kUnitBlocks<Rank>);
  const bool whole = first.whole_blocks >= kUnitBlocks<Rank>;
  if (!whole) __builtin_memset(cells, 0, kUnitCells<Rank> * sizeof(UInt));
  copy_unit<UInt, Rank>(plan.grid, source, unit, first, CopyToCells<UInt>{cells});
  for (uint32_t block = 0; block < kUnitBlocks<Rank> && !whole; ++block) {
    pad_block<Rank>(cells, block, place_block<Rank>(plan.grid, source, unit * kUnitBlocks<Rank> + block));
  }
  if (plan.big_endian) swap_unit_bytes<UInt, Rank>(cells);
}

// Returns false, having done nothing, unless a whole bundle's units are side by side.
template <class UInt, int Rank>
bool load_bundle(const Plan& plan, const Region& source, uint32_t first_unit, UInt* cells) {
  constexpr uint32_t kLanes = Bundle<UInt, Rank>::kLanes;
  const Placement first = place_block<Rank>(plan.grid, source, first_unit * kUnitBlocks<Rank>);
  if (plan.big_endian || !are_side_by_side<UInt, Rank>(source, first, kLanes)) return false;
  copy_rows<UInt, Rank, kLanes>(source, first, CopyToCells<UInt>{cells});
  return true;
}

template <class UInt, int Rank>
bool store_bundle(const Plan& plan, const Region& region, const Placement& first, const UInt* cells) {
  constexpr uint32_t kLanes = Bundle<UInt, Rank>::kLanes;
  if (plan.big_endian || !are_side_by_side<UInt, Rank>(region, first, kLanes)) return false;
  copy_rows<UInt, Rank, kLanes>(region, first, CopyFromCells<UInt>{cells});
  return true;
}

template <class UInt, int Rank>
void store_unit(const Plan& plan, const Region& region, uint32_t unit, const Placement& first, UInt* cells) {
  if (plan.big_endian) swap_unit_bytes<UInt, Rank>(cells);
  copy_unit<UInt, Rank>(plan.grid, region, unit, first, CopyFromCells<UInt>{cells});
}

}  // namespace h5warp::zfp::H5WARP_ISA
