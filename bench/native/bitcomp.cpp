// nvCOMP's Bitcomp on the same array, if the build found it.
#include "bench/native/timing.hpp"

#if __has_include(<nvcomp/native/bitcomp.h>)
#include <nvcomp/native/bitcomp.h>

#include "bench/native/array.hpp"
#include "codec/error.hpp"
#include "tests/support/device.hpp"

namespace h5warp::bench {
namespace {

void check(bitcompResult_t result) {
  if (result != BITCOMP_SUCCESS) throw Error("Bitcomp failed with status " + std::to_string(result));
}

GpuResult measure(const Job& job, double tolerance) {
  const size_t size = ChunkedArray(job).size();
  const DeviceBuffer values({job.values, size});
  const DeviceBuffer stored(bitcompMaxBuflen(size));
  bitcompHandle_t plan{};
  check(bitcompCreatePlan(&plan, size, BITCOMP_FP32_DATA, BITCOMP_LOSSY_FP_TO_SIGNED, BITCOMP_DEFAULT_ALGO));
  const auto step = static_cast<float>(2 * tolerance);

  GpuResult result{};
  result.encode_seconds = median_seconds([&] {
    check(
        bitcompCompressLossy_fp32(plan, reinterpret_cast<const float*>(values.data()), stored.data(), step));
  });
  result.fill_seconds = median_seconds([&] { cudaMemsetAsync(values.data(), 0xcd, size); });
  result.decode_seconds =
      median_seconds([&] { check(bitcompUncompress(plan, stored.data(), values.data())); });
  check(bitcompGetCompressedSize(stored.data(), &result.stored_bytes));
  check(bitcompDestroyPlan(plan));
  values.download({job.decoded, size});
  return result;
}

}  // namespace

extern "C" const char* time_bitcomp(const Job* job, double tolerance, GpuResult* result) {
  return reporting_errors([&] { *result = measure(*job, tolerance); });
}

}  // namespace h5warp::bench
#endif
