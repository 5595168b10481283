// Memory and streams on a GPU, for code that does not include CUDA's headers. Failures throw a GpuError.
#pragma once

#include <memory>

#include "direct/gpu_decode.hpp"

namespace h5warp {

// Freeing it waits for the device, so work on any stream may still be using it when its last owner goes.
std::shared_ptr<std::byte[]> allocate_on_device(uint64_t bytes, int device);

// Throws an Error unless kernels on that device can use the address.
void require_on_device(const void* address, int device, const std::string& name);

// Of memory on which no work is under way.
void download(std::span<std::byte> to, const std::byte* from, int device);

// Whether it is host memory that kernels can write at the same address.
bool is_pinned(const void* address);

void wait_for_stream(int device, CUstream_st* stream);

// As freeing does, for memory that goes back to its owner.
void wait_for_device(int device) noexcept;

// Marks the work that is on a stream now.
class StreamMark {
 public:
  StreamMark(int device, CUstream_st* stream);

  void wait() const;
  void make_stream_wait(CUstream_st* stream) const;

 private:
  [[maybe_unused]] int device_;  // Not without CUDA.
  [[maybe_unused]] uint64_t context_ = 0;
  std::shared_ptr<void> event_;
};

}  // namespace h5warp
