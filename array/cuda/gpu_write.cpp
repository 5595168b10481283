// A write from a GPU. One batch is encoded while the one before is downloaded, and the one before that
// stored.
#include <algorithm>
#include <deque>

#include "array/cuda/batch_encoder.hpp"
#include "array/write.hpp"
#include "engine/cuda/workspace.hpp"
#include "engine/tuning.hpp"

namespace h5warp {
namespace {

using cuda::BatchEncoder;
using cuda::check;

constexpr size_t kStages = 3;

uint64_t largest_chunk(const Batcher& batcher) {
  return padded_size(stored_bytes(verbatim_words(batcher.layout().spec)));
}

// Takes batches through the stages, one at a time.
class Carrier {
 public:
  Carrier(const cuda::DeviceScope& scope, const Batcher& batcher, uint64_t chunks)
      : batcher_(batcher),
        lease_(scope),
        workspace_(*lease_),
        out_(workspace_.staged.reserve(chunks * largest_chunk(batcher)), chunks * largest_chunk(batcher)),
        encoder_(batcher, chunks,
                 workspace_.scratch.reserve(
                     BatchEncoder::scratch_bytes(batcher.layout(), batcher.scratch_bytes(), chunks)),
                 workspace_.stream) {}

  void encode(uint64_t first) {
    const size_t table_bytes = padded_size(encoder_.cut(first));
    const size_t count = encoder_.batch().chunks.size();
    std::byte* pinned = workspace_.pinned.reserve(table_bytes + count * sizeof(uint32_t));
    sizes_ = {reinterpret_cast<uint32_t*>(pinned + table_bytes), count};
    encoder_.start(workspace_.device.reserve(table_bytes), pinned, out_);
    if (batcher_.encodes()) {
      start_download(sizes_.data(), encoder_.sizes(), sizes_.size_bytes());
    } else {
      std::ranges::fill(sizes_, raw_bytes(batcher_.layout().spec));
    }
  }

  void download() {
    check(cudaStreamSynchronize(workspace_.stream), "encoding");
    size_t bytes = 0;
    for (const uint32_t size : sizes_) bytes += padded_size(size);
    landed_ = workspace_.staged_on_host.reserve(bytes);
    start_download(landed_, batcher_.encodes() ? out_.data() : encoder_.merged(), bytes);
  }

  void store(const Store& store) {
    check(cudaStreamSynchronize(workspace_.stream), "downloading");
    for (size_t i = 0; i < sizes_.size(); landed_ += padded_size(sizes_[i++]))
      store(encoder_.batch().chunks[i], {landed_, sizes_[i]});
  }

 private:
  void start_download(void* to, const void* from, size_t bytes) const {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, workspace_.stream), "downloading");
  }

  const Batcher& batcher_;
  cuda::WorkspaceLease lease_;
  cuda::Workspace& workspace_;
  std::span<std::byte> out_;
  BatchEncoder encoder_;
  std::span<uint32_t> sizes_;
  std::byte* landed_ = nullptr;
};

}  // namespace

void write_from_gpu(const Batcher& batcher, const Store& store, const Interrupt& interrupt) {
  const cuda::DeviceScope scope(batcher.values().device.value_or(0));
  check(cudaStreamSynchronize(batcher.values().stream), "waiting for the stream");
  const uint64_t chunk_bytes =
      BatchEncoder::scratch_bytes(batcher.layout(), batcher.scratch_bytes(), 1) + largest_chunk(batcher);
  const uint64_t chunks = std::clamp<uint64_t>(tuning::kGpuWriteBytes / chunk_bytes, 1, batcher.chunks());
  const uint64_t batches = divide_up(batcher.chunks(), chunks);

  // Chunks that are too large to have several under way go through all stages in turn.
  const size_t lag = chunk_bytes > tuning::kMostGpuWriteBytes / kStages ? 0 : 1;
  std::deque<Carrier> carriers;
  while (carriers.size() < std::min<uint64_t>(1 + (kStages - 1) * lag, batches))
    carriers.emplace_back(scope, batcher, chunks);
  for (uint64_t step = 0; step < batches + (kStages - 1) * lag; ++step) {
    if (interrupt) interrupt();
    const auto carrier_at = [&](size_t stage) {
      const uint64_t batch = step - stage * lag;
      return batch < batches ? &carriers[batch % carriers.size()] : nullptr;
    };
    if (Carrier* carrier = carrier_at(0)) carrier->encode(step * chunks);
    if (Carrier* carrier = carrier_at(1)) carrier->download();
    if (Carrier* carrier = carrier_at(2)) carrier->store(store);
  }
}

}  // namespace h5warp
