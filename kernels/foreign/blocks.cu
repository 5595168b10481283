// Chunks that take three kernels: LZ4's, and those that another library unpacks.
//
//   open     a thread block for each chunk      its checksum, and where its LZ4 blocks are
//   unpack   a warp for each stretch (lz4.cuh)  or the other library's own kernels
//   place    a thread for each 8 elements (place.cuh)
#include "kernels/foreign/checksums.cuh"
#include "kernels/foreign/decode.hpp"
#include "kernels/foreign/lz4.cuh"
#include "kernels/foreign/place.cuh"
#include "kernels/tuning.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels::foreign {
namespace {

__global__ void open_lz4_kernel(const __grid_constant__ ForeignBatch batch) {
  __shared__ Sums sums;
  open_request(sums, batch, blockIdx.x, [&] { return lz4::find_blocks(batch, blockIdx.x); });
}

__global__ void lz4_kernel(WorkItems items, const __grid_constant__ ForeignBatch batch) {
  items.take([&](uint32_t request, uint32_t stretch) { lz4::unpack_stretch(batch, request, stretch); });
}

// That decoder gets no bytes of a chunk that has failed its checksum.
__global__ void delegate_kernel(const __grid_constant__ ForeignBatch batch, Delegation delegation) {
  __shared__ Sums sums;
  const uint32_t request = blockIdx.x;
  open_request(sums, batch, request, [] { return Fault::none; });
  if (threadIdx.x != 0) return;
  delegation.inputs[request] = batch.packed(request);
  delegation.input_sizes[request] = batch.opened(request).is_sound ? batch.packed_bytes(request) : 0;
  delegation.outputs[request] = batch.unpacked(request);
  delegation.output_rooms[request] = batch.recipe.unpacked_bytes();
}

__global__ void place_kernel(WorkItems items, const __grid_constant__ ForeignBatch batch,
                             Delegation delegation) {
  items.take([&](uint32_t request, uint32_t item) {
    const Opened opened = batch.opened(request);
    if (!opened.is_sound) return;
    if (delegation.statuses != nullptr && item == 0) {
      if (delegation.statuses[request] != 0) return report(batch, request, Fault::stream);
      if (delegation.output_sizes[request] != batch.recipe.unpacked_bytes())
        return report(batch, request, Fault::decoded_size);
    }
    place(batch, request, opened.block_bytes, item * kWarpSize + lane_id(),
          items.per_request.value * kWarpSize);
  });
}

template <class... Parameters>
cudaError_t open_all(void (*kernel)(ForeignBatch, Parameters...), ForeignBatch batch, const Launch& launch,
                     Parameters... more) {
  void* arguments[] = {&batch, &more...};
  const uint32_t threads = batch.recipe.sums_stored ? kSummingThreads : kWarpSize;
  return cudaLaunchKernel(reinterpret_cast<const void*>(kernel), batch.count, threads, arguments, 0,
                          launch.stream);
}

cudaError_t place_all(const ForeignBatch& batch, const Delegation& delegation, const Launch& launch) {
  const ItemShape shape{.requests = batch.count,
                        .per_request = divide_up(batch.recipe.elements, tuning::kPlacedElements),
                        .block_warps = tuning::kWarpsPerBlock};
  return launch_items(place_kernel, shape, launch, batch, delegation);
}

}  // namespace

cudaError_t decode_lz4(const ForeignBatch& batch, const Launch& launch) {
  cudaError_t status = open_all(open_lz4_kernel, batch, launch);
  const ItemShape shape{.requests = batch.count,
                        .per_request = batch.recipe.stretches(),
                        .block_warps = tuning::kLz4WarpsPerBlock};
  if (status == cudaSuccess) status = launch_items(lz4_kernel, shape, launch, batch);
  return status == cudaSuccess ? place_all(batch, {}, launch) : status;
}

cudaError_t decode_delegated(const ForeignBatch& batch, const Delegation& delegation,
                             const std::function<void()>& unpack, const Launch& launch) {
  const cudaError_t status = open_all(delegate_kernel, batch, launch, delegation);
  if (status != cudaSuccess) return status;
  unpack();
  return place_all(batch, delegation, launch);
}

}  // namespace h5warp::kernels::foreign
