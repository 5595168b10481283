// Launching the compact lattice's decoder: see block.cuh.
#include "kernels/compact/block.cuh"
#include "kernels/tuning.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels {
namespace {

using wavefront::SharedModel;
using wavefront::WarpMemory;

template <class Part>
__global__ void __launch_bounds__(tuning::kCompactWarpsPerBlock<Part>* kWarpSize,
                                  tuning::kCompactBlocksPerProcessor)
    compact_kernel(WorkItems items, const __grid_constant__ compact::Plan plan,
                   const __grid_constant__ Batch batch) {
  __shared__ SharedModel shared;
  extern __shared__ uint64_t for_warps[];
  items.take_of_block(0, [&](uint64_t request, uint32_t item) {
    const Chunk chunk = batch.opened[request].chunk;
    const Region& region = batch.requests[request].region;
    if (chunk.codec != Codec::compact || element_count(region) == 0) return;
    const Fault fault = wavefront::decode_tiles(plan, chunk, region, item * (blockDim.x / kWarpSize), shared,
                                                reinterpret_cast<WarpMemory<Part>*>(for_warps));
    if (fault != Fault::none) report(batch, request, fault);
  });
}

}  // namespace

cudaError_t decode_compact(const compact::Plan& plan, const Batch& batch, const Launch& launch) {
  return with_part_size(plan.number.size, [&]<class Part>(Part) {
    constexpr size_t kWarpsBytes = tuning::kCompactWarpsPerBlock<Part> * sizeof(WarpMemory<Part>);
    static_assert(sizeof(SharedModel) + kWarpsBytes <= kSharedBytesOfSm75);
    const auto blocks = divide_up(batch.extent.compact_tiles, tuning::kCompactWarpsPerBlock<Part>);
    const uint32_t warps = divide_up(batch.extent.compact_tiles, blocks);
    const ItemShape shape{.requests = batch.count,
                          .per_request = blocks,
                          .block_warps = warps,
                          .block_items = 1,
                          .shared_bytes = warps * sizeof(WarpMemory<Part>),
                          .most_shared_bytes = kWarpsBytes};
    return launch_items(compact_kernel<Part>, shape, launch, plan, batch);
  });
}

}  // namespace h5warp::kernels
