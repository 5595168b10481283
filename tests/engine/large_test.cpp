// Sizes at which 32-bit positions and the limits of a grid give out.
#include "tests/fixtures/decoders.hpp"
#include "tests/fixtures/lattice_samples.hpp"
#include "tests/support/libzfp.hpp"

namespace h5warp {
namespace {

// 168 million values, whose payload has more than 2^32 bits. It repeats one slab.
struct LargeChunk {
  static constexpr uint32_t kRepeats = 160;

  explicit LargeChunk(const Words& words) : spec(spec_of(words, kFloat32, {512, 512, 4 * kRepeats, 1, 1})) {
    Random random(60);
    const ChunkSpec slab_spec = spec_of(words, kFloat32, {512, 512, 4, 1, 1});
    const Bytes slab = make_values(random, slab_spec, Texture::noise);
    expected_slab = is_zfp(spec.mode) ? libzfp::round_trip(slab_spec, slab)
                                      : decode_on_one_core(slab_spec, encode(slab_spec, slab));
    Bytes values;
    values.reserve(raw_bytes(spec));
    for (uint32_t i = 0; i < kRepeats; ++i) values.insert(values.end(), slab.begin(), slab.end());
    chunk = encode(spec, values, {.threads = 8});
  }

  ChunkSpec spec;
  Bytes expected_slab;
  Bytes chunk;
};

class Large : public EachDecoder {
 protected:
  static void check(const LargeChunk& large) {
    ASSERT_NE(header_of(large.chunk).codec, Codec::verbatim);
    ASSERT_GT(8 * large.chunk.size(), uint64_t{1} << 32);
    const Bytes decoded = decode(large.spec, large.chunk);
    const size_t size = large.expected_slab.size();
    for (size_t i = 0; i < LargeChunk::kRepeats; ++i) {
      ASSERT_TRUE(same_bytes(std::span(decoded).subspan(i * size, size), large.expected_slab))
          << "slab " << i;
    }
  }
};

std::vector<DecodePath> fastest_decoders() {
  std::vector<DecodePath> decoders = all_decoders();
  std::erase_if(decoders, [](const DecodePath& decoder) {
    return !decoder.name.ends_with("threads") && decoder.name != "gpu_host_to_host";
  });
  return decoders;
}
INSTANTIATE_TEST_SUITE_P(, Large, testing::ValuesIn(fastest_decoders()), testing::PrintToStringParamName());

TEST_P(Large, ChunkHasMoreThanFourBillionBits) {
  if (!libzfp::is_available()) GTEST_SKIP() << "needs libzfp";
  static const LargeChunk large(precision(28));
  check(large);
}

TEST_P(Large, ChunkOfTilesHasMoreThanFourBillionBits) {
  static const LargeChunk large(tolerance(1e-7));
  check(large);
}

}  // namespace
}  // namespace h5warp
