#include "direct/cpu_encode.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <string>

#include "codec/chunk/checksums.hpp"
#include "codec/cpu_codec.hpp"
#include "codec/error.hpp"
#include "direct/cpu_copy.hpp"
#include "direct/runs.hpp"
#include "direct/thread_pool.hpp"

namespace h5warp {
namespace {

// A run's units one after another, before they are packed into partitions.
class RunStream {
 public:
  RunStream(const Plan& plan, const Region& source, uint32_t first_unit, uint32_t run_units, Isa isa)
      : plan_(plan),
        isa_(isa),
        first_unit_(first_unit),
        lengths_(std::min(run_units, plan.coded.units - first_unit)),
        stream_(std::make_unique_for_overwrite<std::byte[]>(stream_capacity(plan, lengths_.size()))) {
    encode_units(plan, isa, source, first_unit, lengths_, stream_.get());
  }

  [[nodiscard]] PackedRun pack(uint32_t partition_log2) const {
    return pack_run(stream_.get(), lengths_, partition_log2);
  }

  void decode(const Region& region) const {
    std::vector<UnitSpan> spans;
    spans.reserve(lengths_.size());
    uint32_t bit = 0;
    for (const UnitLength& length : lengths_) {
      spans.push_back({.begin = bit, .end = bit + length.bits, .flagged = length.flagged});
      bit += length.bits;
    }
    if (!decode_units(plan_, isa_, {stream_.get(), divide_up(bit, 32)}, first_unit_, spans, region)) {
      throw Error("internal error: the encoder's output does not decode");
    }
  }

 private:
  const Plan& plan_;
  Isa isa_;
  uint32_t first_unit_;
  std::vector<UnitLength> lengths_;
  std::unique_ptr<std::byte[]> stream_;
};

// A Region serves both directions, so its pointer is not const. The encoder only reads through it.
Region source_region(const ChunkSpec& spec, std::span<const std::byte> values) {
  if (values.size() != raw_bytes(spec)) {
    throw Error("a chunk has " + std::to_string(values.size()) + " bytes, but its type and shape make " +
                std::to_string(raw_bytes(spec)));
  }
  return whole_chunk(spec, const_cast<std::byte*>(values.data()));
}

}  // namespace

EncodedChunk::EncodedChunk(const ChunkSpec& spec, std::span<const std::byte> values,
                           const CpuOptions& options, std::optional<uint32_t> partition_log2)
    : EncodedChunk(spec, source_region(spec, values), options, partition_log2) {}

EncodedChunk::EncodedChunk(const ChunkSpec& spec, const Region& values, const CpuOptions& options,
                           std::optional<uint32_t> partition_log2)
    : spec_(spec),
      plan_(make_plan(spec)),
      values_(values),
      options_(options),
      partition_log2_(partition_log2.value_or(default_partition_log2(spec.mode))) {
  if (partition_log2_ > kMaxPartitionLog2)
    throw Error("a partition may hold at most " + std::to_string(1U << kMaxPartitionLog2) + " units");
  if (plan_.coded.codec == Codec::verbatim || !encode_runs()) {
    runs_.clear();
    header_ = make_header(spec, Codec::verbatim, 0, verbatim_words(spec));
  }
}

// Returns false, as soon as that is clear, if the chunk would be larger than its values.
bool EncodedChunk::encode_runs() {
  run_units_ = units_per_run(plan_, partition_log2_);
  run_count_ = divide_up(plan_.coded.units, run_units_);
  runs_.resize(run_count_);
  const uint32_t entry_words = kEntryWords * partition_count(plan_.coded.units, partition_log2_);
  const uint32_t most_words = verbatim_words(spec_);

  std::atomic<uint64_t> words = entry_words + kTailWords;
  parallel_for(run_count_, options_.threads, [&](size_t run) {
    if (words > most_words) return;
    runs_[run] = RunStream(plan_, values_, run * run_units_, run_units_, options_.isa).pack(partition_log2_);
    words += runs_[run].words.size();
  });
  if (words > most_words) return false;

  uint32_t offset = entry_words;
  run_offsets_.reserve(run_count_);
  for (const PackedRun& run : runs_) run_offsets_.push_back(std::exchange(offset, offset + run.words.size()));
  header_ = make_header(spec_, plan_.coded.codec, partition_log2_, words);
  return true;
}

void EncodedChunk::write(std::byte* out) const {
  std::byte* body = out + body_offset(header_.body_words);
  codec() == Codec::verbatim ? write_verbatim(body) : write_runs(body);
  std::memcpy(out, &header_, sizeof header_);

  constexpr uint32_t kTaskSegments = tuning::kCopyBytes / (4 * kSegmentWords);
  const Chunk chunk = view_chunk(out, header_);
  const uint32_t segments = segment_count(header_.body_words);
  parallel_for(divide_up(segments, kTaskSegments), options_.threads, [&](size_t task) {
    const uint32_t first = task * kTaskSegments;
    write_checksums(chunk, first, std::min(first + kTaskSegments, segments), out + sizeof header_,
                    options_.isa);
  });
}

void EncodedChunk::write_runs(std::byte* body) const {
  const unsigned threads = std::min<size_t>(options_.threads, divide_up(size(), tuning::kCopyBytes));
  parallel_for(run_count_, threads, [&](size_t run) {
    place_run(runs_[run], run * run_units_ >> partition_log2_, run_offsets_[run], body);
  });
  std::memset(body + size_t{4} * (header_.body_words - kTailWords), 0, size_t{4} * kTailWords);
}

void EncodedChunk::write_verbatim(std::byte* body) const {
  std::memset(body + size_t{4} * (header_.body_words - 1), 0, 4);
  if (is_lossy(spec_.mode)) {
    // What the codec would have given, so that no value depends on whether its chunk shrank.
    parallel_for(run_count_, options_.threads, [&](size_t run) {
      RunStream(plan_, values_, run * run_units_, run_units_, options_.isa).decode(whole_chunk(spec_, body));
    });
    return;
  }
  const Copy all = copy_between(whole_chunk(spec_, body), values_);
  copy_on_cpu(spec_.type(), {&all, 1}, {}, options_.threads);
}

}  // namespace h5warp
