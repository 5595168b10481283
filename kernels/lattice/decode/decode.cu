// The lattice decoder. A thread block of 128 threads takes a few tiles in turn, and each tile passes through
// one cube of shared memory:
//
//   chunk --> cube: the stream --> registers: 32 symbols each --> cube: cells --> the caller's array
//       staging.cuh           rice.cuh, residuals.cuh     integrate.cuh     store.cuh
//
// A tile of 64-bit codes that span more than 31 bits has two layers, and a cube for each.
#include "kernels/lattice/decode/residuals.cuh"
#include "kernels/lattice/decode/rice.cuh"
#include "kernels/lattice/decode/staging.cuh"
#include "kernels/lattice/decode/store.cuh"
#include "kernels/tuning.hpp"

namespace h5warp::kernels {
namespace {

using namespace tiles;

template <class Part>
struct Shared {
  Cube cubes[sizeof(Part) == 8 ? 2 : 1];
  RiceScratch rice;
  Patches patches;
  WarpSums run_sums;
  WarpSums sums[2];
  Stream second_stream;
  Job jobs[tuning::kTilesPerBlock];
};

// A malformed tile is reported and then decoded like any other, since no step can leave its memory. So the
// threads need not agree to stop.
template <class Part>
class TileDecoder {
 public:
  __device__ TileDecoder(const lattice::Plan& plan, const Batch& batch, const Job& job, Shared<Part>& shared)
      : plan_(plan), batch_(batch), job_(job), shared_(shared) {}

  __device__ __forceinline__ void decode() {
    const Stream* stream = &job_.stream;
#pragma unroll 1
    for (uint32_t layer = 0;; ++layer) {
      const bool last = sizeof(Part) < 8 || layer == job_.wide;
      read_layer(*stream, layer, last);
      if (last) break;
      sum_along_z(shared_.cubes[0], job_.tile, stream->orders[2]);
      stream = &shared_.second_stream;
    }
    store_values<Part>(plan_, job_, *stream, shared_.cubes, shared_.patches);
#pragma unroll 1
    for (uint32_t i = 0; i < job_.patch_count; ++i) {
      const std::byte* patch = job_.patches[i];
      if (i == 0 && bit_cast<PatchHeader>(load_word(patch, 0)).last_value == 0) continue;
      require(store_patch<Part>(plan_, patch, shared_.patches.sets[i], job_.tile, shared_.sums[i % 2]));
    }
  }

 private:
  __device__ __forceinline__ void require(bool intact) const {
    if (!intact) report(batch_, job_.request, Fault::payload);
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t present_cells() const {
    return job_.patch_count != 0 ? shared_.patches.present.total() : job_.tile.cell_count;
  }

  __device__ __forceinline__ const uint32_t* stage(const Stream& stream, uint32_t layer) {
    const uint32_t* staged = start_staging(stream, shared_.cubes[layer]);
    const uint32_t patches = layer == 0 ? job_.patch_count : 0;
    if (const uint32_t warp = threadIdx.x / kWarpSize; warp < patches)
      require(read_set(job_.patches[warp], sizeof(Part), job_.tile, shared_.patches.sets[warp]));
    finish_copies();
    __syncthreads();
    if (patches != 0) unite_sets(patches, job_.tile.cell_count, shared_.patches);
    return staged;
  }

  __device__ __forceinline__ void check_length(const Stream& stream, uint32_t words, bool last) {
    const bool fits = words != 0 && words <= stream.words_left;
    require(fits && stream.header.is_valid(present_cells(), stream.words_left) &&
            (!last || words == stream.words_left));
    if (last) return;
    const uint32_t passed = fits ? words : stream.words_left;
    require(open_stream(stream.data + size_t{4} * passed, stream.words_left - passed,
                        job_.header.layer_orders(1), shared_.second_stream));
  }

  __device__ __forceinline__ void read_layer(const Stream& stream, uint32_t layer, bool last) {
    RiceReader rice(stream, stage(stream, layer), shared_.rice,
                    [&](uint32_t words) { check_length(stream, words, last); });
    ThreadCells cells;
    require(rice.read(cells));
    if (stream.kind == Symbols::zigzag) {
#pragma unroll
      for (uint32_t& cell : cells) cell = from_zigzag(cell);
    }

    Cube& cube = shared_.cubes[layer];
    const bool patched = job_.patch_count != 0;
    if (stream.kind == Symbols::runs) {
      require(scatter_runs(cells, stream.header.count, present_cells(), cube, shared_.run_sums));
      if (!patched) cube.take_symbols(cells);
    } else if (patched) {
      scatter_residuals(cells, cube);
    }
    if (patched) {
      const uint32_t own =
          first_cells(job_.tile.cell_count, threadIdx.x) & ~shared_.patches.absent[threadIdx.x];
      gather_residuals(cube, own, shared_.patches.present_before[threadIdx.x], cells);
    }
    integrate_planes(cells, job_.tile, stream, cube, shared_.sums);
  }

  const lattice::Plan& plan_;
  const Batch& batch_;
  const Job& job_;
  Shared<Part>& shared_;
};

template <class Part>
__global__ void __launch_bounds__(kThreads, tuning::kLatticeBlocksPerProcessor<Part>)
    lattice_kernel(WorkItems items, const __grid_constant__ lattice::Plan plan,
                   const __grid_constant__ Batch batch, uint32_t tiles) {
  __shared__ Shared<Part> shared;
  if (threadIdx.x < tiles) {
    Job& job = shared.jobs[threadIdx.x];
    job.wanted = false;
    items.take_of_block(threadIdx.x, [&](uint64_t request, uint32_t item) {
      prepare_job<Part>(plan, batch, request, item, job);
    });
  }
  if (threadIdx.x / kWarpSize == 1) shared.rice.classes[lane_id()] = ClassFacts::of(lane_id());

#pragma unroll 1
  for (uint32_t i = 0; i < tiles; ++i) {
    __syncthreads();
    if (i + 1 < tiles && shared.jobs[i + 1].wanted) prefetch(shared.jobs[i + 1].stream);
    if (shared.jobs[i].wanted) TileDecoder<Part>(plan, batch, shared.jobs[i], shared).decode();
  }
}

}  // namespace

cudaError_t decode_lattice(const lattice::Plan& plan, const Batch& batch, const Launch& launch) {
  const uint32_t block_tiles =
      items_per_block(batch.count * batch.extent.unit_items, tuning::kTilesPerBlock, launch);
  const ItemShape shape{.requests = batch.count,
                        .per_request = batch.extent.unit_items,
                        .block_warps = kWarps,
                        .block_items = block_tiles};
  return with_part_size(plan.number.size, [&]<class Part>(Part) {
    return launch_items(lattice_kernel<Part>, shape, launch, plan, batch, block_tiles);
  });
}

}  // namespace h5warp::kernels
