#include "direct/cuda/context.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <string>

#include "direct/gpu_decode.hpp"

namespace h5warp {
namespace {

// glibc leaves dl_iterate_phdr's lock held in a forked child, so a fork waits until no thread of ours has it.
constinit std::mutex listing;
[[gnu::constructor]] void make_forks_wait() {
  pthread_atfork([] { listing.lock(); }, [] { listing.unlock(); }, [] { listing.unlock(); });
}

// Grows each time the process loads a library.
uint64_t libraries_ever_loaded() {
  uint64_t count = 0;
  const auto read_count = [](dl_phdr_info* library, size_t /*size*/, void* result) {
    *static_cast<uint64_t*>(result) = library->dlpi_adds;
    return 1;  // Every library has the same count.
  };
  const std::scoped_lock lock(listing);
  dl_iterate_phdr(read_count, &count);
  return count;
}

// The few driver calls that can look at CUDA's state without starting it.
class Driver {
 public:
  // Finds the driver only if something has already loaded it.
  Driver() : handle_(loaded_handle()) {}

  [[nodiscard]] bool is_loaded() const { return handle_ != nullptr; }

  template <class Function, class... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    auto* function = is_loaded() ? reinterpret_cast<Function*>(dlsym(handle_, name)) : nullptr;
    return function != nullptr && function(arguments...) == CUDA_SUCCESS;
  }

 private:
  static void* loaded_handle() {
    static constinit std::atomic<void*> handle{nullptr};
    if (handle != nullptr) return handle;
    // Failing to find it means a search of the file system, too slow to repeat for every chunk.
    static constinit std::atomic<uint64_t> loaded_when_last_missing{0};
    const uint64_t loaded = libraries_ever_loaded();
    if (loaded == loaded_when_last_missing) return nullptr;
    if (void* found = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) return handle = found;
    loaded_when_last_missing = loaded;
    return nullptr;
  }

  void* handle_;
};

#define H5WARP_DRIVER_CALL(function, ...) Driver().call<decltype(function)>(#function, __VA_ARGS__)

constinit std::atomic<pid_t> process_that_started_cuda{0};

bool forked_after_our_start() {
  return process_that_started_cuda != 0 && process_that_started_cuda != getpid();
}

bool is_active(int device) {
  unsigned flags = 0;
  int active = 0;
  return H5WARP_DRIVER_CALL(cuDevicePrimaryCtxGetState, device, &flags, &active) && active != 0;
}

void select_device(int device) {
  if (forked_after_our_start()) throw GpuLostInFork();
  const bool driver_was_loaded = Driver().is_loaded();
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  // This is how a child learns that the host program, not we, had started CUDA.
  if (status == cudaErrorInitializationError && driver_was_loaded) throw GpuLostInFork();
  if (status == cudaErrorInsufficientDriver && !Driver().is_loaded())
    throw GpuError("no NVIDIA driver is installed");
  cuda::check(status, "looking for a GPU");
  process_that_started_cuda = getpid();
  if (device >= devices) {
    throw GpuError("there is no GPU " + std::to_string(device) + "; this process sees " +
                   std::to_string(devices));
  }
  cuda::check(cudaSetDevice(device), "selecting the GPU");
}

}  // namespace

std::optional<int> started_gpu() {
  int devices = 0;
  if (forked_after_our_start() || !H5WARP_DRIVER_CALL(cuDeviceGetCount, &devices)) return std::nullopt;

  if (CUdevice current = 0; H5WARP_DRIVER_CALL(cuCtxGetDevice, &current) && is_active(current))
    return current;
  for (int device = 0; device < devices; ++device) {
    if (is_active(device)) return device;
  }
  return std::nullopt;
}

namespace cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, unless it has ended the context.
  throw GpuError(std::string("CUDA failed while ") + action + ": " + cudaGetErrorString(status));
}

bool is_running(int device) { return !forked_after_our_start() && is_active(device); }

// Through the driver, since the runtime would restore a thread that had no context by creating one.
DeviceScope::DeviceScope(int device) {
  if (!forked_after_our_start()) H5WARP_DRIVER_CALL(cuCtxGetCurrent, &callers_context_);
  select_device(device);
  // Otherwise our calls would break a graph that another thread is capturing.
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  unsigned long long id = device;
  H5WARP_DRIVER_CALL(cuCtxGetId, nullptr, &id);
  context_id_ = id;
}

DeviceScope::~DeviceScope() {
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  H5WARP_DRIVER_CALL(cuCtxSetCurrent, callers_context_);
}

}  // namespace cuda
}  // namespace h5warp
