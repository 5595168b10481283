// Other filters align nothing.
#pragma once

#include "kernels/foreign/batch.hpp"
#include "kernels/lanes.cuh"

namespace h5warp::kernels::foreign {

// The `count` bytes there, at most 8, and any others above them. It reads only aligned words that have some.
__device__ __forceinline__ uint64_t load_bytes(const uint8_t* from, uint32_t count = 8) {
  const uint32_t skew = reinterpret_cast<uintptr_t>(from) % 8;
  const auto* words = reinterpret_cast<const uint64_t*>(from - skew);
  return skew + count <= 8 ? words[0] >> 8 * skew : words[0] >> 8 * skew | words[1] << (64 - 8 * skew);
}

__device__ __forceinline__ uint32_t load_big_endian(const uint8_t* from) {
  return uint32_t{from[0]} << 24 | uint32_t{from[1]} << 16 | uint32_t{from[2]} << 8 | from[3];
}

__device__ inline void report(const ForeignBatch& batch, uint32_t request, Fault fault) {
  atomicMin(batch.verdict, make_verdict(request, fault));
}

}  // namespace h5warp::kernels::foreign
