// Bringing a tile's values from the caller's array into shared memory.
//
// A cell's address takes two divisions and three products. So the threads go through the tile in steps of
// whole planes, or rows: each keeps its place within a step, and adds one distance to its address.
//
//   step 0    plane 0   | t0 t0 t0 t0 | t1 t1 t1 t1 | ...
//   step 1    plane 1   | t0 t0 t0 t0 | t1 t1 t1 t1 | ...
#pragma once

#include "codec/lattice/survey.hpp"
#include "kernels/lattice/shared_memory.cuh"

namespace h5warp::kernels::tiles {

// Calls copy(cell, address, step) for the first of each column of `Count` cells that this thread has.
template <int Count, class Copy>
__device__ __forceinline__ void each_column(const Geometry& tile, Copy copy) {
  const Step step = tile.step_of_about(Count * kThreads);
  const uint32_t columns = lesser(step.cells, tile.cell_count);
#pragma unroll 1
  for (uint32_t cell = Count * threadIdx.x; cell < columns; cell += Count * kThreads)
    copy(cell, tile.address_of(cell), step);
}

// Words need no registers on their way.
template <int Count>
__device__ __forceinline__ void start_copies(const Geometry& tile, Cube& cube) {
  const uint32_t end = (cube.first() + tile.cell_count).byte;
  each_column<Count>(tile, [&](uint32_t cell, const std::byte* from, Step step) {
    // The usual step leaves the swizzle as it is, so the places in the cube are constants.
    if (constexpr uint32_t kUsual = 4 * kThreads; Count == 4 && step.cells == kUsual) {
      Cells<4>* to = &(cube.first() + cell).cells<4>();
      const uint32_t left = tile.cell_count - cell;
#pragma unroll
      for (uint32_t i = 0; i < kTileCells / kUsual; ++i, from += step.bytes, to += kThreads) {
        if (i * kUsual < left) start_copy<sizeof(Cells<4>)>(to, from);
      }
      return;
    }
#pragma unroll 1
    for (CellAddress to = cube.first() + cell; to.byte < end; to = to + step.cells, from += step.bytes)
      start_copy<sizeof(Cells<Count>)>(&to.cells<Count>(), from);
  });
}

template <class Part, int Count>
__device__ __forceinline__ Cells<Count> half_of(const Part (&parts)[Count], uint32_t half) {
  Cells<Count> words;
#pragma unroll
  for (int i = 0; i < Count; ++i) words.at[i] = uint64_t{parts[i]} >> 32 * half;
  return words;
}

// Shorter parts are widened, and longer ones split between two cubes.
template <class Part, int Count>
__device__ __forceinline__ void load_parts(const Geometry& tile, Cube* halves) {
  constexpr uint32_t kUnderWay = 8;
  struct alignas(Count * sizeof(Part)) Parts {
    Part at[Count];
  };
  const uint32_t cells = tile.cell_count;
  each_column<Count>(tile, [&](uint32_t cell, const std::byte* from, Step step) {
#pragma unroll 1
    while (cell < cells) {
      Parts loaded[kUnderWay] = {};
#pragma unroll
      for (uint32_t i = 0; i < kUnderWay; ++i, from += step.bytes) {
        if (cell + i * step.cells < cells) loaded[i] = *reinterpret_cast<const Parts*>(from);
      }
#pragma unroll
      for (uint32_t i = 0; i < kUnderWay; ++i, cell += step.cells) {
#pragma unroll
        for (uint32_t half = 0; half < divide_up(sizeof(Part), 4); ++half) {
          const Cells<Count> words = half_of(loaded[i].at, half);
          if (cell < cells) (halves[half].first() + cell).cells<Count>() = words;
        }
      }
    }
  });
}

// As they are stored, and then copies of the last, up to a multiple of four. Has a barrier.
template <class Part>
__device__ __forceinline__ void load_tile(const Geometry& tile, Cube* halves) {
  const bool aligned = sizeof(Part) >= 4 ? tile.aligned : has_aligned_rows<Part>(tile);
  if constexpr (sizeof(Part) == 4) {
    aligned ? start_copies<4>(tile, halves[0]) : start_copies<1>(tile, halves[0]);
  } else if (sizeof(Part) == 2 && !aligned && has_aligned_rows<Part, 2>(tile)) {
    load_parts<Part, 2>(tile, halves);
  } else {
    aligned ? load_parts<Part, kVectorCells<Part>>(tile, halves) : load_parts<Part, 1>(tile, halves);
  }
  if (const uint32_t cells = tile.cell_count; threadIdx.x < (0 - cells) % 4) {
    const uint64_t last = *reinterpret_cast<const Part*>(tile.address_of(cells - 1));
#pragma unroll
    for (uint32_t half = 0; half < divide_up(sizeof(Part), 4); ++half)
      halves[half].cell(cells + threadIdx.x) = last >> 32 * half;
  }
  finish_copies();
  __syncthreads();
}

}  // namespace h5warp::kernels::tiles
