// libzfp's streams, given an index.
#include "engine/decoders/zfp_stream.hpp"

#include <gmock/gmock.h>

#include "codec/bit_writer.hpp"
#include "codec/cpu_codec.hpp"
#include "codec/fletcher32.hpp"
#include "hdf5/h5z_zfp_words.hpp"
#include "tests/fixtures/decoders.hpp"
#include "tests/support/libzfp.hpp"

namespace h5warp {
namespace {

class ZfpStream : public testing::Test {
 protected:
  void SetUp() override {
    if (!libzfp::is_available()) GTEST_SKIP() << "needs libzfp";
  }

  // Empty if the stream is refused.
  static Bytes indexed(const ChunkSpec& spec, Bytes stream, Isa isa = fastest_isa()) {
    const size_t size = stream.size();
    stream.resize(size + kStreamSlackBytes);
    const Plan plan = make_plan(spec);
    const auto encoded = index_stream(spec, plan, {stream.data(), size}, {.threads = 2, .isa = isa});
    if (!encoded) return {};
    EXPECT_LE(size, largest_stream(plan));
    EXPECT_LE(encoded->size(), largest_indexed(spec, plan, size));
    Bytes chunk(encoded->size());
    encoded->write(chunk.data());
    return chunk;
  }
};

TEST_F(ZfpStream, BecomesTheChunkThatOurEncoderWrites) {
  for_each_zfp_spec(400, 3, 4, [](const ChunkSpec& spec, Random& random) {
    for (const Texture texture : kTextures) {
      const Bytes values = make_values(random, spec, texture);
      const Bytes expected = encode(spec, values);
      for (const Isa isa : supported_isas())
        ASSERT_TRUE(same_bytes(indexed(spec, libzfp::compress(spec, values), isa), expected)) << name_of(isa);
    }
  });
}

TEST_F(ZfpStream, KeepsLibzfpsValuesWhereThatRuinedThem) {
  for_each_zfp_spec(401, 3, 4, [](const ChunkSpec& spec, Random& random) {
    Bytes values = make_values(random, spec, Texture::patchy);
    add_hazards(random, spec, values);
    const Bytes chunk = indexed(spec, libzfp::compress(spec, values));
    ASSERT_TRUE(same_bytes(decode_on_one_core(spec, chunk), libzfp::round_trip(spec, values)));
  });
}

TEST_F(ZfpStream, MayHaveManyRuns) {
  Random random(402);
  for (const Shape& shape : {Shape{200'001, 1, 1, 1, 1}, Shape{501, 403, 1, 1, 1}, Shape{61, 62, 63, 1, 1}}) {
    for (const Words& words : {accuracy(0.01), precision(32)}) {  // The second does not shrink.
      const ChunkSpec spec = spec_of(words, kFloat32, shape);
      const Bytes values = make_values(random, spec, Texture::noise);
      EXPECT_TRUE(same_bytes(decode_on_one_core(spec, indexed(spec, libzfp::compress(spec, values))),
                             libzfp::round_trip(spec, values)));
    }
  }
}

TEST_F(ZfpStream, IsRefusedUnlessItEndsWithItsBlocks) {
  Random random(403);
  const ChunkSpec spec = spec_of(accuracy(0.01), kFloat32, {20, 20, 20, 1, 1});
  Bytes stream = libzfp::compress(spec, make_values(random, spec));
  for (size_t size = 0; size + 8 < stream.size(); size += 97)
    EXPECT_THAT(indexed(spec, {stream.data(), stream.data() + size}), testing::IsEmpty()) << size;
  const Bytes expected = indexed(spec, stream);
  stream.resize(stream.size() + 20);
  EXPECT_TRUE(same_bytes(indexed(spec, stream), expected));
  stream.back() = std::byte{1};
  EXPECT_THAT(indexed(spec, stream), testing::IsEmpty());
}

TEST_F(ZfpStream, IsRefusedByItsDecoderForWhatIsWrong) {
  Random random(405);
  const ZfpStreamDecoder decoder(spec_of(accuracy(0.01), kFloat32, {20, 20, 1, 1, 1}), true);
  const auto fault = [&](const Bytes& stored) {
    Task task;
    task.chunk = {.size = stored.size(), .decoder = &decoder};
    task.lies_at(stored.data());
    const Needs needs = decoder.needs(task, Processor::cpu);
    Bytes staged(needs.window.size());
    return fault_in([&] { stage_on_its_own(task, needs, staged.data(), {}); });
  };
  const auto summed = [](Bytes stream, uint32_t error) {
    std::ranges::copy(std::bit_cast<std::array<std::byte, 4>>(fletcher32(stream) + error),
                      std::back_inserter(stream));
    return stream;
  };
  const Bytes stream = libzfp::compress(decoder.spec(), make_values(random, decoder.spec()));
  EXPECT_EQ(fault(summed(stream, 0)), Fault::none);
  EXPECT_EQ(fault(summed(stream, 1)), Fault::body_checksum);
  EXPECT_EQ(fault(summed({stream.begin(), stream.begin() + 100}, 0)), Fault::size);
  EXPECT_EQ(fault(Bytes(3)), Fault::size);
}

TEST_F(ZfpStream, WithFlippedBitsHasTheBlocksThatLibzfpFinds) {
  // A stream of one bit is a word, whose size depends on how libzfp was built.
  const size_t word = libzfp::compress(spec_of(accuracy(1), kFloat32, {4, 1, 1, 1, 1}), Bytes(16)).size();
  for_each_zfp_spec(404, 2, 4, [&](const ChunkSpec& spec, Random& random) {
    if (spec.mode == Mode::zfp_reversible) return;  // Some of its headers mean nothing.
    Bytes stream = libzfp::compress(spec, make_values(random, spec, Texture::patchy));
    for (int flip = 0; flip < 5; ++flip) stream[random() % stream.size()] ^= std::byte(1 << random() % 8);
    const Plan plan = make_plan(spec);
    stream.resize(largest_stream(plan) + kStreamSlackBytes);
    std::vector<UnitLength> lengths(plan.coded.units);
    const WordReader reader{stream.data(), static_cast<uint32_t>(largest_stream(plan) / 4)};
    stream.resize(word * divide_up(measure_units(plan, fastest_isa(), reader, 0, 0, lengths), 8 * word));
    Bytes expected(raw_bytes(spec));
    libzfp::decompress(spec, stream, expected);  // Which throws unless it ends there too.
    ASSERT_TRUE(same_bytes(decode_on_one_core(spec, indexed(spec, stream)), expected));
  });
}

// H5Z-ZFP's parameters, and the dataset that has them.
struct H5zZfpHeader {
  uint32_t signature = 0x70667a;
  uint32_t version = 5;
  uint32_t kind = 2;
  uint32_t rows = 8;
  uint32_t min_bits = 1;
  uint32_t max_bits = 100;
  uint32_t max_planes = 20;
  int32_t min_exponent = -5;
  size_t words = 6;
  ElementType type = kFloat32;
  Shape shape{12, rows, 1, 1, 1};

  [[nodiscard]] Words settings() const {
    Words stored(words + 8);
    BitWriter out(reinterpret_cast<std::byte*>(stored.data()));
    out.put(0x1000'5111, 32);
    out.put(signature | version << 24, 32);
    out.put(kind | 1 << 2, 4);
    for (const uint32_t length : {12U, rows}) out.put(length - 1, 24);
    out.put(0xfff, 12);
    for (const uint32_t bits : {min_bits, max_bits}) out.put(bits - 1, 15);
    out.put(max_planes - 1, 7);
    out.put(min_exponent + 16495, 15);
    return hdf5::settings_of_h5z_zfp(std::span(stored).first(words), type, shape);
  }
};

TEST(H5zZfpParameters, AreLeftToHdf5IfTheyAreStrange) {
  using Stated = H5zZfpHeader;
  EXPECT_EQ(Stated{}.settings(), (Words{14, 1, 100, 20, 0U - 5}));
  const std::array strange{Stated{.rows = 100, .words = 3},
                           Stated{.signature = 0x70667b, .type = {Kind::ieee_float, 4, true}},
                           Stated{.type = {Kind::opaque, 4}},
                           Stated{.type = {Kind::ieee_float, 4, false, 2}},
                           Stated{.type = {Kind::ieee_float, 4, true}},
                           Stated{.max_bits = 8},
                           Stated{.min_bits = 101},
                           Stated{.max_planes = 65},
                           Stated{.min_exponent = 1024}};
  for (size_t i = 0; i < strange.size(); ++i) EXPECT_THAT(strange[i].settings(), testing::IsEmpty()) << i;
}

TEST(H5zZfpParameters, AreRefusedIfTheyAreNewerOrAnotherDatasets) {
  using Stated = H5zZfpHeader;
  const auto expect_refusal = [](const Stated& header, const char* cause) {
    EXPECT_THAT([&] { return header.settings(); }, testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
  };
  expect_refusal({.version = 6}, "newer");
  for (const Stated& header :
       {Stated{.kind = 0}, Stated{.kind = 3}, Stated{.shape = {12, 9, 1, 1, 1}}, Stated{.rows = 1}})
    expect_refusal(header, "another type or chunk shape");
}

}  // namespace
}  // namespace h5warp
