// Finding the cells that a tile sets aside, a warp for each patch.
//
// A patch stores its set's outline: the set less itself, moved by a cell along some axes, in arithmetic
// modulo two. It lists those marks by the gaps between them. The lanes share the gaps, place their marks by a
// prefix sum, and undo the differences on a bitmap, of which each lane has four words.
//
//   marks   . . 1 . . . 1 . .
//   set     . . 1 1 1 1 . . .     the parity of the marks so far
#pragma once

#include "codec/bit_reader.hpp"
#include "kernels/lattice/decode/job.cuh"

namespace h5warp::kernels::tiles {

static_assert(kMaxPatches <= kWarps && kSetWords == kThreads);

struct Patches {
  uint32_t sets[kMaxPatches][kSetWords];
  uint32_t absent[kSetWords];
  uint32_t present_before[kSetWords];
  WarpSums present;
};

constexpr uint32_t kLaneWords = kSetWords / kWarpSize;

// Returns false if a gap leads past the tile's end.
__device__ __forceinline__ bool mark_gaps(PatchHeader header, WordReader gaps, uint32_t cells,
                                          uint32_t* set) {
  const uint32_t count = header.last_gap + 1;
  const uint32_t share = divide_up(count, kWarpSize);
  const uint32_t first = lane_id() * share;
  const uint32_t end = lesser(first + share, count);
  const auto gap_at = [&](uint32_t i) { return Gap(gaps.peek32(i * header.gap_bits), header.gap_bits); };
  uint32_t length = 0;
  for (uint32_t i = first; i < end; ++i) {
    const Gap gap = gap_at(i);
    length += gap.skipped + gap.has_cell;
  }
  uint32_t cell = warp_prefix_sum(length, lane_id());
  if (__any_sync(kAllLanes, cell > cells)) return false;
  cell -= length;
  for (uint32_t i = first; i < end; ++i) {
    const Gap gap = gap_at(i);
    cell += gap.skipped;
    if (gap.has_cell) atomicOr(&set[cell / 32], 1U << cell % 32);
    cell += gap.has_cell;
  }
  return true;
}

// Along x. A word is inverted if the words before it have an odd number of marks, which a ballot counts.
__device__ __forceinline__ void integrate_neighbours(uint32_t* set) {
  uint32_t ones_before = 0;
#pragma unroll
  for (uint32_t i = 0; i < kLaneWords; ++i) {
    const uint32_t parities = running_parity(set[i * kWarpSize + lane_id()]);
    const uint32_t odd = __ballot_sync(kAllLanes, parities >> 31 != 0);
    set[i * kWarpSize + lane_id()] =
        (ones_before + count_ones(low_bits(odd, lane_id()))) % 2 ? ~parities : parities;
    ones_before += count_ones(odd);
  }
  __syncwarp();
}

// A difference taken again at twice the distance, and so on past the end, is its inverse.
__device__ __forceinline__ void integrate_set(uint32_t* set, uint32_t distance, uint32_t cells) {
  for (; distance < cells; distance *= 2) {
    uint32_t moved[kLaneWords];
#pragma unroll
    for (uint32_t i = 0; i < kLaneWords; ++i) moved[i] = moved_on(set, i * kWarpSize + lane_id(), distance);
    __syncwarp();
#pragma unroll
    for (uint32_t i = 0; i < kLaneWords; ++i) set[i * kWarpSize + lane_id()] ^= moved[i];
    __syncwarp();
  }
}

// The whole warp calls this. Returns false if the patch is malformed.
__device__ __forceinline__ bool read_set(const std::byte* patch, uint32_t size, const Geometry& tile,
                                         uint32_t* set) {
  const auto header = bit_cast<PatchHeader>(load_word(patch, 0));
#pragma unroll
  for (uint32_t i = 0; i < kLaneWords; ++i) set[i * kWarpSize + lane_id()] = 0;
  __syncwarp();
  const WordReader gaps{patch + size_t{4} * (1 + header.value_words(size)), header.words(size)};
  if (!mark_gaps(header, gaps, tile.cell_count, set)) return false;
  __syncwarp();
  if (header.differences & 1) integrate_neighbours(set);
#pragma unroll 1
  for (int axis = 1; axis < kTileAxes; ++axis) {
    if (header.differences >> axis & 1) integrate_set(set, tile.distance_along(axis), tile.cell_count);
  }
  return true;
}

// Has a barrier.
__device__ __forceinline__ void unite_sets(uint32_t count, uint32_t cells, Patches& patches) {
  uint32_t absent = patches.sets[0][threadIdx.x];
#pragma unroll 1
  for (uint32_t i = 1; i < count; ++i) absent |= patches.sets[i][threadIdx.x];
  patches.absent[threadIdx.x] = absent;
  patches.present_before[threadIdx.x] =
      patches.present.scan(count_ones(~absent & first_cells(cells, threadIdx.x)));
}

}  // namespace h5warp::kernels::tiles
