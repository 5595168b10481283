// Choosing where values that end in host memory are decoded.
#pragma once

#include <functional>
#include <span>

#include "codec/request.hpp"
#include "direct/cpu_options.hpp"

namespace h5warp {

// The two ways get the reason for the choice, for the log.
struct Offloadable {
  std::function<bool()> is_faster;  // On a GPU that has been started.
  std::function<void(int device, const char* reason)> on_gpu;
  std::function<void(const char* reason)> on_cpu;
};

// Does the work where H5WARP_DEVICE says.
void offload(const Offloadable& work);

// Whether they decode more slowly than pageable memory can be copied from a GPU.
bool has_too_few_threads(const ChunkSpec& spec, const CpuOptions& cpu);

// Decodes a whole chunk into `values` where H5WARP_DEVICE says, and logs where that was.
void decode_chunk(const ChunkSpec& spec, std::span<const std::byte> chunk, std::byte* values);

}  // namespace h5warp
