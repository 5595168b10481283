#include "engine/cpu_encode.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <string>

#include "codec/chunk/checksums.hpp"
#include "codec/cpu_codec.hpp"
#include "codec/error.hpp"
#include "engine/compact_encode.hpp"
#include "engine/cpu_copy.hpp"
#include "engine/runs.hpp"
#include "platform/thread_pool.hpp"

namespace h5warp {
namespace {

UnitRun encode_run(const Plan& plan, const Region& source, uint32_t first_unit, uint32_t units, Isa isa) {
  UnitRun run;
  run.lengths.resize(units);
  run.memory = std::make_unique_for_overwrite<std::byte[]>(stream_capacity(plan, units));
  run.stream = run.memory.get();
  encode_units(plan, isa, source, first_unit, run.lengths, run.memory.get());
  return run;
}

void decode_run(const Plan& plan, const UnitRun& run, uint32_t first_unit, const Region& region, Isa isa) {
  std::vector<UnitSpan> spans;
  spans.reserve(run.lengths.size());
  uint32_t bit = run.first_bit;
  for (const UnitLength& length : run.lengths) {
    spans.push_back({.begin = bit, .end = bit + length.bits, .flagged = length.flagged});
    bit += length.bits;
  }
  if (!decode_units(plan, isa, {run.stream, divide_up(bit, 32)}, first_unit, spans, region))
    throw Error("internal error: a run of units does not decode");
}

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
    : EncodedChunk(
          spec,
          [values, isa = options.isa](const Plan& plan, uint32_t first_unit, uint32_t units) {
            return encode_run(plan, values, first_unit, units, isa);
          },
          is_lossy(spec.mode) ? std::nullopt : std::optional(values), options, partition_log2) {
  if (is_recoded(spec)) make_compact();
}

EncodedChunk EncodedChunk::of_runs(const ChunkSpec& spec, MakeRun make_run, const CpuOptions& options) {
  return {spec, std::move(make_run), std::nullopt, options, std::nullopt};
}

EncodedChunk EncodedChunk::verbatim(const ChunkSpec& spec, std::span<const std::byte> values,
                                    const CpuOptions& options) {
  return {spec, nullptr, source_region(spec, values), options, std::nullopt};
}

EncodedChunk::EncodedChunk(const ChunkSpec& spec, MakeRun make_run, std::optional<Region> exact_values,
                           const CpuOptions& options, std::optional<uint32_t> partition_log2)
    : spec_(spec),
      plan_(make_plan(spec)),
      make_run_(std::move(make_run)),
      exact_values_(exact_values),
      options_(options),
      partition_log2_(partition_log2.value_or(default_partition_log2(spec.mode))) {
  if (partition_log2_ > kMaxPartitionLog2)
    throw Error("a partition may hold at most " + std::to_string(1U << kMaxPartitionLog2) + " units");
  if (plan_.coded.codec == Codec::verbatim || !make_run_ || !encode_runs()) {
    runs_.clear();
    header_ = make_header(spec, Codec::verbatim, 0, verbatim_words(spec));
  }
}

UnitRun EncodedChunk::make_run(uint32_t run) const {
  return make_run_(plan_, run * run_units_, std::min(run_units_, plan_.coded.units - run * run_units_));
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
    const UnitRun units = make_run(run);
    runs_[run] = pack_run(units.stream, units.first_bit, units.lengths, partition_log2_);
    words += runs_[run].words.size();
  });
  if (words > most_words) return false;

  uint32_t offset = entry_words;
  run_offsets_.reserve(run_count_);
  for (const PackedRun& run : runs_) run_offsets_.push_back(std::exchange(offset, offset + run.words.size()));
  header_ = make_header(spec_, plan_.coded.codec, partition_log2_, words);
  return true;
}

void EncodedChunk::make_compact() {
  std::vector<std::byte> fast(size());
  write(fast.data());
  runs_.clear();
  compact_ = compacted(spec_, std::move(fast), options_);
  std::memcpy(&header_, compact_.data(), sizeof header_);
}

void EncodedChunk::write(std::byte* out) const {
  if (!compact_.empty()) return void(std::ranges::copy(compact_, out));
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
  if (!exact_values_) {
    // What the codec would have given, so that no value depends on whether its chunk shrank.
    parallel_for(run_count_, options_.threads, [&](size_t run) {
      decode_run(plan_, make_run(run), run * run_units_, whole_chunk(spec_, body), options_.isa);
    });
    return;
  }
  const Copy all = copy_between(whole_chunk(spec_, body), *exact_values_);
  copy_on_cpu(spec_.type(), {&all, 1}, {}, options_.threads);
}

}  // namespace h5warp
