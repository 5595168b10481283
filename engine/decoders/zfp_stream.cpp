#include "engine/decoders/zfp_stream.hpp"

#include <algorithm>

#include "codec/error.hpp"
#include "codec/fletcher32.hpp"
#include "engine/runs.hpp"

namespace h5warp {
namespace {

// libzfp ends a stream with up to a word of 64 bits, and a program may store its whole, zeroed buffer.
bool is_padding(std::span<const std::byte> rest) {
  return rest.size() < 8 || std::ranges::all_of(rest, [](std::byte byte) { return byte == std::byte{}; });
}

}  // namespace

uint64_t largest_stream(const Plan& plan) {
  constexpr uint64_t kRoomForHeader = 32;  // Which libzfp's own bound has.
  return divide_up(uint64_t{plan.zfp.grid.blocks} * plan.zfp.longest_block, 8) + kRoomForHeader;
}

uint64_t largest_indexed(const ChunkSpec& spec, const Plan& plan, uint64_t stream_bytes) {
  const uint64_t partitions = partition_count(plan.coded.units, default_partition_log2(spec.mode));
  const uint64_t bits = 8 * stream_bytes + uint64_t{plan.coded.units} * kLengthBits;
  return stored_bytes(lesser(bits / 32 + partitions * (kEntryWords + 2) + kTailWords, verbatim_words(spec)));
}

std::optional<EncodedChunk> index_stream(const ChunkSpec& spec, const Plan& plan,
                                         std::span<const std::byte> stream, const CpuOptions& options) {
  const zfp::Grid& grid = plan.zfp.grid;
  const uint32_t run_units = units_per_run(plan, default_partition_log2(spec.mode));
  auto runs = std::make_shared<std::vector<UnitRun>>();
  uint64_t bit = 0;
  for (uint32_t first = 0; first < grid.units; first += run_units) {
    const auto rest = stream.subspan(bit / 32 * 4);
    UnitRun& run = runs->emplace_back();
    run.stream = rest.data();
    run.first_bit = bit % 32;
    run.lengths.resize(lesser(run_units, grid.units - first));
    const WordReader reader{rest.data(),
                            static_cast<uint32_t>(lesser(divide_up(rest.size(), 4), kMaxPayloadWords))};
    bit += measure_units(plan, options.isa, reader, run.first_bit, first, run.lengths) - run.first_bit;
    if (bit > 8 * stream.size()) return std::nullopt;
  }
  if (!is_padding(stream.subspan(divide_up(bit, 8)))) return std::nullopt;
  return EncodedChunk::of_runs(
      spec, [runs, run_units](const Plan&, uint32_t first, uint32_t) { return (*runs)[first / run_units]; },
      options);
}

Needs ZfpStreamDecoder::needs(const Task& task, Processor /*processor*/) const {
  return {.staging = Needs::Staging::converted,
          .window = {.begin = 0, .end = largest_indexed(spec(), indexed_.plan(), task.chunk.size)},
          .then = &indexed_};
}

uint64_t ZfpStreamDecoder::convert(Task& task, const Needs& /*needs*/, std::byte* to,
                                   const CpuOptions& options) const {
  const auto memory = std::make_unique_for_overwrite<std::byte[]>(task.chunk.size + kStreamSlackBytes);
  std::span stream(memory.get(), task.chunk.size);
  read_stored(task, {{{.begin = 0, .end = stream.size()}}}, stream.data());
  std::ranges::fill(std::span(stream.data() + stream.size(), kStreamSlackBytes), std::byte{});
  if (has_fletcher32_) {
    if (stream.size() < 4) require_intact(Fault::size);
    stream = stream.first(stream.size() - 4);
    if (fletcher32(stream) != load_word(stream.data() + stream.size(), 0))
      require_intact(Fault::body_checksum);
  }
  const std::optional<EncodedChunk> chunk = index_stream(spec(), indexed_.plan(), stream, options);
  if (!chunk) throw DamagedChunk(Fault::size, 0, "its zfp blocks do not end where it does");
  chunk->write(to);
  task.chunk.verified = true;
  return chunk->size();
}

}  // namespace h5warp
