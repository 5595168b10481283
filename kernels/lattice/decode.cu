// The lattice decoder: a thread block for each tile.
#include "kernels/index.cuh"
#include "kernels/lattice/residuals.cuh"
#include "kernels/lattice/rice.cuh"
#include "kernels/lattice/store.cuh"
#include "kernels/tuning.hpp"

namespace h5warp::kernels {
namespace {

using namespace tiles;

struct StoredTile {
  const std::byte* data;
  uint32_t words;
  Fault fault;
};

template <class Part>
struct Shared {
  Cube cubes[sizeof(Part) == 8 ? 2 : 1];
  RiceScratch rice;
  Patches patches;
  WarpSums run_sums;
  WarpSums sums[2];
  Geometry tile;
  StoredTile stored;
};

__device__ __forceinline__ void find_tile(const Chunk& chunk, uint32_t tiles, uint32_t tile,
                                          StoredTile& stored) {
  const LocatedUnit unit = locate_unit(chunk, tiles, tile / kWarpSize * kWarpSize + lane_id());
  if (lane_id() != tile % kWarpSize) return;
  stored = {.data = unit.payload.data + unit.begin / 8,
            .words = (unit.end - unit.begin) / 32,
            .fault = Fault::none};
  if (!is_tile_span(unit.begin, unit.end, unit.flagged)) stored.fault = Fault::payload;
  if (!unit.valid) stored.fault = Fault::index;
}

template <class Part>
__device__ __forceinline__ void measure_tile(const Tiling& tiling, const Region& region, uint32_t tile,
                                             Geometry& shared) {
  Geometry geometry{place_tile(tiling, region, tile), 0, 0, false};
  geometry.row_inverse = (1U << 31) / geometry.extent[0] + 1;
  geometry.row_starts =
      __ballot_sync(kAllLanes, geometry.row_of(lane_id()) * geometry.extent[0] == lane_id());
  geometry.aligned = has_aligned_rows<Part>(geometry);
  if (lane_id() == 0) shared = geometry;
}

// A check that decides what is read next has the same outcome in every thread, so all of them stop together.
// The others only note their fault.
template <class Part>
class TileDecoder {
 public:
  __device__ TileDecoder(const lattice::Plan& plan, Shared<Part>& shared) : plan_(plan), shared_(shared) {}

  // Returns false if this thread finds the tile malformed.
  __device__ __forceinline__ bool decode() {
    const StoredTile& stored = shared_.stored;
    const Geometry& tile = shared_.tile;
    uint32_t at = 1 + base_words(sizeof(Part));
    if (stored.words < at) return false;
    const uint32_t* stream = stage(stored.data, stored.words, shared_.cubes[0]);
    const auto header = bit_cast<TileHeader>(stream[0]);
    const Word base = sizeof(Word) == 8 ? join_words(stream[1], stream[2]) : stream[1];
    if (!is_valid(header, plan_)) return false;
    stream += at;

    if (header.patches != 0) {
      const uint32_t words = read_patches(stored.data + size_t{4} * at, stored.words - at, header.patches,
                                          sizeof(Part), tile, shared_.patches);
      if (words == 0) return false;
      at += words;
      stream += words;
      if (stored.words > kMaxStreamWords)
        stream = stage(stored.data + size_t{4} * at, stored.words - at, shared_.cubes[0]);
    }
    const uint32_t last_layer = sizeof(Word) == 8 ? header.wide : 0;
#pragma unroll 1
    for (uint32_t layer = 0;; ++layer) {
      const uint32_t words = read_layer(stream, stored.words - at, header, layer);
      if (words == 0) return false;
      at += words;
      if (layer == last_layer) break;
      sum_along_z(shared_.cubes[0], tile, order_along(header.layer_orders(0), 2));
      stream = stage(stored.data + size_t{4} * at, stored.words - at, shared_.cubes[last_layer]);
    }
    if (at != stored.words) return false;

    store_values<Part>(plan_, header, base, tile, shared_.cubes, shared_.patches);
    for (uint32_t i = 0; i < header.patches; ++i) {
      const std::byte* patch = shared_.patches.headers[i];
      if (i == 0 && bit_cast<PatchHeader>(load_word(patch, 0)).last_value == 0) continue;
      if (!store_patch<Part>(plan_, patch, shared_.patches.sets[i], tile, shared_.sums[i % 2])) return false;
    }
    return intact_;
  }

