// Every kernel here hands its work out a warp at a time, and no warp waits for another.
#pragma once

#include "kernels/stages.hpp"

namespace h5warp::kernels {

constexpr uint32_t kAllLanes = ~0U;

__device__ inline uint32_t lane_id() { return threadIdx.x % kWarpSize; }

// Calls work(request, part) for this warp's share of `requests` times `parts` tasks.
template <class Work>
__device__ __forceinline__ void for_each_task(uint64_t requests, uint32_t parts, Work work) {
  const uint32_t block_warps = blockDim.x / kWarpSize;
  // Through a shuffle, which tells the compiler that the whole warp has the same value.
  const uint32_t warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  for (uint64_t task = uint64_t{blockIdx.x} * block_warps + warp; task < requests * parts;
       task += uint64_t{gridDim.x} * block_warps) {
    work(task / parts, static_cast<uint32_t>(task % parts));
  }
}

__device__ inline void report(const Batch& batch, uint64_t request, Fault fault) {
  atomicMin(batch.verdict, make_verdict(request, fault));
}

struct BlockShape {
  uint32_t warps;
  size_t shared_bytes = 0;
};

template <class... Parameters>
cudaError_t launch_warps(void (*kernel)(Parameters...), uint64_t warps, BlockShape block,
                         const Launch& launch, std::type_identity_t<Parameters>... arguments) {
  const auto blocks = static_cast<uint32_t>(lesser(divide_up(warps, block.warps), launch.max_blocks));
  void* addresses[] = {&arguments...};
  return cudaLaunchKernel(kernel, blocks, block.warps * kWarpSize, addresses, block.shared_bytes,
                          launch.stream);
}

}  // namespace h5warp::kernels
