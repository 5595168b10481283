#include <cstring>

#include "codec/chunk/checksums.hpp"
#include "codec/error.hpp"
#include "codec/plan.hpp"
#include "direct/array/lane.hpp"
#include "direct/cpu_copy.hpp"
#include "direct/cpu_decode.hpp"
#include "direct/tuning.hpp"

namespace h5warp {
namespace {

class CpuLane final : public Lane {
 public:
  CpuLane(const ChunkSource& source, bool swaps_bytes, bool past_cache, const CpuOptions& options)
      : Lane(source, swaps_bytes), options_(options), past_cache_(past_cache) {}

  StoredChunk keep(StoredChunk chunk, std::byte* home) override {
    chunk = source().load(chunk, nullptr, home, options_.threads);
    if (chunk.form != StoredChunk::Form::coded) return chunk;
    Chunk opened{};
    Fault fault = open_chunk(home, chunk.size, layout().spec, make_plan(layout().spec).coded, opened);
    if (fault == Fault::none && !checksums_match(opened, 0, segment_count(opened.body_words), options_.isa))
      fault = Fault::body_checksum;
    if (fault != Fault::none) report_damage(layout(), chunk.number, fault);
    return chunk;
  }

  void finish() override {
    for (const bool verified : {false, true}) {
      const Slice::Requests& requests = slice().requests[verified ? 1 : 0];
      if (requests.list.empty()) continue;
      try {
        decode_on_cpu(layout().spec, requests.list, options_, verified ? Checksums::skip : Checksums::verify);
      } catch (const DamagedChunk& damage) {
        report_damage(layout(), requests.chunks[damage.request()], damage.fault());
      }
    }
    copy_on_cpu(layout().spec.type(), slice().copies, slice().lists, options_.threads);
    slice().clear();
    arena_.used = 0;
    selected_ = 0;
  }

 private:
  // A slice is decoded while its chunks are still in the cache.
  void make_room(const Needs& needs) override {
    const size_t bytes = needs.staged + needs.scratch;
    if (!arena_.has_room(bytes) || slice().size() >= tuning::kSliceRequests ||
        selected_ >= tuning::kCpuStretchBytes)
      finish();
    selected_ += needs.selected;
    if (arena_.has_room(bytes)) return;
    const size_t capacity = greater(bytes + bytes / 8, tuning::kCpuSliceBytes * options_.threads);
    buffer_.reset();
    buffer_ = std::make_unique_for_overwrite<std::byte[]>(capacity);
    arena_ = {.data = buffer_.get(), .capacity = capacity};
  }

  const std::byte* stage(StoredChunk& chunk, const ChunkBoxes& wanted) override {
    std::byte* staged = arena_.take(chunk.size);
    chunk = source().load(chunk, &wanted, staged, options_.threads);
    return staged;
  }

  const std::byte* stage_fill() override { return layout().fill.data(); }
  void redirect(Box& box) override { box.region.past_cache = past_cache_; }
  std::byte* take_scratch(size_t bytes) override { return arena_.take(bytes); }
  [[nodiscard]] bool reads_in_place() const override { return source().memory() != nullptr; }

  CpuOptions options_;
  bool past_cache_;
  std::unique_ptr<std::byte[]> buffer_;
  Arena arena_;
  uint64_t selected_ = 0;  // Bounded, so that an interrupt is soon answered.
};

}  // namespace

std::unique_ptr<Lane> make_cpu_lane(const ChunkSource& source, bool swaps_bytes, bool past_cache,
                                    const CpuOptions& options) {
  return std::make_unique<CpuLane>(source, swaps_bytes, past_cache, options);
}

}  // namespace h5warp
