// Memory and streams on a GPU, for code that does not include CUDA's headers. Failures throw a GpuError,
// as all does in a build without CUDA.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "codec/error.hpp"

struct CUstream_st;

namespace h5warp {

// No driver, no such device, no memory: anything but a fault in the data or the request.
class GpuError : public Error {
 public:
  using Error::Error;
};

// CUDA cannot be used in a process that was forked after it had started.
class GpuLostInFork : public GpuError {
 public:
  GpuLostInFork() : GpuError("this process was forked after CUDA had started") {}
};

class BuiltWithoutCuda : public GpuError {
 public:
  BuiltWithoutCuda() : GpuError("this h5warp was built without CUDA") {}
};

// CUDA's version, the driver that it needs, and the GPUs that there is code for. None without CUDA.
std::optional<std::string> describe_cuda_build();

// The device on which this process has already started CUDA, if any. Starts nothing.
std::optional<int> started_gpu();

// Freeing it waits for the device, so work on any stream may still be using it when its last owner goes.
std::shared_ptr<std::byte[]> allocate_on_device(uint64_t bytes, int device);

// From a bounded pool, for work that is ordered on that stream. Freeing it waits for nothing, and yet work on
// any stream may still be using it then: whoever gets it next follows all of that.
std::shared_ptr<std::byte[]> allocate_pooled(uint64_t bytes, int device, CUstream_st* stream);
// The same for what may be kept long, and so is not rounded up to suit a later user.
std::shared_ptr<std::byte[]> allocate_lasting(uint64_t bytes, int device, CUstream_st* stream);
// Frees the pool's idle memory on every device, and returns how much that was.
uint64_t empty_pool();

// A stream that waits for no other.
std::shared_ptr<CUstream_st> make_stream(int device);

// Throws an Error unless kernels on that device can use the address.
void require_on_device(const void* address, int device, const std::string& name);

// Of and to memory on which no work is under way.
void download(std::span<std::byte> to, const std::byte* from, int device);
void upload(std::byte* to, std::span<const std::byte> from, int device);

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
