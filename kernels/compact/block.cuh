// The compact lattice's decoder. A thread block reads one chunk's model, and each of its warps then takes a
// tile, with a thread for each lane of the wavefront.
//
//   the block   weights and alias tables, in shared memory (shared.cuh)
//   a warp      one tile, its stream of refills, and a ring of each lane's latest cells
//   a thread    a row at a time: an rANS state, and the neighbours in registers (lane.cuh)
//
// After every 32 steps the warp stores 32 cells of each lane. The lower lanes lag by up to 62 cells, which a
// ring of 64 could not bridge. So each half of the lanes stores its own stretch:
//
//   lanes  0-15   . . . . [ stored ] # # #/      # in the ring
//   lanes 16-31   [ stored ] # # #/
#pragma once

#include "kernels/compact/lane.cuh"
#include "kernels/compact/store.cuh"

namespace h5warp::kernels::wavefront {

template <class Part>
struct WarpMemory {
  Rings<Part> rings;
  BorderChanges borders;
  Placement tile;  // Which is needed too rarely for registers.
};

template <class Part, bool Masked>
__device__ __forceinline__ bool run_wavefront(const SharedModel& shared, WarpMemory<Part>& memory,
                                              const Sheets& sheets, const StoredTile& stored,
                                              const TileStore<Part>& store) {
  constexpr uint32_t kHalf = kWarpSize / 2;
  Lane<Part, Masked> lane(shared, memory.rings, sheets, stored);
  const uint32_t steps = sheets.steps();
  const uint32_t last_store = sheets.length(0) + (sheets.lanes > kHalf ? 2 : 1) * kWarpSize;
  CrossSection upper{};
  lane.state().prefetch();
  for (uint32_t step = 0; step < last_store; step += kWarpSize) {
    if (step < steps) {
      memory.borders.move_on(sheets, step);
      H5WARP_GPU_UNROLL(4)
      for (uint32_t i = 0; i < kWarpSize; ++i) lane.step(memory.borders.of_lane()[i]);
    }
    lane.state().prefetch();
    __syncwarp();
    CrossSection section = upper;
    if (step != 0) upper = store.section(step - kWarpSize + lane_id());
    H5WARP_GPU_UNROLL(1)
    for (uint32_t half = 2; half-- > 0; section = upper)
      store.template store<Masked, kHalf>(memory.rings, section, half * kHalf);
    __syncwarp();
  }
  return lane.state().has_ended();
}

// The whole warp calls this. Some thread gets false if the tile is malformed.
template <class Part>
__device__ __forceinline__ bool decode_tile(const compact::Plan& plan, const SharedModel& shared,
                                            WarpMemory<Part>& memory, WordReader words) {
  using Word = typename TileStore<Part>::Word;
  const Sheets sheets = Sheets::of(memory.tile);
  StoredTile stored{};
  if (!stored.open(words, sheets, sizeof(Part))) return false;
  const TileStore<Part> store(plan, shared, memory.tile, sheets);
  if (stored.is_constant) return store.fill(stored.value<Word>(0)), true;

  bool is_sound = shared.model.has_masks()
                      ? run_wavefront<Part, true>(shared, memory, sheets, stored, store)
                      : run_wavefront<Part, false>(shared, memory, sheets, stored, store);
  for (uint32_t patch = lane_id(); patch < stored.patches && is_sound; patch += kWarpSize) {
    is_sound = stored.is_sound_patch(patch, sheets);
    if (is_sound) store.patch(stored.patched_cell(patch), stored.value<Word>(patch));
  }
  return is_sound;
}

// The whole block calls this, for the touched tiles from that ordinal on. Each thread gets the fault it has
// met.
template <class Part>
__device__ __forceinline__ Fault decode_tiles(const compact::Plan& plan, const Chunk& chunk,
                                              const Region& region, uint32_t first, SharedModel& shared,
                                              WarpMemory<Part>* warps) {
  const uint32_t touched = touched_tile_count(plan.tiling, region);
  if (first >= touched) return Fault::none;
  const Index index{.chunk = chunk, .tiles = plan.tiling.tiles};
  WordReader words{};
  if (!index.find_model(words)) return Fault::index;
  if (!shared.read(plan, words)) return Fault::payload;

  // Through a shuffle, which tells the compiler that the whole warp has the same value.
  const uint32_t warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  if (first + warp >= touched) return Fault::none;
  const uint32_t number = touched_tile(plan.tiling, region, first + warp);
  if (!index.find_tile(number, words)) return Fault::index;
  if (lane_id() == 0) warps[warp].tile = place_tile(plan.tiling, region, number);
  __syncwarp();
  return decode_tile(plan, shared, warps[warp], words) ? Fault::none : Fault::payload;
}

}  // namespace h5warp::kernels::wavefront
