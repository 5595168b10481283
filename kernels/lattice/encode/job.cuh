// A thread block's tiles. It places all of them side by side, and then takes them in turn.
#pragma once

#include "kernels/encode/encoding.hpp"
#include "kernels/lattice/encode/team.cuh"
#include "kernels/tuning.hpp"

namespace h5warp::kernels::tiles {

struct NewTile {
  Geometry tile;
  uint32_t* slot;
  uint32_t* length;  // Null if there is nothing to do.
};

// Calls encode(tile, slot), which gives the length in words. With `only_left`, it skips those that have one.
template <class Part, class Encode>
__device__ __forceinline__ void encode_each_tile(WorkItems items, uint32_t count, const Tiling& tiling,
                                                 const Encoding& encoding, bool only_left, Encode encode) {
  __shared__ NewTile jobs[tuning::kTilesPerBlock];
  if (threadIdx.x < count) {
    NewTile& job = jobs[threadIdx.x];
    job.length = nullptr;
    items.take_of_block(threadIdx.x, [&](uint64_t chunk, uint32_t tile) {
      const uint64_t number = encoding.unit_number(chunk, tile);
      if (only_left && encoding.lengths[number] != 0) return;
      job = {.tile = measure<Part>(place_tile(tiling, encoding.batch.sources[chunk], tile)),
             .slot = encoding.slots + number * encoding.slot_words,
             .length = encoding.lengths + number};
    });
  }
#pragma unroll 1
  for (uint32_t i = 0; i < count; ++i) {
    __syncthreads();
    if (jobs[i].length == nullptr) continue;
    const uint32_t own = kThreadCells * threadIdx.x;
    if (i + 1 < count && jobs[i + 1].length != nullptr && own < jobs[i + 1].tile.cell_count)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(jobs[i + 1].tile.address_of(own)));
    const uint32_t words = encode(jobs[i].tile, jobs[i].slot);
    if (threadIdx.x == 0) *jobs[i].length = 32 * words;
  }
}

inline ItemShape tile_items(const Encoding& encoding, const Launch& launch) {
  return {.requests = encoding.batch.count,
          .per_request = encoding.coded.units,
          .block_warps = kWarps,
          .block_items =
              items_per_block(encoding.batch.count * encoding.coded.units, tuning::kTilesPerBlock, launch)};
}

}  // namespace h5warp::kernels::tiles
