// Using a GPU as a guest in someone else's process.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

struct CUctx_st;

namespace h5warp::cuda {

// Throws a GpuError that says what was being done.
void check(cudaError_t status, const char* action);

// Not in a forked child, after a reset, or once CUDA has shut down. Starts nothing.
bool is_running(int device);

// Makes a device current for a scope, and gives the thread back as it was.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

  // Differs between devices, and after the host program resets one, which frees all that we held on it.
  [[nodiscard]] std::uint64_t context_id() const { return context_id_; }

 private:
  CUctx_st* callers_context_ = nullptr;
  cudaStreamCaptureMode capture_mode_ = cudaStreamCaptureModeRelaxed;
  std::uint64_t context_id_ = 0;
};

}  // namespace h5warp::cuda
