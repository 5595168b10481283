// Each check of the CPU's decoders for other filters, with a chunk that only it can refuse.
#include <gmock/gmock.h>

#include "foreign/bytes.hpp"
#include "foreign/parameters.hpp"
#include "tests/fixtures/decoders.hpp"
#include "tests/fuzz/pipelines.hpp"

namespace h5warp {
namespace {

TEST(OtherFiltersParameters, AreLeftToHdf5IfTheyAreStrange) {
  constexpr int kShuffle = 2;
  constexpr int kSzip = 4;
  constexpr int kBlosc = 32001;
  constexpr int kBitshuffle = 32008;
  const std::vector<std::pair<int, Words>> strange{{kShuffle, {0}},
                                                   {kShuffle, {4, 4}},
                                                   {kSzip, {0, 8, 32, 64, 0}},
                                                   {kSzip, {0, 0, 32, 0}},
                                                   {kSzip, {0, 7, 32, 64}},
                                                   {kSzip, {0, 34, 32, 64}},
                                                   {kSzip, {0, 8, 0, 64}},
                                                   {kSzip, {0, 8, 40, 64}},
                                                   {kSzip, {0, 8, 32, 7}},
                                                   {kSzip, {0, 8, 32, 1025}},
                                                   {kBitshuffle, {0, 0, 0, 8}},
                                                   {kBitshuffle, {0, 0, 4, 9}},
                                                   {kBitshuffle, {0, 0, 4, 8, 1}},
                                                   {kBitshuffle, {0, 0, 4, 8, 4}},
                                                   {kBlosc, {0, 0, 0, 0, 0, 0, 3}},
                                                   {kBlosc, {0, 0, 0, 0, 0, 0, 6}}};
  for (const auto& [id, words] : strange)
    EXPECT_FALSE(foreign::step_of({id, words})) << id << testing::PrintToString(words);
  EXPECT_TRUE(foreign::step_of({kBitshuffle, Words{0, 0, 4, 8}}));
}

// A chunk of pipelines.h5, to be edited.
class FilteredDamage : public testing::Test {
 protected:
  // False, and the test is marked as skipped, if the build lacks its library.
  bool load(const std::string& name) {
    const Bytes seed = fuzz::pipeline_seed(name);
    const std::optional<fuzz::FilteredChunk> chunk = fuzz::filtered_chunk_in(seed);
    if (!chunk) return [&] { GTEST_SKIP() << "needs the library for " << name; }(), false;
    pipeline_ = chunk->pipeline;
    stored.assign(chunk->stored.begin(), chunk->stored.end());
    size = chunk->value_bytes;
    return true;
  }

  // A Blosc2 frame's header gives its own length and that of the buffers, which the index follows.
  [[nodiscard]] size_t blosc2_buffer_at() const { return big_endian_at(11, 4); }
  [[nodiscard]] size_t blosc2_index_at() const { return blosc2_buffer_at() + big_endian_at(39, 8); }

  [[nodiscard]] size_t big_endian_at(size_t at, size_t bytes) const {
    foreign::Input rest = std::span(stored).subspan(at);
    return foreign::take_big_endian(rest, bytes);
  }

  // Each buffer has its exact size, for AddressSanitizer.
  void undo(const Bytes& chunk, size_t value_bytes) const {
    Bytes values(value_bytes);
    if (pipeline_) pipeline_->undo(Bytes(chunk), values);
  }

  [[nodiscard]] Fault fault(const Bytes& chunk, size_t value_bytes) const {
    return fault_in([&] { undo(chunk, value_bytes); });
  }

  [[nodiscard]] Bytes edited(size_t at, const Words& bytes) const {
    Bytes chunk = stored;
    for (const uint32_t byte : bytes) chunk.at(at++) = static_cast<std::byte>(byte);
    return chunk;
  }

  [[nodiscard]] Fault fault_with(size_t at, const Words& bytes) const {
    return fault(edited(at, bytes), size);
  }
  [[nodiscard]] Fault fault_of_first(size_t bytes) const {
    return fault({stored.data(), stored.data() + bytes}, size);
  }

  // Several checks give the same fault, but each has its own words.
  void expect_refusal(const Bytes& chunk, const char* cause) const {
    EXPECT_THAT([&] { undo(chunk, size); }, testing::ThrowsMessage<DamagedChunk>(testing::HasSubstr(cause)));
  }

  Bytes stored;
  size_t size = 0;

