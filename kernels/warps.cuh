// Every kernel here gives each warp one work item, or each thread block a few, and none waits for another.
#pragma once

#include "codec/divisor.hpp"
#include "kernels/architecture.hpp"
#include "kernels/lanes.cuh"
#include "kernels/stages.hpp"

namespace h5warp::kernels {

// One launch's work: the same number of items for each of some consecutive requests.
struct WorkItems {
  uint64_t first_request;
  uint32_t count;
  Divisor per_request;

  // Calls work(request, item of that request), unless there is none left for this warp.
  template <class Work>
  __device__ __forceinline__ void take(Work work) const {
    // Through a shuffle, which tells the compiler that the whole warp has the same value.
    run(blockIdx.x * (blockDim.x / kWarpSize) + __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0), work);
  }

  // The same for the block's item with that number. Neighbouring blocks take neighbouring items together.
  template <class Work>
  __device__ __forceinline__ void take_of_block(uint32_t number, Work work) const {
    run(lesser(blockIdx.x + uint64_t{number} * gridDim.x, count), work);
  }

 private:
  template <class Work>
  __device__ __forceinline__ void run(uint32_t item, Work work) const {
    const uint32_t request = per_request.quotient(item);
    if (item < count) work(first_request + request, item - request * per_request.value);
  }
};

__device__ inline void report(const Batch& batch, uint64_t request, Fault fault) {
  atomicMin(batch.verdict, make_verdict(request, fault));
}

struct ItemShape {
  uint64_t requests;
  uint32_t per_request;
  uint32_t block_warps;
  uint32_t block_items = block_warps;
  size_t shared_bytes = 0;
  size_t most_shared_bytes = 0;  // In any launch of the kernel, since other threads start it too.
};

// A loop in the kernel would cost it registers, so a batch beyond one grid takes several.
template <class... Parameters>
cudaError_t launch_items(void (*kernel)(WorkItems, Parameters...), ItemShape shape, const Launch& launch,
                         std::type_identity_t<Parameters>... arguments) {
  if (shape.per_request == 0) return cudaSuccess;
  const uint32_t requests_at_once = greater(launch.max_items / shape.per_request, 1);
  cudaError_t status = shape.shared_bytes == 0
                           ? cudaSuccess
                           : allow_shared_bytes(reinterpret_cast<const void*>(kernel),
                                                greater(shape.shared_bytes, shape.most_shared_bytes));
  for (uint64_t first = 0; first < shape.requests && status == cudaSuccess; first += requests_at_once) {
    const auto requests = static_cast<uint32_t>(lesser(shape.requests - first, requests_at_once));
    WorkItems items{.first_request = first,
                    .count = requests * shape.per_request,
                    .per_request = Divisor::of(shape.per_request)};
    void* addresses[] = {&items, &arguments...};
    status =
        cudaLaunchKernel(reinterpret_cast<const void*>(kernel), divide_up(items.count, shape.block_items),
                         shape.block_warps * kWarpSize, addresses, shape.shared_bytes, launch.stream);
  }
  return status;
}

// For a kernel whose thread blocks take up to `most` items in turn, if that leaves enough blocks.
inline uint32_t items_per_block(uint64_t items, uint32_t most, const Launch& launch) {
  return lesser(divide_up(items, launch.least_blocks), most);
}

}  // namespace h5warp::kernels
