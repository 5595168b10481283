// A thread block for each chunk: see inflate/stream.cuh.
#include "kernels/architecture.hpp"
#include "kernels/foreign/decode.hpp"
#include "kernels/foreign/inflate/stream.cuh"
#include "kernels/tuning.hpp"

namespace h5warp::kernels::foreign {
namespace {

__global__ void __launch_bounds__(inflate::kThreads, tuning::kInflateBlocksPerProcessor)
    inflate_kernel(const __grid_constant__ ForeignBatch batch) {
  static_assert(sizeof(inflate::Shared) <= (inflate::kIsCramped ? kSharedBytesOfSm75 : kSharedBytesOfLater));
  extern __shared__ uint4 shared[];
  inflate::decode_request(*reinterpret_cast<inflate::Shared*>(shared), batch, blockIdx.x);
}

// The host knows only the roomy layout, and must ask which one the current device's code has.
cudaError_t get_inflate_shared_bytes(size_t& bytes) {
  thread_local int known_device = -1;
  thread_local size_t known_bytes = 0;
  int device = 0;
  if (const cudaError_t status = cudaGetDevice(&device); status != cudaSuccess) return status;
  if (device != known_device) {
    cudaFuncAttributes attributes{};
    const cudaError_t status =
        cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(inflate_kernel));
    if (status != cudaSuccess) return status;
    known_device = device;
    known_bytes = lesser(sizeof(inflate::Shared), most_shared_bytes(attributes.ptxVersion));
  }
  bytes = known_bytes;
  return cudaSuccess;
}

}  // namespace

uint32_t deflate_shared_bytes() { return sizeof(inflate::Shared); }

cudaError_t decode_deflate(const ForeignBatch& batch, const Launch& launch) {
  const auto* kernel = reinterpret_cast<const void*>(inflate_kernel);
  size_t shared_bytes = 0;
  cudaError_t status = get_inflate_shared_bytes(shared_bytes);
  if (status == cudaSuccess) status = allow_shared_bytes(kernel, shared_bytes);
  if (status != cudaSuccess) return status;
  void* arguments[] = {const_cast<ForeignBatch*>(&batch)};
  return cudaLaunchKernel(kernel, batch.count, inflate::kThreads, arguments, shared_bytes, launch.stream);
}

}  // namespace h5warp::kernels::foreign
