// Checks each chunk's header where it lies, a thread for each request.
#include "kernels/tuning.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels {
namespace {

__global__ void open_kernel(WorkItems items, const __grid_constant__ ChunkSpec spec,
                            const __grid_constant__ Plan plan, Batch batch) {
  items.take([&](uint64_t group, uint32_t) {
    const uint64_t number = group * kWarpSize + lane_id();
    if (number >= batch.count) return;
    const DecodeRequest& request = batch.requests[number];
    OpenRequest opened{};
    if (const Fault fault = open_chunk(request.chunk, request.chunk_size, spec, plan.coded, opened.chunk);
        fault != Fault::none) {
      report(batch, number, fault);
    } else if (opened.chunk.codec == plan.coded.codec && plan.coded.units != 0 &&
               element_count(request.region) != 0) {
      opened.units = units_around(plan, request.region);
    }
    batch.opened[number] = opened;
  });
}

}  // namespace

cudaError_t open_requests(const ChunkSpec& spec, const Plan& plan, const Batch& batch, const Launch& launch) {
  const ItemShape shape{
      .requests = divide_up(batch.count, kWarpSize), .per_request = 1, .block_warps = tuning::kWarpsPerBlock};
  return launch_items(open_kernel, shape, launch, spec, plan, batch);
}

}  // namespace h5warp::kernels
