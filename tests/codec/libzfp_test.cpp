// Our blocks and values against libzfp's, in every mode, type and rank.
#include "tests/support/libzfp.hpp"

#include "codec/cpu_codec.hpp"
#include "tests/fixtures/decoders.hpp"

namespace h5warp {
namespace {

void need_libzfp() {
  if (!libzfp::is_available()) GTEST_SKIP() << "needs libzfp";
}

class Libzfp : public testing::Test {
 protected:
  void SetUp() override { need_libzfp(); }
};

// All of a chunk's blocks, one after another, as libzfp lays them out.
Bytes bare_stream(const ChunkSpec& spec, Bytes& values, Isa isa) {
  const Plan plan = make_plan(spec);
  std::vector<UnitLength> lengths(plan.coded.units);
  Bytes stream(stream_capacity(plan, plan.coded.units));
  encode_units(plan, isa, whole_chunk(spec, values.data()), 0, lengths, stream.data());
  size_t bits = 0;
  for (const UnitLength& length : lengths) {
    EXPECT_FALSE(length.flagged);
    bits += length.bits;
  }
  stream.resize(divide_up(bits, 8));
  return stream;
}

TEST_F(Libzfp, WritesTheSameBlocks) {
  for_each_zfp_spec(1, 12, 4, [](const ChunkSpec& spec, Random& random) {
    for (const Texture texture : kTextures) {
      Bytes values = make_values(random, spec, texture);
      const Bytes expected = libzfp::compress(spec, values);
      for (const Isa isa : supported_isas()) {
        Bytes stream = bare_stream(spec, values, isa);
        ASSERT_LT(expected.size() - stream.size(), 8U) << name_of(isa);
        stream.resize(expected.size());
        ASSERT_TRUE(same_bytes(stream, expected)) << name_of(isa);
      }
    }
  });
}

TEST_F(Libzfp, WritesTheSameReversibleBlocksForAnyValues) {
  for_each_zfp_spec(2, 2, 4, [](const ChunkSpec& shaped, Random& random) {
    const ChunkSpec spec =
        spec_of(reversible(), {.kind = shaped.kind, .size = shaped.element_size}, shaped.shape);
    Bytes values = make_values(random, spec, Texture::patchy);
    add_hazards(random, spec, values);
    const Bytes expected = libzfp::compress(spec, values);
    for (const Isa isa : supported_isas()) {
      Bytes stream = bare_stream(spec, values, isa);
      stream.resize(expected.size());
      ASSERT_TRUE(same_bytes(stream, expected)) << name_of(isa);
    }
  });
}

class LibzfpValues : public EachDecoder {
 protected:
  void SetUp() override {
    EachDecoder::SetUp();
    if (!HasFailure()) need_libzfp();
  }
};
H5WARP_FOR_EACH_DECODER(LibzfpValues);

TEST_P(LibzfpValues, AreOursInEveryModeTypeAndRank) {
  for_each_zfp_spec(3, 3, 4, [](const ChunkSpec& spec, Random& random) {
    for (const Texture texture : kTextures) {
      const Bytes values = make_values(random, spec, texture);
      ASSERT_TRUE(same_bytes(decode(spec, encode(spec, values)), libzfp::round_trip(spec, values)));
    }
  });
}

TEST_P(LibzfpValues, AreOursForEveryPartialBlock) {
  Random random(4);
  for (uint32_t lengths = 0; lengths < 256; ++lengths) {
    std::array<uint64_t, 4> dims{};
    for (int axis = 0; axis < 4; ++axis) dims[axis] = 5 + (lengths >> 2 * axis & 3);
    const int rank = std::max(1, divide_up<int>(std::bit_width(lengths), 2));
    dims[rank - 1] += 64;  // Enough to shrink, so that the chunk is coded.
    const ChunkSpec spec = spec_of(precision(14), kFloat32, fold_shape(std::span(dims).first(rank)));
    const Bytes values = make_values(random, spec);
    const Bytes chunk = encode(spec, values);
    ASSERT_EQ(header_of(chunk).codec, Codec::zfp);
    ASSERT_TRUE(same_bytes(decode(spec, chunk), libzfp::round_trip(spec, values))) << describe(spec);
  }
}

TEST_P(LibzfpValues, AreOursForEachArrayOfAFiveDimensionalChunk) {
  Random random(5);
  const ChunkSpec spec = spec_of(accuracy(0.1), kFloat64, {9, 6, 5, 7, 3});
  const ChunkSpec one_array = spec_of(accuracy(0.1), kFloat64, {9, 6, 5, 7, 1});
  const Bytes values = make_values(random, spec);
  const Bytes decoded = decode(spec, encode(spec, values));
  const size_t size = raw_bytes(one_array);
  for (size_t first = 0; first < values.size(); first += size) {
    EXPECT_TRUE(same_bytes(std::span(decoded).subspan(first, size),
                           libzfp::round_trip(one_array, std::span(values).subspan(first, size))));
  }
}

}  // namespace
}  // namespace h5warp
