#include "codec/size_bounds.hpp"

#include "codec/cpu_codec.hpp"
#include "tests/fixtures/samples.hpp"

namespace h5warp {
namespace {

TEST(SizeBounds, HoldForEveryModeAndPartitionSize) {
  for_each_zfp_spec(20, 4, 5, [](const ChunkSpec& spec, Random& random) {
    const uint32_t log2 = between(random, 0, kMaxPartitionLog2);
    const SizeBounds bounds = size_bounds(spec, log2);
    Bytes values = make_values(random, spec, kTextures[random() % kTextures.size()]);
    ASSERT_LE(encode(spec, values, {}, log2).size(), bounds.unpatched);
    add_hazards(random, spec, values);
    ASSERT_LE(encode(spec, values, {}, log2).size(), bounds.any);
  });
}

TEST(SizeBounds, AreCloseWhereMaxbitsIsReached) {
  Random random(21);
  const ChunkSpec spec = spec_of(expert(1, 512, 32, -100), kFloat32, {64, 64, 64, 1, 1});
  const size_t size = encode(spec, make_values(random, spec, Texture::noise)).size();
  EXPECT_LT(size_bounds(spec).unpatched, size + size / 25);
  EXPECT_LT(size_bounds(spec).any, raw_bytes(spec) + raw_bytes(spec) / 500);
}

TEST(SizeBounds, NoUnpatchedBlockExceedsMaxbits) {
  Random random(22);
  constexpr uint32_t kMaxBits = 300;
  const ChunkSpec spec = spec_of(expert(1, kMaxBits, 64, -1074), kFloat64, {40, 40, 40, 1, 1});
  Bytes values = make_values(random, spec, Texture::patchy);
  add_hazards(random, spec, values);
  const Plan plan = make_plan(spec);
  std::vector<UnitLength> lengths(plan.coded.units);
  Bytes stream(stream_capacity(plan, plan.coded.units));
  encode_units(plan, fastest_isa(), whole_chunk(spec, values.data()), 0, lengths, stream.data());
  uint32_t longest = 0;
  for (const UnitLength& length : lengths) longest = std::max(longest, length.flagged ? 0 : length.bits);
  EXPECT_EQ(longest, kMaxBits);
}

}  // namespace
}  // namespace h5warp
