// What the Python tests cannot reach: our transposes and checksum at every size, and the C library.
#include "foreign/pipeline.hpp"

#include <gtest/gtest.h>
#include <h5warp.h>
#include <hdf5.h>

#include <algorithm>
#include <random>

#include "codec/fletcher32.hpp"
#include "foreign/transpose.hpp"
#include "tests/fuzz/pipelines.hpp"

namespace h5warp::foreign {
namespace {

using Bytes = std::vector<std::byte>;

Bytes noise(size_t size) {
  std::mt19937 random(size);
  Bytes bytes(size);
  for (std::byte& byte : bytes) byte = std::byte(random());
  return bytes;
}

TEST(OtherFilters, UnshuffleBringsEachElementsBytesTogether) {
  for (const size_t size : {1, 2, 3, 4, 7, 8, 12, 16, 31, 40, 300}) {
    for (const size_t bytes : {0, 1, 15, 64, 1000, 9001, 600'003}) {
      const Bytes planes = noise(bytes);
      const size_t elements = bytes / size;
      Bytes expected = planes;
      for (size_t i = 0; i < elements * size; ++i) expected[i] = planes[i % size * elements + i / size];
      Bytes values(bytes);
      unshuffle(planes, values.data(), size, 2);
      EXPECT_TRUE(values == expected) << bytes << " bytes in elements of " << size;
    }
  }
}

TEST(OtherFilters, BitUnshuffleBringsEachElementsBitsTogether) {
  for (const size_t size : {1, 2, 3, 4, 8, 10, 16, 70}) {
    for (const size_t elements : {8, 120, 128, 136, 4096, 9000}) {
      const Bytes rows = noise(elements * size);
      Bytes expected(rows.size());
      for (size_t bit = 0; bit < 8 * rows.size(); ++bit) {
        const size_t from = bit % (8 * size) * elements + bit / (8 * size);
        expected[bit / 8] |= (rows[from / 8] >> from % 8 & std::byte{1}) << bit % 8;
      }
      Bytes values(rows.size());
      unshuffle_bits(rows, values.data(), size);
      EXPECT_TRUE(values == expected) << elements << " elements of " << size;
    }
  }
}

uint32_t plain_fletcher32(Bytes bytes) {
  bytes.resize(bytes.size() + bytes.size() % 2);
  const auto add = [](uint32_t a, uint32_t b) { return (a + b) % 0x10000 + (a + b) / 0x10000; };
  uint32_t sum = 0;
  uint32_t sum_of_sums = 0;
  for (size_t i = 0; i < bytes.size(); i += 2) {
    sum = add(sum, std::to_integer<uint32_t>(bytes[i]) << 8 | std::to_integer<uint32_t>(bytes[i + 1]));
    sum_of_sums = add(sum_of_sums, sum);
  }
  return sum_of_sums << 16 | sum;
}

TEST(OtherFilters, FletchersSumIsThatOfOnePairAfterAnother) {
  for (const size_t size : {0, 1, 2, 15, 16, 17, 4095, 4096, 4113, 300'001}) {
    for (const Bytes& bytes : {noise(size), Bytes(size), Bytes(size, std::byte{0xff})})
      EXPECT_EQ(fletcher32(bytes), plain_fletcher32(bytes)) << size;
  }
}

TEST(OtherFilters, ChangedAndCutChunksHaveOneOutcome) {
  std::mt19937 random(1);
  const std::vector<Bytes> seeds = fuzz::pipeline_seeds();
  ASSERT_FALSE(seeds.empty());
  for (const Bytes& seed : seeds) {
    EXPECT_TRUE(fuzz::try_pipeline(seed));
    for (int i = 0; i < 100; ++i) {
      Bytes input(seed.begin(), seed.end() - (i % 4 == 0 ? random() % seed.size() : 0));
      input[random() % input.size()] ^= std::byte{1} << random() % 8;
      EXPECT_NO_THROW(fuzz::try_pipeline(input));
    }
  }
}

TEST(OtherFilters, GiveTheSameShorts) {
  const std::optional<Bytes> expected = fuzz::try_pipeline(fuzz::pipeline_seed("lzf"));
  for (const char* name : {"szip of shorts", "zstd", "bitshuffle lz4", "blosc zlib"}) {
    const Bytes seed = fuzz::pipeline_seed(name);
    if (!fuzz::filtered_chunk_in(seed)) GTEST_SKIP() << "needs the library for " << name;
    EXPECT_TRUE(expected && fuzz::try_pipeline(seed) == expected) << name;
  }
}

TEST(OtherFilters, TheCLibraryNeedsNoPlugin) {
  const hid_t file = H5Fopen(fuzz::pipelines_file(), H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t plain = H5Dopen2(file, "shorts", H5P_DEFAULT);
  const hid_t filtered = H5Dopen2(file, "filtered/lzf", H5P_DEFAULT);
  std::vector<uint16_t> expected(size_t{9} * 37);
  ASSERT_GE(H5Dread(plain, H5T_NATIVE_UINT16, H5S_ALL, H5S_ALL, H5P_DEFAULT, expected.data()), 0);

  h5warp_array* array = nullptr;
  ASSERT_EQ(h5warp_open(filtered, H5T_NATIVE_UINT16, &array), H5WARP_OK) << h5warp_message();
  std::vector<uint16_t> values(expected.size());
  const h5warp_buffer to{.data = values.data(), .strides = nullptr, .device = H5WARP_HOST, .stream = nullptr};
  const std::array<uint64_t, 2> start{};
  const std::array<uint64_t, 2> count{9, 37};
  EXPECT_EQ(h5warp_read(array, start.data(), nullptr, count.data(), to), H5WARP_OK) << h5warp_message();
  EXPECT_EQ(values, expected);
  h5warp_close(array);
  for (const hid_t id : {filtered, plain, file}) H5Idec_ref(id);
}

}  // namespace
}  // namespace h5warp::foreign
