#include "codec/plan.hpp"
#include "tests/fixtures/decoders.hpp"
#include "tests/fixtures/lattice_samples.hpp"
#include "tests/support/libzfp.hpp"

namespace h5warp {
namespace {

using Index = EachDecoder;
H5WARP_FOR_EACH_DECODER(Index);

// Each chunk has more units than the largest partition, and so many warps and thread blocks.
TEST_P(Index, WorksWithEveryPartitionSize) {
  if (!libzfp::is_available()) GTEST_SKIP() << "needs libzfp";
  Random random(6);
  for (const Shape& shape : {Shape{150001, 1, 1, 1, 1}, Shape{403, 370, 1, 1, 1}, Shape{64, 50, 47, 1, 1},
                             Shape{23, 22, 21, 19, 1}}) {
    for (const ElementType type : {kFloat32, kFloat64}) {
      const ChunkSpec spec = spec_of(accuracy(0.01), type, shape);
      const Bytes values = make_values(random, spec, Texture::patchy);
      const Bytes expected = libzfp::round_trip(spec, values);
      for (uint32_t log2 = 0; log2 <= kMaxPartitionLog2; ++log2) {
        const Bytes chunk = encode(spec, values, {}, log2);
        ASSERT_EQ(header_of(chunk).codec, Codec::zfp);
        ASSERT_EQ(header_of(chunk).partition_log2, log2);
        ASSERT_TRUE(same_bytes(decode(spec, chunk), expected))
            << describe(spec) << ", 2^" << log2 << " units";
      }
    }
  }
}

// More tiles than the largest partition.
TEST_P(Index, FindsTilesWithEveryPartitionSize) {
  Random random(7);
  const ChunkSpec spec = spec_of({}, opaque_bytes(64), {9, 5, 5, 5, 4});
  std::vector<uint64_t> parts(raw_bytes(spec));
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = random() % (1 + i % 7);
  const Bytes values = from_parts(spec, parts);
  ASSERT_GT(make_plan(spec).coded.units, 1U << kMaxPartitionLog2);
  for (uint32_t log2 = 0; log2 <= kMaxPartitionLog2; ++log2) {
    const Bytes chunk = encode(spec, values, {}, log2);
    ASSERT_EQ(header_of(chunk).codec, Codec::lattice);
    ASSERT_TRUE(same_bytes(decode(spec, chunk), values)) << "2^" << log2 << " tiles";
  }
}

}  // namespace
}  // namespace h5warp
