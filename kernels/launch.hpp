#pragma once

#include <cuda_runtime_api.h>

#include "codec/portable.hpp"

namespace h5warp::kernels {

struct Launch {
  cudaStream_t stream = nullptr;
  bool verify = true;            // Only for chunks that have been verified before may it be false.
  uint32_t max_items = 1 << 30;  // In one grid, which then covers a terabyte of chunks or more.
  uint32_t least_blocks = 4096;  // A thread block takes several tiles only while it leaves this many.
};

}  // namespace h5warp::kernels