 private:
  std::optional<foreign::Pipeline> pipeline_;
};

TEST_F(FilteredDamage, IsNotSeenInALastMatchOfLzf) {
  ASSERT_TRUE(load("lzf"));
  stored.assign(11, std::byte{});
  // 8 literals, and 3 bytes from 8 back, which a copy of a whole word would overshoot.
  EXPECT_EQ(fault(edited(0, {7, 1, 2, 3, 4, 5, 6, 7, 8, 1 << 5, 7}), 11), Fault::none);
}

TEST_F(FilteredDamage, ToTheSizeIsNamed) {
  for (const char* name : {"gzip of text", "shuffle", "szip", "lzf", "lz4", "zstd", "bitshuffle",
                           "bitshuffle lz4", "blosc", "blosc2", "b2nd"}) {
    if (!load(name)) continue;
    EXPECT_EQ(fault(stored, size), Fault::none) << name;
    for (const size_t other : {size_t{1}, size - 1, size + 1})
      EXPECT_EQ(fault(stored, other), Fault::decoded_size) << name << ", " << other;
  }
}

TEST_F(FilteredDamage, ThatCutsAStreamIsNamed) {
  for (const char* name : {"gzip of text", "szip", "lz4", "zstd", "bitshuffle lz4", "blosc", "blosc2"}) {
    if (!load(name)) continue;
    for (const size_t kept : {size_t{3}, stored.size() / 2})
      EXPECT_EQ(fault_of_first(kept), Fault::stream) << name << ", " << kept;
  }
}

TEST_F(FilteredDamage, FailsFletchersSumInEitherOfItsSpellings) {
  if (!load("gzip")) return;
  EXPECT_EQ(fault_of_first(3), Fault::stream);
  const size_t sum = stored.size() - 4;
  std::swap(stored[sum], stored[sum + 1]);
  EXPECT_EQ(fault(stored, size), Fault::body_checksum);
  std::swap(stored[sum + 2], stored[sum + 3]);
  EXPECT_EQ(fault(stored, size), Fault::none);
}

TEST_F(FilteredDamage, ToTheBlocksIsNamed) {
  constexpr size_t kBlockBytesAt = 8;
  if (load("lz4")) expect_refusal(edited(kBlockBytesAt, {0, 0, 0, 0}), "impossible block size");
  if (load("bitshuffle lz4")) {
    expect_refusal(edited(kBlockBytesAt, {0, 0, 0, 130}), "impossible block size");
    EXPECT_EQ(fault_with(kBlockBytesAt, {0, 0, 1, 0}), Fault::stream);
  }
  if (!load("bitshuffle")) return;
  stored.pop_back();
  EXPECT_EQ(fault(stored, size - 1), Fault::decoded_size);  // Not whole elements.
}

TEST_F(FilteredDamage, ToSzipsAndZstdsHeadersIsNamed) {
  if (load("szip of shorts")) expect_refusal(edited(0, {0, 0, 0, 0}), describe(Fault::decoded_size));
  if (!load("zstd")) return;
  constexpr size_t kDescriptorAt = 4;
  constexpr std::byte kHasChecksum{4};
  stored[kDescriptorAt] |= kHasChecksum;
  stored.resize(stored.size() + 4);
  EXPECT_EQ(fault(stored, size), Fault::body_checksum);
}

TEST_F(FilteredDamage, ThatNamesAnUnknownCodecNeverReachesBlosc) {
  const auto name_codec_5 = [&](size_t buffer) {
    stored[buffer + 2] = (stored[buffer + 2] & std::byte{31}) | std::byte{5 << 5};
  };
  if (!load("blosc")) return;
  name_codec_5(0);
  expect_refusal(stored, "not built into Blosc");

  ASSERT_TRUE(load("blosc2"));
  name_codec_5(blosc2_index_at());
  EXPECT_EQ(fault(stored, size), Fault::stream);
}

TEST_F(FilteredDamage, ThatMarksABlosc2BufferAsUninitialisedIsNamed) {
  constexpr size_t kFlagsAt = 31;
  constexpr uint8_t kUninitialised = 0x40;
  if (!load("blosc2")) return;
  expect_refusal(edited(blosc2_buffer_at() + kFlagsAt, {kUninitialised}), "never written");
  EXPECT_EQ(fault_with(blosc2_index_at() + kFlagsAt, {kUninitialised}), Fault::stream);
}

TEST_F(FilteredDamage, ToTheShapesOfABlosc2ArrayIsNamed) {
  if (!load("b2nd")) return;
  // MessagePack's lists of two numbers: the shape, a chunk's and a block's.
  const size_t shape =
      std::ranges::search(stored, std::array{std::byte{0x92}, std::byte{0xd3}}).begin() - stored.begin();
  const auto with_shapes = [&](uint32_t chunk_rows, uint32_t chunk_columns, uint32_t block_rows,
                               uint32_t block_columns) {
    return edited(shape + 19, {0x92, 0xd2, 0, 0, 0, chunk_rows, 0xd2, 0, 0, 0, chunk_columns,
                               0x92, 0xd2, 0, 0, 0, block_rows, 0xd2, 0, 0, 0, block_columns});
  };
  for (const Bytes& chunk : {edited(shape - 1, {0}), edited(shape - 1, {17}), with_shapes(9, 37, 0, 37),
                             with_shapes(1, 1, 255, 255)})
    expect_refusal(chunk, "shapes of its Blosc2 array are impossible");
  EXPECT_EQ(fault(with_shapes(90, 37, 90, 37), size), Fault::decoded_size);
}

}  // namespace
}  // namespace h5warp
