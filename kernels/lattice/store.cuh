// The way out: the sum along z, the mapping to values, and the patches.
#pragma once

#include "codec/lattice/mapping.hpp"
#include "kernels/lattice/integrate.cuh"
#include "kernels/lattice/patches.cuh"

namespace h5warp::kernels::tiles {

template <class Part>
using WordOf = std::conditional_t<sizeof(Part) == 8, uint64_t, uint32_t>;

// The cells that a thread stores at once, where the destination allows it.
template <class Part>
constexpr int kVectorCells = sizeof(Part) == 8 ? 2 : 4;

template <class Part>
__device__ __forceinline__ bool has_aligned_rows(const Placement& tile) {
  constexpr uint32_t kCells = kVectorCells<Part>;
  return tile.strides[0] == sizeof(Part) && (tile.extent[0] | tile.begin[0] | tile.end[0]) % kCells == 0 &&
         (tile.origin | tile.strides[1] | tile.strides[2]) % (kCells * sizeof(Part)) == 0;
}

template <class Part>
__device__ __forceinline__ Part in_byte_order(WordOf<Part> value, bool big_endian) {
  return sizeof(Part) > 1 && big_endian ? swap_bytes(value) >> 8 * (sizeof value - sizeof(Part)) : value;
}

template <class Part, int Count>
__device__ __forceinline__ void store_parts(std::byte* to, const Part (&parts)[Count]) {
  constexpr size_t kBytes = sizeof parts;
  using Stored = std::conditional_t<
      kBytes == 16, uint4,
      std::conditional_t<kBytes == 8, uint2, std::conditional_t<kBytes == 4, uint32_t, Part>>>;
  Stored stored;
  __builtin_memcpy(&stored, parts, kBytes);
  __stcs(reinterpret_cast<Stored*>(to), stored);
}

// A thread takes `Count` columns at a time. value_of(cell, sum) gives a cell's part.
template <class Part, int Count, class ValueOf>
__device__ __forceinline__ void store_columns(Cube& cube, const Geometry& shared_tile, uint32_t order,
                                              ValueOf value_of) {
  const Geometry tile = shared_tile;
  const uint32_t plane = tile.plane();
#pragma unroll 1
  for (uint32_t column = Count * threadIdx.x; column < plane; column += Count * kThreads) {
    const uint32_t y = tile.row_of(column);
    const uint32_t x = column - y * tile.extent[0];
    if (x < tile.begin[0] || x >= tile.end[0] || y < tile.begin[1] || y >= tile.end[1]) continue;
    std::byte* to = tile.address(x, y, 0);
    const auto store = [&](uint32_t cell, const Cube::Cells<Count>& sums, bool wanted) {
      Part parts[Count];
#pragma unroll
      for (int i = 0; i < Count; ++i) parts[i] = value_of(cell, i, sums.at[i]);
      if (wanted) store_parts(to, parts);
    };
    const Cube::Cells<Count> first = cube.cells<Count>(column);
    store(column, first, tile.begin[2] == 0);
    LineSums<Count> sums(first, order);
#pragma unroll 1
    for (uint32_t z = 1, cell = column + plane; z < tile.end[2]; ++z, cell += plane) {
      to += tile.strides[2];
      store(cell, sums.next(Cube::Cells<Count>(cube.cells<Count>(cell))), z >= tile.begin[2]);
    }
  }
}

// The last layer is yet to be summed along z. Every absent cell gets the first patch's first value.
template <class Part>
__device__ __forceinline__ void store_values(const lattice::Plan& plan, TileHeader header, WordOf<Part> base,
                                             const Geometry& tile, Cube* cubes, const Patches& patches) {
  using Word = WordOf<Part>;
  const bool wide = sizeof(Word) == 8 && header.wide;
  const bool big_endian = plan.number.big_endian;
  const uint32_t order = order_along(header.layer_orders(wide), 2);
  const Mapper<OneLane<Word>> mapper(plan, sizeof(Part), header.shift);
  with_mapping(mapper, header.kind(), sizeof(Part) > 1 && plan.number.floating, [&](auto map) {
    const auto narrow_code = [&](uint32_t sum) {
      return base + static_cast<Word>(static_cast<int32_t>(sum));
    };
    if (tile.aligned && !wide && !big_endian && header.patches == 0) {
      return store_columns<Part, kVectorCells<Part>>(cubes[0], tile, order, [&](uint32_t, int, uint32_t sum) {
        return static_cast<Part>(map(narrow_code(sum)));
      });
    }
    const bool patched = header.patches != 0;
    const Word masked = patched ? packed_number<Word>(patches.headers[0] + 4, 0, sizeof(Part)) : 0;
    const auto value_of = [&](uint32_t first, int i, uint32_t sum) {
      Word code = narrow_code(sum);
      if constexpr (sizeof(Word) == 8) {
        if (wide) code = join_layers<Word>(cubes[0].cells<1>(first + i).at[0], sum, base);
      }
      const Word value = map(code);
      return in_byte_order<Part>(
          patched && (patches.absent[first / 32] >> first % 32 >> i & 1) ? masked : value, big_endian);
    };
    tile.aligned ? store_columns<Part, kVectorCells<Part>>(cubes[wide], tile, order, value_of)
                 : store_columns<Part, 1>(cubes[wide], tile, order, value_of);
  });
}

// Writes a patch over what has been stored. Has a barrier. Returns false if a list has the wrong length.
template <class Part>
__device__ __forceinline__ bool store_patch(const lattice::Plan& plan, const std::byte* patch,
                                            const uint32_t* set, const Geometry& tile, WarpSums& sums) {
  const uint32_t last_value = bit_cast<PatchHeader>(load_word(patch, 0)).last_value;
  uint32_t cells = set[threadIdx.x] & first_cells(tile.cells(), threadIdx.x);
  uint32_t number = sums.scan(count_ones(cells));
  if (last_value != 0 && sums.total() != last_value + 1) return false;
  for (; cells != 0; cells &= cells - 1, ++number) {
    const uint32_t cell = kThreadCells * threadIdx.x + lowest_one(cells);
    const uint32_t row = tile.row_of(cell);
    const uint32_t z = row / tile.extent[1];
    const uint32_t y = row - z * tile.extent[1];
    const uint32_t x = cell - row * tile.extent[0];
    if (!tile.is_in_box(x, y, z)) continue;
    const auto value = packed_number<WordOf<Part>>(patch + 4, lesser(number, last_value), sizeof(Part));
    *reinterpret_cast<Part*>(tile.address(x, y, z)) = in_byte_order<Part>(value, plan.number.big_endian);
  }
  return true;
}

}  // namespace h5warp::kernels::tiles
