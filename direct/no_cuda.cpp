// Takes the place of direct/cuda/ in a build without the CUDA Toolkit.
#include "direct/array/compress.hpp"
#include "direct/array/write.hpp"
#include "direct/device_memory.hpp"

namespace h5warp {
namespace {

[[noreturn]] void refuse() { throw GpuError("this h5warp was built without CUDA"); }

}  // namespace

// NOLINTBEGIN(readability-named-parameter, readability-convert-member-functions-to-static)
void decode_on_gpu(const ChunkSpec&, std::span<const DecodeRequest>, const GpuOptions&) { refuse(); }
std::unique_ptr<Lane> make_gpu_lane(const ChunkSource&, const GpuLaneOptions&) { refuse(); }
std::shared_ptr<std::byte[]> allocate_on_device(uint64_t, int) { refuse(); }
void write_from_gpu(const Slicer&, const Store&, const Interrupt&) { refuse(); }
PackedChunks compress_on_gpu(const Slicer&, const Budget&, const Interrupt&) { refuse(); }
void require_on_device(const void*, int, const std::string&) { refuse(); }
void download(std::span<std::byte>, const std::byte*, int) { refuse(); }
void wait_for_stream(int, CUstream_st*) { refuse(); }
StreamMark::StreamMark(int device, CUstream_st*) : device_(device) { refuse(); }
void StreamMark::wait() const { refuse(); }
void StreamMark::make_stream_wait(CUstream_st*) const { refuse(); }

std::optional<int> started_gpu() { return std::nullopt; }
uint64_t gpu_scratch_bytes(const ArrayLayout&) { return 0; }
void wait_for_device(int) noexcept {}
bool is_pinned(const void*) { return false; }
// NOLINTEND(readability-named-parameter, readability-convert-member-functions-to-static)

}  // namespace h5warp