 private:
  using Word = WordOf<Part>;

  // Returns the stream's length in words, or 0 if it is malformed.
  __device__ __forceinline__ uint32_t read_layer(const uint32_t* stream, uint32_t words_left,
                                                 TileHeader tile_header, uint32_t layer) {
    const Patches& patches = shared_.patches;
    const bool patched = tile_header.patches != 0;
    const uint32_t present = patched ? patches.present.total() : shared_.tile.cells();
    const auto header = bit_cast<StreamHeader>(stream[0]);
    if (!header.is_valid(present, words_left)) return 0;
    RiceReader rice(header, stream, words_left, shared_.rice);
    if (rice.words() == 0) return 0;

    ThreadCells cells;
    intact_ &= rice.read(cells);
    if (header.kind() == Symbols::folded) {
#pragma unroll
      for (uint32_t& cell : cells) cell = unfold(cell);
    }
    Cube& cube = shared_.cubes[layer];
    if (patched || header.kind() == Symbols::runs) {
      if (header.kind() == Symbols::runs) {
        intact_ &= scatter_runs(cells, header.count, present, cube, shared_.run_sums);
      } else {
        scatter_residuals(cells, cube);
      }
      const uint32_t own =
          first_cells(shared_.tile.cells(), threadIdx.x) & ~(patched ? patches.absent[threadIdx.x] : 0);
      gather_residuals(cube, own, patched ? patches.present_before[threadIdx.x] : kThreadCells * threadIdx.x,
                       cells);
    }
    integrate_planes(cells, shared_.tile, tile_header.layer_orders(layer), cube, shared_.sums);
    return rice.words();
  }

  const lattice::Plan& plan_;
  Shared<Part>& shared_;
  bool intact_ = true;
};

template <class Part>
__global__ void __launch_bounds__(kThreads, tuning::kLatticeBlocksPerProcessor<Part>)
    lattice_kernel(Tasks tasks, const __grid_constant__ lattice::Plan plan,
                   const __grid_constant__ Batch batch) {
  __shared__ Shared<Part> shared;
  tasks.take_as_block([&](uint64_t request, uint32_t part) {
    const OpenRequest& opened = batch.opened[request];
    const uint32_t tile = opened.units.begin + part;
    if (tile >= opened.units.end) return;
    // The last two warps, since the first have the most to do in a partial tile.
    const uint32_t warp = threadIdx.x / kWarpSize;
    if (warp == kWarps - 1) find_tile(opened.chunk, plan.tiling.tiles, tile, shared.stored);
    if (warp == kWarps - 2)
      measure_tile<Part>(plan.tiling, batch.requests[request].region, tile, shared.tile);
    __syncthreads();
    if (!shared.tile.touched) return;
    if (shared.stored.fault != Fault::none) return report(batch, request, shared.stored.fault);
    if (!TileDecoder<Part>(plan, shared).decode()) report(batch, request, Fault::payload);
  });
}

auto kernel_for(uint32_t part_size) {
  switch (part_size) {
    case 1: return lattice_kernel<uint8_t>;
    case 2: return lattice_kernel<uint16_t>;
    case 4: return lattice_kernel<uint32_t>;
    default: return lattice_kernel<uint64_t>;
  }
}

}  // namespace

cudaError_t decode_lattice(const lattice::Plan& plan, const Batch& batch, const Launch& launch) {
  const TaskShape shape{
      .requests = batch.count, .parts = batch.extent.unit_tasks, .block_warps = kWarps, .task_warps = kWarps};
  return launch_tasks(kernel_for(plan.number.size), shape, launch, plan, batch);
}

}  // namespace h5warp::kernels
