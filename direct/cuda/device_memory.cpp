#include "direct/device_memory.hpp"

#include <string>

#include "direct/cuda/context.hpp"

namespace h5warp {
namespace {

using cuda::check;

// Calls tidy(scope), unless that would start the device again.
template <class Tidy>
void if_running(int device, Tidy tidy) noexcept {
  try {
    if (cuda::is_running(device)) tidy(cuda::DeviceScope(device));
  } catch (const std::exception&) {
    return;  // CUDA has shut down, and taken everything along.
  }
}

// Releases nothing in a forked child, or once the host program has reset the device.
template <class Release>
auto releaser(int device, const cuda::DeviceScope& scope, Release release) {
  return [=, context = scope.context_id()](void* resource) noexcept {
    if_running(device, [&](const cuda::DeviceScope& now) {
      if (now.context_id() == context) release(resource);
    });
  };
}

void require_context(const cuda::DeviceScope& scope, uint64_t context) {
  if (scope.context_id() != context) throw GpuError("the GPU has been reset, which freed this array");
}

cudaPointerAttributes attributes_of(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "looking at a buffer");
  return attributes;
}

}  // namespace

std::shared_ptr<std::byte[]> allocate_on_device(uint64_t bytes, int device) {
  const cuda::DeviceScope scope(device);
  void* data = nullptr;
  check(cudaMalloc(&data, greater(bytes, 1)), ("allocating " + std::to_string(bytes) + " bytes").c_str());
  return {static_cast<std::byte*>(data), releaser(device, scope, [](void* memory) {
            cudaDeviceSynchronize();
            cudaFree(memory);
          })};
}

void require_on_device(const void* address, int device, const std::string& name) {
  const cuda::DeviceScope scope(device);
  const cudaPointerAttributes attributes = attributes_of(address);
  if (attributes.devicePointer != address ||
      (attributes.type == cudaMemoryTypeDevice && attributes.device != device))
    throw Error(name + " is not in the memory of cuda:" + std::to_string(device));
}

void download(std::span<std::byte> to, const std::byte* from, int device) {
  const cuda::DeviceScope scope(device);
  check(cudaMemcpyAsync(to.data(), from, to.size(), cudaMemcpyDeviceToHost, cudaStreamPerThread),
        "downloading");
  check(cudaStreamSynchronize(cudaStreamPerThread), "downloading");
}

bool is_pinned(const void* address) {
  const std::optional<int> device = started_gpu();
  if (!device) return false;
  const cuda::DeviceScope scope(*device);
  const cudaPointerAttributes attributes = attributes_of(address);
  return attributes.type == cudaMemoryTypeHost && attributes.devicePointer == address;
}

void wait_for_stream(int device, CUstream_st* stream) {
  const cuda::DeviceScope scope(device);
  check(cudaStreamSynchronize(stream), "waiting for the stream");
}

void wait_for_device(int device) noexcept {
  if_running(device, [](const cuda::DeviceScope& /*scope*/) { cudaDeviceSynchronize(); });
}

StreamMark::StreamMark(int device, CUstream_st* stream) : device_(device) {
  const cuda::DeviceScope scope(device);
  context_ = scope.context_id();
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  event_ = std::shared_ptr<void>(
      event, releaser(device, scope, [](void* done) { cudaEventDestroy(static_cast<cudaEvent_t>(done)); }));
  check(cudaEventRecord(event, stream), "recording an event");
}

void StreamMark::wait() const {
  const cuda::DeviceScope scope(device_);
  require_context(scope, context_);
  check(cudaEventSynchronize(static_cast<cudaEvent_t>(event_.get())), "decoding");
}

void StreamMark::make_stream_wait(CUstream_st* stream) const {
  const cuda::DeviceScope scope(device_);
  require_context(scope, context_);
  check(cudaStreamWaitEvent(stream, static_cast<cudaEvent_t>(event_.get())), "ordering the streams");
}

}  // namespace h5warp
