#include "engine/decoders/own_format.hpp"

#include <algorithm>

#include "codec/chunk/checksums.hpp"
#include "codec/error.hpp"
#include "codec/touched.hpp"
#include "engine/decoders/cpu_decode.hpp"
#include "engine/tuning.hpp"

#ifdef H5WARP_HAS_CUDA
#include "engine/cuda/context.hpp"
#include "kernels/decode.hpp"
#endif

namespace h5warp {
namespace {

constexpr uint64_t kSummedBytes = uint64_t{4} * kSegmentWords;

// A part of a chunk is read in rounds, since each tells what the next one needs.
enum Round : uint8_t { kHeadRound, kRestOfIndexRound, kUnitsRound };

// Which of a body's segments are wanted.
class SegmentSet {
 public:
  explicit SegmentSet(const Chunk& chunk) : wanted_(segment_count(chunk.body_words)) {}

  void add_words(uint64_t begin, uint64_t end) {
    const uint64_t last = std::min<uint64_t>(divide_up(end, kSegmentWords), wanted_.size());
    for (uint64_t segment = begin / kSegmentWords; segment < last; ++segment) wanted_[segment] = true;
  }

  // Calls visit(first, end) for each stretch. A narrow gap costs less to read than another call would.
  template <class Visit>
  void each_stretch(Visit visit) const {
    for (uint32_t first = 0, end = 0; first < wanted_.size(); first = std::max(first + 1, end)) {
      if (!wanted_[first]) continue;
      end = first + 1;
      for (uint32_t next = end; next < wanted_.size() && next <= end + tuning::kSegmentsReadOver; ++next) {
        if (wanted_[next]) end = next + 1;
      }
      visit(first, end);
    }
  }

 private:
  std::vector<bool> wanted_;
};

SegmentSet segments_for(const ChunkSpec& spec, const Plan& plan, const Chunk& chunk,
                        std::span<const Box> boxes) {
  SegmentSet segments(chunk);
  for (const Box& box : boxes) {
    for (const WordRange words : touched_words(spec, plan, chunk, box.region))
      segments.add_words(words.begin, words.end);
  }
  return segments;
}

void require_checksums(const Chunk& chunk, uint32_t first, uint32_t end, Isa isa = fastest_isa()) {
  if (!checksums_match(chunk, first, end, isa)) require_intact(Fault::body_checksum);
}

}  // namespace

Shape OwnDecoder::block_shape() const { return h5warp::block_shape(plan_); }

bool OwnDecoder::equals(const Decoder& other) const {
  return this == &other || (spec() == other.spec() && dynamic_cast<const OwnDecoder*>(&other) != nullptr);
}

Needs OwnDecoder::needs(const Task& task, Processor /*processor*/) const {
  // Of a chunk that is longer than any can be, only the header is looked at.
  Needs needs{.staging = Needs::Staging::whole,
              .window = {.begin = 0, .end = lesser(task.chunk.size, largest_chunk())}};
  if (task.keeps() || task.is_in_memory() || needs.window.end != task.chunk.size ||
      task.chunk.size < tuning::kGapsInAPartlyReadChunk * task.source->free_gap())
    return needs;
  uint64_t elements = 0;
  for (const Box& box : task.boxes) elements += element_count(box.region);
  if (2 * elements * spec().element_size <= raw_bytes(spec())) needs.staging = Needs::Staging::ranges;
  return needs;
}

Chunk OwnDecoder::open(const std::byte* chunk, uint64_t size) const {
  Chunk opened{};
  require_intact(open_chunk(chunk, size, spec(), plan_.coded, opened));
  return opened;
}

// The parts are verified here, since a GPU would verify the whole chunk.
bool OwnDecoder::list_ranges(Task& task, unsigned round, const std::byte* chunk,
                             std::vector<ByteRange>& ranges) const {
  const uint64_t size = task.chunk.size;
  // The header, the checksums, and the index if that is as our encoder makes it.
  const uint32_t usual_index = index_words(plan_, plan_.coded.codec, default_partition_log2(spec().mode));
  const uint64_t head = lesser(body_offset(size / 4) + kSummedBytes * segment_count(usual_index), size);
  if (round == kHeadRound) return ranges.push_back({.begin = 0, .end = head}), true;

  const Chunk opened = open(chunk, size);
  const auto add_segments = [&](uint32_t first, uint32_t end) {
    const uint64_t body = body_offset(opened.body_words);
    const ByteRange range{.begin = greater(body + kSummedBytes * first, head),
                          .end = lesser(body + kSummedBytes * end, size)};
    if (range.begin < range.end) ranges.push_back(range);
  };
  const uint32_t index = segment_count(head_words(plan_, opened));
  if (round == kRestOfIndexRound) return add_segments(0, index), true;
  if (round == kUnitsRound) {
    require_checksums(opened, 0, index);
    return segments_for(spec(), plan_, opened, task.boxes).each_stretch(add_segments), true;
  }
  segments_for(spec(), plan_, opened, task.boxes).each_stretch([&](uint32_t first, uint32_t end) {
    require_checksums(opened, first, end);
  });
  task.chunk.verified = true;
  return false;
}

void OwnDecoder::decode(std::span<const DecodeRequest> requests, bool verified,
                        const CpuOptions& options) const {
  decode_on_cpu(spec(), plan_, requests, options, verified ? Checksums::skip : Checksums::verify);
}

void OwnDecoder::verify(std::span<const std::byte> chunk, const CpuOptions& options) const {
  const Chunk opened = open(chunk.data(), chunk.size());
  require_checksums(opened, 0, segment_count(opened.body_words), options.isa);
}

#ifdef H5WARP_HAS_CUDA
uint64_t OwnDecoder::gpu_scratch_bytes(uint64_t requests) const {
  return requests * sizeof(kernels::OpenRequest);
}

void OwnDecoder::launch(const GpuRequests& requests) const {
  const kernels::Batch batch{.requests = requests.on_device,
                             .opened = reinterpret_cast<kernels::OpenRequest*>(requests.scratch),
                             .verdict = requests.verdict,
                             .count = requests.on_host.size(),
                             .extent = kernels::measure_batch(spec(), plan_, requests.on_host)};
  cuda::check(
      kernels::decode_batch(spec(), plan_, batch, {.stream = requests.stream, .verify = !requests.verified}),
      "starting the decoder");
}
#else
uint64_t OwnDecoder::gpu_scratch_bytes(uint64_t /*requests*/) const { return 0; }
void OwnDecoder::launch(const GpuRequests& requests) const { Decoder::launch(requests); }
#endif

bool OwnDecoder::gpu_outruns(const CpuOptions& cpu, bool is_one_chunk) const {
  const tuning::Offload& rule = tuning::kOffloads[static_cast<size_t>(preferred_codec(plan_))];
  if (is_one_chunk && raw_bytes(spec()) < rule.least_bytes) return false;
  if (is_one_chunk && raw_bytes(spec()) < rule.least_threaded_bytes) return true;
  return cpu.threads < rule.threads_to_match[static_cast<size_t>(cpu.isa)];
}

}  // namespace h5warp
