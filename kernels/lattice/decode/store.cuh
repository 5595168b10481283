// The way out: the sum along z, the mapping to values, and the patches.
//
// Neighbouring threads take neighbouring columns of the first plane, so a warp's stores are coalesced. Each
// goes through the planes with its sums in registers, and adds a fixed distance to its address. Absent cells
// get the first patch's value at once; other patches are written over the result afterwards.
#pragma once

#include "codec/lattice/mapping.hpp"
#include "kernels/lattice/decode/integrate.cuh"
#include "kernels/lattice/decode/patches.cuh"

namespace h5warp::kernels::tiles {

template <class Part, int Count>
__device__ __forceinline__ void store_parts(std::byte* to, const Part (&parts)[Count]) {
  constexpr size_t kBytes = sizeof parts;
  using Stored = std::conditional_t<
      kBytes == 16, uint4,
      std::conditional_t<kBytes == 8, uint2, std::conditional_t<kBytes == 4, uint32_t, Part>>>;
  Stored stored;
  __builtin_memcpy(&stored, parts, kBytes);
  // Other tiles may fill the rest of a sector that is not aligned, so that should stay in the cache.
  if constexpr (Count < kVectorCells<Part>) {
    *reinterpret_cast<Stored*>(to) = stored;
  } else {
    __stcs(reinterpret_cast<Stored*>(to), stored);
  }
}

// For a tile that has a walk. A thread takes `Count` columns at a time, and value_of(first cell, i, sum)
// gives a cell's part.
template <class Part, int Count, class Order, class ValueOf>
__device__ __forceinline__ void store_whole(Cube& cube, const Job& job, Order order, ValueOf value_of) {
  const Geometry& tile = job.tile;
  const Walk walk = job.walk;
  const uint32_t start = cube.first().byte;
  const uint32_t end = (cube.first() + tile.cell_count).byte;
  const uint32_t columns = lesser(walk.cells, tile.cell_count);
#pragma unroll 1
  for (uint32_t column = Count * threadIdx.x; column < columns; column += Count * kThreads) {
    const uint32_t y = tile.row_of(column);
    const int64_t x_stride = Count == 1 ? tile.strides[0] : sizeof(Part);
    uintptr_t to = tile.origin + y * tile.strides[1] + (column - y * tile.extent[0]) * x_stride;
    CellAddress at = cube.first() + column;
    Cells<Count> sums = at.cells<Count>();
    LineSums line(sums, order);
#pragma unroll 1
    for (;; to += walk.bytes) {
      Part parts[Count];
#pragma unroll
      for (int i = 0; i < Count; ++i) parts[i] = value_of((at.byte - start) / 4, i, sums.at[i]);
      store_parts(bit_cast<std::byte*>(to), parts);
      at = at + walk.cells;
      if (at.byte >= end) break;
      sums = line.next(at.cells<Count>());
    }
  }
}

// The same for any tile.
template <class Part, int Count, class ValueOf>
__device__ __forceinline__ void store_box(Cube& cube, const Geometry& shared_tile, uint32_t order,
                                          ValueOf value_of) {
  const Geometry tile = shared_tile;
  const uint32_t plane = tile.plane();
  const uint32_t begin = tile.begin[2] * plane;
  const uint32_t end = tile.end[2] * plane;
#pragma unroll 1
  for (uint32_t column = Count * threadIdx.x; column < plane; column += Count * kThreads) {
    const uint32_t y = tile.row_of(column);
    const uint32_t x = column - y * tile.extent[0];
    if (!tile.is_in_box(x, y, tile.begin[2])) continue;
    std::byte* to = tile.address(x, y, tile.begin[2]);
    uint32_t cell = column;
    Cells<Count> sums = (cube.first() + cell).cells<Count>();
    LineSums line(sums, order);
#pragma unroll 1
    while (cell < begin) sums = line.next((cube.first() + (cell += plane)).cells<Count>());
#pragma unroll 1
    for (;; to += tile.strides[2]) {
      Part parts[Count];
#pragma unroll
      for (int i = 0; i < Count; ++i) parts[i] = value_of(cell, i, sums.at[i]);
      store_parts(to, parts);
      cell += plane;
      if (cell >= end) break;
      sums = line.next((cube.first() + cell).cells<Count>());
    }
  }
}

template <class Word>
__device__ __forceinline__ Word narrow_code(Word base, uint32_t sum) {
  return base + static_cast<Word>(static_cast<int32_t>(sum));
}

// Every absent cell gets the first patch's first value.
template <class Part, class Map>
__device__ __forceinline__ void store_any(const lattice::Plan& plan, const Job& job, const Stream& stream,
                                          Cube* cubes, const Patches& patches, Map map) {
  using Word = WordOf<Part>;
  const auto base = static_cast<Word>(job.base);
  const bool wide = sizeof(Word) == 8 && job.wide;
  const bool big_endian = plan.number.big_endian;
  const bool patched = job.patch_count != 0;
  const Word masked = patched ? packed_number<Word>(job.patches[0] + 4, 0, sizeof(Part)) : 0;
  const auto value_of = [&](uint32_t first, int i, uint32_t sum) {
    const Word code = wide ? join_layers<uint64_t>((cubes[0].first() + first + i).cells<1>().at[0], sum, base)
                           : narrow_code(base, sum);
    const uint32_t absent = patched ? patches.absent[first / 32] : 0;
    return in_byte_order<Part>(absent >> first % 32 >> i & 1 ? masked : map(code), big_endian);
  };
  job.tile.aligned ? store_box<Part, kVectorCells<Part>>(cubes[wide], job.tile, stream.orders[2], value_of)
                   : store_box<Part, 1>(cubes[wide], job.tile, stream.orders[2], value_of);
}

// The last layer is yet to be summed along z.
template <class Part>
__device__ __forceinline__ void store_values(const lattice::Plan& plan, const Job& job, const Stream& stream,
                                             Cube* cubes, const Patches& patches) {
  using Word = WordOf<Part>;
  const auto base = static_cast<Word>(job.base);
  const Mapper<OneLane<Word>> mapper(plan, sizeof(Part), job.shift);
  with_mapping(mapper, job.mapping, sizeof(Part) > 1 && plan.number.floating, [&](auto map) {
    if (job.walk.cells == 0) return store_any<Part>(plan, job, stream, cubes, patches, map);
    constexpr int kCount = kVectorCells<Part>;
    const uint32_t order = job.walk.order;
    const auto plain_value = [&](uint32_t, int, uint32_t sum) {
      return static_cast<Part>(map(narrow_code(base, sum)));
    };
    if (job.patch_count != 0) {
      const auto masked = static_cast<Part>(packed_number<Word>(job.patches[0] + 4, 0, sizeof(Part)));
      const auto value_of = [&](uint32_t first, int i, uint32_t sum) {
        const Part value = plain_value(first, i, sum);
        return (patches.absent[first / 32] >> first % 32 >> i & 1) != 0 ? masked : value;
      };
      return job.tile.aligned ? store_whole<Part, kCount>(cubes[0], job, order, value_of)
                              : store_whole<Part, 1>(cubes[0], job, order, value_of);
    }
    if constexpr (kMovesPairs<Part>) {
      if (job.in_pairs) return store_whole<Part, 2>(cubes[0], job, order, plain_value);
    }
    if (!job.tile.aligned) return store_whole<Part, 1>(cubes[0], job, order, plain_value);
    if (order == 0) return store_whole<Part, kCount>(cubes[0], job, FixedOrder<0>{}, plain_value);
    if (order == 1) return store_whole<Part, kCount>(cubes[0], job, FixedOrder<1>{}, plain_value);
    store_whole<Part, kCount>(cubes[0], job, FixedOrder<2>{}, plain_value);
  });
}

// Writes a patch over what has been stored. Has a barrier. Returns false if a list has the wrong length.
template <class Part>
__device__ __forceinline__ bool store_patch(const lattice::Plan& plan, const std::byte* patch,
                                            const uint32_t* set, const Geometry& tile, WarpSums& sums) {
  const uint32_t last_value = bit_cast<PatchHeader>(load_word(patch, 0)).last_value;
  uint32_t cells = set[threadIdx.x] & first_cells(tile.cell_count, threadIdx.x);
  uint32_t number = sums.scan(count_ones(cells));
  if (last_value != 0 && sums.total() != last_value + 1) return false;
  for (; cells != 0; cells &= cells - 1, ++number) {
    const uint32_t cell = kThreadCells * threadIdx.x + lowest_one(cells);
    const auto [x, y, z] = tile.position_of(cell);
    if (!tile.is_in_box(x, y, z)) continue;
    const auto value = packed_number<WordOf<Part>>(patch + 4, lesser(number, last_value), sizeof(Part));
    *reinterpret_cast<Part*>(tile.address(x, y, z)) = in_byte_order<Part>(value, plan.number.big_endian);
  }
  return true;
}

}  // namespace h5warp::kernels::tiles
