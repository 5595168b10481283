// How a thread block shares a tile.
#pragma once

#include "codec/lattice/plan.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels::tiles {

using namespace lattice;

// A thread block takes a tile. Thread t takes the cells, or the symbols, from 32t on.
constexpr uint32_t kThreadCells = 32;
constexpr uint32_t kThreads = kTileCells / kThreadCells;
constexpr uint32_t kWarps = kThreads / kWarpSize;

// The cells that a thread moves at once, where the region allows it.
template <class Part>
constexpr int kVectorCells = sizeof(Part) == 8 ? 2 : 4;

// From a cell to one that is at the same place in a later plane or row.
struct Step {
  uint32_t cells;
  int64_t bytes;
};

struct alignas(16) Geometry : Placement {
  uint32_t row_inverse;  // 2^31 over the length, rounded up, so that a product divides by it.
  uint32_t plane_inverse;
  uint32_t row_starts;  // A bit for each multiple of the row's length.
  uint32_t cell_count;
  bool aligned;  // Whether the box's rows are whole, aligned vectors.

  [[nodiscard]] __device__ uint32_t row_of(uint32_t cell) const { return __umulhi(2 * cell, row_inverse); }
  [[nodiscard]] __device__ uint32_t plane_of(uint32_t cell) const {
    return __umulhi(2 * cell, plane_inverse);
  }

  struct Position {
    uint32_t x;
    uint32_t y;
    uint32_t z;
  };
  [[nodiscard]] __device__ Position position_of(uint32_t cell) const {
    const uint32_t row = row_of(cell);
    const uint32_t z = plane_of(cell);
    return {.x = cell - row * extent[0], .y = row - z * extent[1], .z = z};
  }
  [[nodiscard]] __device__ std::byte* address_of(uint32_t cell) const {
    const Position at = position_of(cell);
    return address(at.x, at.y, at.z);
  }

  // Whole planes, or rows if there is just one plane, that have at most so many cells. But at least one.
  [[nodiscard]] __device__ Step step_of_about(uint32_t cells) const {
    if (extent[2] > 1) {
      const uint32_t planes = greater(plane_of(cells), 1);
      return {.cells = planes * plane(), .bytes = planes * strides[2]};
    }
    if (extent[1] == 1) return {.cells = cells, .bytes = cells * strides[0]};
    const uint32_t rows = greater(row_of(cells), 1);
    return {.cells = rows * extent[0], .bytes = rows * strides[1]};
  }

  // A bit for each of a thread's cells that starts a row. `x` is that of its first.
  [[nodiscard]] __device__ uint32_t starts_from(uint32_t x) const {
    return __funnelshift_lc(0, row_starts, x == 0 ? 0 : extent[0] - x);
  }
};

// Whether the box's rows are whole, aligned vectors of so many cells.
template <class Part, uint32_t Count = kVectorCells<Part>>
__device__ __forceinline__ bool has_aligned_rows(const Placement& tile) {
  return tile.strides[0] == sizeof(Part) && (tile.extent[0] | tile.begin[0] | tile.end[0]) % Count == 0 &&
         (tile.origin | tile.strides[1] | tile.strides[2]) % (Count * sizeof(Part)) == 0;
}

// Many a row that has no such vectors has pairs, as with a detector's 1,030 pixels.
template <class Part>
constexpr bool kMovesPairs = sizeof(Part) == 2 || sizeof(Part) == 4;

template <class Part>
__device__ __forceinline__ Geometry measure(const Placement& placement) {
  Geometry tile{placement,
                (1U << 31) / placement.extent[0] + 1,
                (1U << 31) / placement.plane() + 1,
                1,
                placement.cells(),
                false};
  for (uint32_t distance = tile.extent[0]; distance < kThreadCells; distance *= 2)
    tile.row_starts |= tile.row_starts << distance;
  tile.aligned = has_aligned_rows<Part>(tile);
  return tile;
}

template <class Part>
using WordOf = std::conditional_t<sizeof(Part) == 8, uint64_t, uint32_t>;

template <class Part>
__device__ __forceinline__ Part in_byte_order(WordOf<Part> value, bool big_endian) {
  return sizeof(Part) > 1 && big_endian ? with_bytes_swapped(static_cast<Part>(value)) : value;
}

}  // namespace h5warp::kernels::tiles
