// What the lanes of one warp do together.
#pragma once

#include "kernels/warp_size.hpp"

namespace h5warp::kernels {

constexpr uint32_t kAllLanes = ~0U;

__device__ inline uint32_t lane_id() { return threadIdx.x % kWarpSize; }

// The sum of this lane's value and those of the `reach` lanes before it. The whole warp calls this.
// It is Kogge and Stone's scan: each round doubles how far back the sums go.
__device__ __forceinline__ uint32_t warp_prefix_sum(uint32_t value, uint32_t reach) {
  H5WARP_UNROLL
  for (uint32_t distance = 1; distance < kWarpSize; distance *= 2) {
    const uint32_t below = __shfl_up_sync(kAllLanes, value, distance);
    if (reach >= distance) value += below;
  }
  return value;
}

enum class Reduction : uint8_t { sum, least, most, ones };

template <Reduction Kind, class T>
__device__ __forceinline__ T combine(T a, T b) {
  if constexpr (Kind == Reduction::sum) return a + b;
  if constexpr (Kind == Reduction::least) return lesser(a, b);
  if constexpr (Kind == Reduction::most) return greater(a, b);
  if constexpr (Kind == Reduction::ones) return a | b;
}

// The whole warp calls this, and each lane gets the result: by one instruction if there is one, or a
// butterfly.
template <Reduction Kind, class T>
__device__ __forceinline__ T warp_reduce(T value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) == 4) {
    if constexpr (Kind == Reduction::sum) return __reduce_add_sync(kAllLanes, value);
    if constexpr (Kind == Reduction::least) return __reduce_min_sync(kAllLanes, value);
    if constexpr (Kind == Reduction::most) return __reduce_max_sync(kAllLanes, value);
    if constexpr (Kind == Reduction::ones) return __reduce_or_sync(kAllLanes, value);
  } else
#endif
  {
    H5WARP_UNROLL
    for (int distance = 1; distance < kWarpSize; distance *= 2)
      value = combine<Kind, T>(value, __shfl_xor_sync(kAllLanes, value, distance));
    return value;
  }
}

}  // namespace h5warp::kernels
