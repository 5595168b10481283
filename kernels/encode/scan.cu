#include <cub/device/device_scan.cuh>

#include "kernels/encode/scan.hpp"

namespace h5warp::kernels {

// CUB would tell only with a device at hand. It takes about 32 bytes for a thousand items, and refuses too
// few.
size_t scan_scratch_bytes(uint64_t items) { return 8192 + items / 4; }

cudaError_t scan(RunningSums lengths, uint64_t items, std::byte* scratch, const Launch& launch) {
  cudaError_t status = cudaSuccess;
  // A pass starts with the last sum of the one before, which is its carry.
  for (uint64_t first = 0; first < items && status == cudaSuccess; first += launch.max_items) {
    size_t bytes = scan_scratch_bytes(items);
    const auto count = static_cast<int>(lesser(items - first, launch.max_items) + 1);
    uint64_t* sums = lengths.sums + first;
    status = cub::DeviceScan::InclusiveSum(scratch, bytes, sums, sums, count, launch.stream);
  }
  return status;
}

}  // namespace h5warp::kernels
