// Decoding on a GPU. A build without CUDA has these too, and they say so.
#pragma once

#include <optional>
#include <span>

#include "codec/error.hpp"
#include "codec/request.hpp"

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

enum class Memory : uint8_t { host, device };

struct GpuOptions {
  int device = 0;
  Memory chunks = Memory::host;        // On the device they must be aligned to 4 bytes.
  Memory destinations = Memory::host;  // On the device they must be aligned to the element's parts.
  std::optional<CUstream_st*> stream;  // Without one, the work waits for nothing else on the device.
};

// Starts CUDA if need be, and returns once the batch is decoded and verified. The calling thread's current
// device stays as it was. Throws DamagedChunk for the first request that fails; the destinations then hold
// unspecified values.
void decode_on_gpu(const ChunkSpec& spec, std::span<const DecodeRequest> requests, const GpuOptions& options);

// The device on which this process has already started CUDA, if any. Starts nothing.
std::optional<int> started_gpu();

}  // namespace h5warp
