// Takes the place of engine/cuda/ in a build without the CUDA Toolkit.
#include "engine/executor.hpp"

namespace h5warp {
namespace {

[[noreturn]] void refuse() { throw BuiltWithoutCuda(); }

}  // namespace

// NOLINTBEGIN(readability-named-parameter, readability-convert-member-functions-to-static)
void run_on_gpu(TaskStream&, const GpuExecution&, const Interrupt&) { refuse(); }
std::shared_ptr<std::byte[]> allocate_on_device(uint64_t, int) { refuse(); }
std::shared_ptr<std::byte[]> allocate_pooled(uint64_t, int, CUstream_st*) { refuse(); }
std::shared_ptr<std::byte[]> allocate_lasting(uint64_t, int, CUstream_st*) { refuse(); }
std::shared_ptr<CUstream_st> make_stream(int) { refuse(); }
void require_on_device(const void*, int, const std::string&) { refuse(); }
void download(std::span<std::byte>, const std::byte*, int) { refuse(); }
void upload(std::byte*, std::span<const std::byte>, int) { refuse(); }
void wait_for_stream(int, CUstream_st*) { refuse(); }
StreamMark::StreamMark(int device, CUstream_st*) : device_(device) { refuse(); }
void StreamMark::wait() const { refuse(); }
void StreamMark::make_stream_wait(CUstream_st*) const { refuse(); }

std::optional<std::string> describe_cuda_build() { return std::nullopt; }
std::optional<int> started_gpu() { return std::nullopt; }
uint64_t empty_pool() { return 0; }
void wait_for_device(int) noexcept {}
bool is_pinned(const void*) { return false; }
// NOLINTEND(readability-named-parameter, readability-convert-member-functions-to-static)

}  // namespace h5warp
