// Takes the place of direct/cuda/ in a build without the CUDA Toolkit.
#include "direct/gpu_decode.hpp"

namespace h5warp {

void decode_on_gpu(const ChunkSpec& /*spec*/, std::span<const DecodeRequest> /*requests*/,
                   const GpuOptions& /*options*/) {
  throw GpuError("this h5warp was built without CUDA");
}

std::optional<int> started_gpu() { return std::nullopt; }

}  // namespace h5warp
