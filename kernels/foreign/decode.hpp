// Each starts a fixed number of kernels on the stream, which unpack, check and place a batch's chunks.
#pragma once

#include <functional>

#include "kernels/foreign/batch.hpp"
#include "kernels/launch.hpp"

namespace h5warp::kernels::foreign {

cudaError_t decode_deflate(const ForeignBatch& batch, const Launch& launch);
cudaError_t decode_lz4(const ForeignBatch& batch, const Launch& launch);

// Of the thread block that takes one stream.
uint32_t deflate_shared_bytes();

// For another library's batched decoder. Each array is in device memory, with an entry for each request.
struct Delegation {
  const void** inputs;
  size_t* input_sizes;
  void** outputs;
  size_t* output_rooms;
  size_t* output_sizes;  // These two are for it to fill in. A status of 0 is success.
  int* statuses;
};

// `unpack` starts that decoder's work on the stream.
cudaError_t decode_delegated(const ForeignBatch& batch, const Delegation& delegation,
                             const std::function<void()>& unpack, const Launch& launch);

}  // namespace h5warp::kernels::foreign
