// Compressing an array within a GPU, on the caller's stream.
#include <algorithm>

#include "array/compress.hpp"
#include "array/cuda/batch_encoder.hpp"
#include "engine/cuda/workspace.hpp"
#include "engine/device_memory.hpp"
#include "engine/tuning.hpp"

namespace h5warp {
namespace {

using cuda::BatchEncoder;
using cuda::check;

// The scratch for batches of some chunks: their tables, and then the encoder's.
class ScratchSizes {
 public:
  ScratchSizes(const ArrayLayout& layout, uint64_t merged_bytes)
      : layout_(layout), merged_bytes_(merged_bytes) {}

  [[nodiscard]] uint64_t tables(uint64_t chunks) const {
    const uint64_t copies = merged_bytes_ != 0 ? 1 + boxes_in_a_chunk(layout_) : 0;
    return padded_size(chunks * (sizeof(Region) + copies * sizeof(Copy)));
  }
  [[nodiscard]] uint64_t all(uint64_t chunks) const {
    return tables(chunks) + BatchEncoder::scratch_bytes(layout_, merged_bytes_, chunks);
  }

  [[nodiscard]] uint64_t for_full_speed() const { return all(chunks_within(tuning::kCompressScratchBytes)); }

  [[nodiscard]] uint64_t chunks_in(std::span<std::byte> scratch) const {
    const uint64_t chunks = chunks_within(scratch.size());
    if (all(chunks) > scratch.size()) throw TooSmall("scratch", scratch.size(), all(chunks));
    return chunks;
  }

 private:
  // At least one, whether it fits or not.
  [[nodiscard]] uint64_t chunks_within(uint64_t bytes) const {
    const uint64_t most = std::min({layout_.chunk_count(), tuning::kMostCompressedChunks,
                                    greater(tuning::kMostCompressedBytes / raw_bytes(layout_.spec), 1)});
    uint64_t chunks = 1;
    for (uint64_t step = std::bit_floor(most); step != 0; step /= 2) {
      if (chunks + step <= most && all(chunks + step) <= bytes) chunks += step;
    }
    return chunks;
  }

  const ArrayLayout& layout_;
  uint64_t merged_bytes_;
};

class Compressor {
 public:
  Compressor(const Batcher& batcher, std::span<std::byte> scratch, const Interrupt& interrupt)
      : batcher_(batcher),
        interrupt_(interrupt),
        scratch_(scratch),
        needs_(batcher.layout(), batcher.scratch_bytes()),
        chunks_(needs_.chunks_in(scratch)),
        tables_(needs_.tables(chunks_)),
        encoder_(batcher, chunks_, scratch.data() + tables_.size(), stream_) {}

  PackedChunks into(std::span<std::byte> out) {
    PackedChunks packed;
    for (uint64_t first = 0; first < batcher_.chunks(); first += chunks_)
      encode(first, out.subspan(std::min<uint64_t>(packed.bytes, out.size())), packed);
    return packed;
  }

  // The size is known only once the last batch is encoded, so the others wait apart until then. If the
  // GPU has no room for those beside the result, they are encoded again.
  PackedChunks into_new_memory() {
    PackedChunks packed;
    std::vector<Waiting> waiting;
    bool has_room = true;
    const auto with_room = [&](auto allocate) {
      try {
        if (has_room) return allocate();
      } catch (const GpuError&) {
        has_room = false;
        waiting.clear();
      }
      return std::shared_ptr<std::byte[]>();
    };
    uint64_t start = 0;
    for (uint64_t first = 0;; first += chunks_, start = packed.bytes) {
      encode(first, {}, packed);
      if (first + chunks_ >= batcher_.chunks()) break;
      const uint64_t bytes = packed.bytes - start;
      if (std::shared_ptr memory = with_room([&] { return allocate_pooled(bytes, device_, stream_); })) {
        encoder_.place({memory.get(), bytes});
        waiting.push_back({.memory = std::move(memory), .start = start, .bytes = bytes});
      }
    }
    packed.memory = with_room([&] { return allocate_lasting(packed.bytes, device_, stream_); });
    if (!has_room) return again(packed.bytes);

    encoder_.place({packed.memory.get() + start, packed.bytes - start});
    for (const Waiting& batch : waiting) {
      check(cudaMemcpyAsync(packed.memory.get() + batch.start, batch.memory.get(), batch.bytes,
                            cudaMemcpyDeviceToDevice, stream_),
            "copying");
    }
    check(cudaStreamSynchronize(stream_), "encoding");
    return packed;
  }

 private:
  struct Waiting {
    std::shared_ptr<std::byte[]> memory;
    uint64_t start;
    uint64_t bytes;
  };

  // Waits for the batch's sizes, and adds them.
  void encode(uint64_t first, std::span<std::byte> out, PackedChunks& packed) {
    if (interrupt_) interrupt_();
    encoder_.cut(first);
    encoder_.start(scratch_.data(), tables_.data(), out);
    const std::vector<uint64_t>& numbers = encoder_.batch().chunks;
    std::vector<uint32_t> sizes(numbers.size());
    check(cudaMemcpyAsync(sizes.data(), encoder_.sizes(), sizes.size() * sizeof(uint32_t),
                          cudaMemcpyDeviceToHost, stream_),
          "encoding");
    check(cudaStreamSynchronize(stream_), "encoding");
    for (size_t i = 0; i < numbers.size(); ++i) packed.add(numbers[i], sizes[i]);
  }

  PackedChunks again(uint64_t bytes) {
    std::shared_ptr memory = allocate_on_device(bytes, device_);
    PackedChunks packed = into({memory.get(), bytes});
    if (packed.bytes > bytes) throw Error("the values changed while they were being compressed");
    packed.memory = std::move(memory);
    return packed;
  }

  const Batcher& batcher_;
  const Interrupt& interrupt_;
  int device_ = batcher_.values().device.value_or(0);
  cudaStream_t stream_ = batcher_.values().stream;
  std::span<std::byte> scratch_;
  ScratchSizes needs_;
  uint64_t chunks_;  // In a batch.
  std::vector<std::byte> tables_;
  BatchEncoder encoder_;
};

}  // namespace

uint64_t gpu_scratch_bytes(const ArrayLayout& layout) {
  const ScratchSizes needs(
      layout, is_whole_chunks(layout, select_all(layout.dims)) ? 0 : padded_size(raw_bytes(layout.spec)));
  return needs.for_full_speed();
}

PackedChunks compress_on_gpu(const Batcher& batcher, const Budget& budget, const Interrupt& interrupt) {
  const int device = batcher.values().device.value_or(0);
  const cuda::DeviceScope scope(device);
  std::optional<cuda::WorkspaceLease> lease;
  const uint64_t own_bytes = ScratchSizes(batcher.layout(), batcher.scratch_bytes()).for_full_speed();
  const std::span scratch = budget.scratch
                                ? *budget.scratch
                                : std::span((*lease.emplace(scope)).scratch.reserve(own_bytes), own_bytes);
  Compressor compressor(batcher, scratch, interrupt);
  return budget.out ? compressor.into(*budget.out) : compressor.into_new_memory();
}

}  // namespace h5warp
