// Reading little of a large chunk: only what is needed is read, and all that is read is verified.
#include <atomic>

#include "engine/decoders/own_format.hpp"
#include "engine/decoders/values.hpp"
#include "engine/executor.hpp"
#include "tests/fixtures/compact_samples.hpp"
#include "tests/fixtures/decoders.hpp"

namespace h5warp {
namespace {

class CountingSource final : public ByteSource {
 public:
  explicit CountingSource(Bytes bytes) : ByteSource(Kind::file, 16), bytes_(std::move(bytes)) {}

  [[nodiscard]] std::optional<size_t> read(std::span<const Transfer> transfers) const override {
    for (const Transfer& transfer : transfers) {
      std::memcpy(transfer.to, &bytes_.at(transfer.position), transfer.size);
      bytes_read += transfer.size;
    }
    return std::nullopt;
  }

  mutable std::atomic<uint64_t> bytes_read = 0;

 private:
  Bytes bytes_;
};

// Its last rows are wanted, which lie far from its index.
struct SlicedChunk {
  SlicedChunk(const Words& words, Codec codec, const Shape& shape, uint32_t rows)
      : spec(spec_of(words, kFloat32, shape)), begin{0, shape[1] - rows, 0, 0, 0} {
    // So many distinct values give a compact chunk a long model, and a partition for each unit a long index.
    Random random(44);
    std::vector<float> palette(codec == Codec::compact ? 3000 : 100);
    for (float& value : palette) value = static_cast<float>(random() % 1'000'000) / 7;
    Bytes values = make_values(random, spec);
    for (size_t i = 0; i < values.size() / 4 && codec != Codec::verbatim; ++i)
      set_element(values, i, palette[random() % palette.size()]);
    chunk = encode(spec, values, {}, 0);
    EXPECT_EQ(header_of(chunk).codec, codec);
    expected = box_of(spec, decode_on_one_core(spec, chunk), begin, shape);
  }

  // Only the checksum is changed, so nothing else can refuse it.
  [[nodiscard]] std::array<Bytes, 2> with_first_or_last_segment_damaged() const {
    std::array<Bytes, 2> damaged{chunk, chunk};
    damaged[0][sizeof(Header)] ^= std::byte{1};
    const size_t last = (header_of(chunk).body_words - kTailWords - 1) / kSegmentWords;
    damaged[1][sizeof(Header) + 4 * last] ^= std::byte{1};
    return damaged;
  }

  [[nodiscard]] Region box_in(Bytes& values) const {
    values.resize(expected.size());
    return packed_region(values.data(), 4, begin, spec.shape);
  }

  ChunkSpec spec;
  Shape begin;
  Bytes chunk;
  Bytes expected;
};

const std::vector<SlicedChunk>& sliced_chunks() {
  static const std::vector<SlicedChunk> kChunks{{{}, Codec::verbatim, {2048, 16, 1, 1, 1}, 2},
                                                {precision(16), Codec::zfp, {2048, 20, 1, 1, 1}, 8},
                                                {keep_bits(12), Codec::lattice, {64, 512, 1, 1, 1}, 2},
                                                {as_compact({}), Codec::compact, {16384, 3, 1, 1, 1}, 1}};
  return kChunks;
}

using SliceDamage = EachDecoder;
H5WARP_FOR_EACH_DECODER(SliceDamage);

TEST_P(SliceDamage, ToItsIndexOrItsValuesFailsTheChecksum) {
  for (const SlicedChunk& sliced : sliced_chunks()) {
    const auto damaged = sliced.with_first_or_last_segment_damaged();
    for (size_t i = header_of(sliced.chunk).codec == Codec::verbatim ? 1 : 0; i < damaged.size(); ++i) {
      Bytes values;
      const DecodeRequest request = request_for(damaged[i], sliced.box_in(values));
      EXPECT_EQ(fault_in([&] { GetParam().decode(sliced.spec, {&request, 1}, values); }),
                Fault::body_checksum)
          << describe(sliced.spec) << ", " << i;
    }
  }
}

// Returns the chunk as it is staged, with other bytes where nothing was read.
Bytes staged_in_ranges(const Decoder& decoder, const Bytes& chunk, const Box& box) {
  const CountingSource source(chunk);
  Task task;
  task.chunk = {.size = chunk.size(), .decoder = &decoder};
  task.source = &source;
  task.boxes = {box};
  const Needs needs = decoder.needs(task, Processor::cpu);
  Bytes staged(chunk.size(), std::byte{0xcd});
  stage_on_its_own(task, needs, &staged[needs.window.begin], {});
  EXPECT_LT(source.bytes_read, chunk.size() * 2 / 3) << describe(decoder.spec());
  return staged;
}

TEST(Staging, ReadsAndVerifiesWhatASliceNeeds) {
  for (const SlicedChunk& sliced : sliced_chunks()) {
    const OwnDecoder decoder(sliced.spec);
    Bytes values;
    const Box box = Box::all_of(sliced.box_in(values));
    const Bytes staged = staged_in_ranges(decoder, sliced.chunk, box);
    const DecodeRequest request = request_for(staged, box.region);
    decoder.decode({&request, 1}, true, {});
    EXPECT_TRUE(same_bytes(values, sliced.expected)) << describe(sliced.spec);

    const auto damaged = sliced.with_first_or_last_segment_damaged();
    for (size_t i = header_of(sliced.chunk).codec == Codec::verbatim ? 1 : 0; i < damaged.size(); ++i)
      EXPECT_EQ(fault_in([&] { staged_in_ranges(decoder, damaged[i], box); }), Fault::body_checksum)
          << describe(sliced.spec) << ", " << i;
  }
}

TEST(Staging, ReadsOnlyTheSelectedRowsOfPlainValues) {
  Random random(45);
  const ValuesDecoder decoder(spec_of({}, kFloat32, {64, 16, 1, 1, 1}));
  const Bytes chunk = make_values(random, decoder.spec());
  const Box stepped{.region = packed_region(nullptr, 4, {0, 1, 0, 0, 0}, {64, 16, 1, 1, 1}),
                    .counts = {64, 3, 1, 1, 1},
                    .steps = {1, 7, 1, 1, 1}};
  constexpr std::array<uint64_t, 3> kListed{1, 4, 15};
  const Box listed{
      .region = stepped.region, .counts = stepped.counts, .list_axis = 1, .positions = kListed.data()};
  for (const auto& [box, middle] : {std::pair(stepped, 8U), std::pair(listed, 4U)}) {
    const Bytes staged = staged_in_ranges(decoder, chunk, box);
    for (const size_t row : {1U, middle, 15U})
      EXPECT_TRUE(
          same_bytes(std::span(staged).subspan(256 * row, 256), std::span(chunk).subspan(256 * row, 256)))
          << row;
  }
}

TEST(Staging, LetsThreadsShareValuesThatGoStraightToTheResult) {
  const ValuesDecoder decoder(spec_of({}, kInt64, {1 << 18, 1, 1, 1, 1}));
  Bytes chunk(raw_bytes(decoder.spec()));
  for (size_t i = 0; i < chunk.size() / 8; i += 100) set_element(chunk, i, i);
  const CountingSource source(chunk);
  Bytes values(chunk.size());
  Task task;
  task.chunk = {.size = chunk.size(), .decoder = &decoder};
  task.source = &source;
  task.boxes = {Box::all_of(whole_chunk(decoder.spec(), values.data()))};
  TaskList tasks;
  tasks.add(task);
  run_on_cpu(tasks, {.threads = 2}, {});
  EXPECT_TRUE(same_bytes(values, chunk));
}

}  // namespace
}  // namespace h5warp
