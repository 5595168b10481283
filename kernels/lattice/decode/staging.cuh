// Bringing a stream into shared memory.
#pragma once

#include "kernels/lattice/decode/job.cuh"

namespace h5warp::kernels::tiles {

// Starts to copy a stream from the chunk, in aligned pieces that its header and tail make safe to read.
__device__ __forceinline__ const uint32_t* start_staging(const Stream& stream, Cube& cube) {
  const auto skipped = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(stream.data) % sizeof(uint4));
  const auto* source = reinterpret_cast<const uint4*>(stream.data - skipped);
  const uint32_t pieces = lesser((skipped / 4 + stream.words_left + 3) / 4, Cube::kWords / 4);
  auto* staged = reinterpret_cast<uint4*>(cube.words);
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < pieces; i += kThreads) start_copy<sizeof(uint4)>(staged + i, source + i);
  return cube.words + skipped / 4;
}

// So that staging it need not wait for the device's memory.
__device__ __forceinline__ void prefetch(const Stream& stream) {
  constexpr uint32_t kLineWords = 32;
  if (kLineWords * threadIdx.x < stream.words_left)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(stream.data + size_t{4} * kLineWords * threadIdx.x));
}

}  // namespace h5warp::kernels::tiles
