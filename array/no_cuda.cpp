// Takes the place of array/cuda/ in a build without the CUDA Toolkit.
#include "array/compress.hpp"
#include "array/write.hpp"
#include "engine/device_memory.hpp"

namespace h5warp {

// NOLINTBEGIN(readability-named-parameter)
void write_from_gpu(const Batcher&, const Store&, const Interrupt&) { throw BuiltWithoutCuda(); }
PackedChunks compress_on_gpu(const Batcher&, const Budget&, const Interrupt&) { throw BuiltWithoutCuda(); }
uint64_t gpu_scratch_bytes(const ArrayLayout&) { return 0; }
// NOLINTEND(readability-named-parameter)

}  // namespace h5warp
