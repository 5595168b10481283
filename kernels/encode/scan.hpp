// From lengths to offsets, within segments and across them.
#pragma once

#include "kernels/launch.hpp"

namespace h5warp::kernels {

// One running sum goes through all segments, so their boundaries need no care, whatever their lengths. It has
// an entry more than there are items.
struct RunningSums {
  uint64_t* sums;

  // Before the scan.
  H5WARP_INLINE void set_length(uint64_t item, uint64_t length) const {
    if (item == 0) sums[0] = 0;
    sums[item + 1] = length;
  }

  // After it: the offset of an item in the segment that starts at `first`, or that segment's length.
  [[nodiscard]] H5WARP_INLINE uint64_t between(uint64_t first, uint64_t item) const {
    return sums[item] - sums[first];
  }
};

size_t scan_scratch_bytes(uint64_t items);

// In passes of at most `launch.max_items` items.
cudaError_t scan(RunningSums lengths, uint64_t items, std::byte* scratch, const Launch& launch);

}  // namespace h5warp::kernels
