// The GPU's encoders write the CPU's bytes.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "array/compress.hpp"
#include "array/resident.hpp"
#include "array/write.hpp"
#include "codec/size_bounds.hpp"
#include "engine/requests.hpp"
#include "tests/fixtures/decoders.hpp"
#include "tests/fixtures/lattice_samples.hpp"
#include "tests/support/device.hpp"

namespace h5warp {
namespace {

// The parameter is a seed, so that a slow checker can take just one.
class GpuEncoder : public testing::TestWithParam<int> {
 protected:
  void SetUp() override { need_gpu(); }

  // Each is a chunk of one batch.
  static void check(const ChunkSpec& spec, std::span<const Bytes> chunks,
                    const kernels::Launch& launch = {}) {
    std::vector<DeviceBuffer> values;
    std::vector<Region> sources;
    std::vector<Bytes> expected;
    uint64_t capacity = 0;
    for (const Bytes& chunk : chunks) {
      sources.push_back(whole_chunk(spec, values.emplace_back(chunk).data()));
      capacity += padded_size(expected.emplace_back(encode(spec, chunk)).size());
    }
    DeviceEncoding encoding(spec, sources, capacity);
    encoding.start(launch);
    ASSERT_EQ(encoding.finish(), capacity);
    for (size_t i = 0; i < chunks.size(); ++i)
      ASSERT_TRUE(same_bytes(encoding.chunk(i), expected[i])) << "chunk " << i;
  }
};

INSTANTIATE_TEST_SUITE_P(, GpuEncoder, testing::Range(310, 316));

TEST_P(GpuEncoder, LatticeOfEveryTypeAndMode) {
  for_each_lattice_sample(GetParam(), 4, [](const Sample& sample, Random& random) {
    check(sample.spec, {&sample.values, 1}, {.least_blocks = between(random, 1, 4)});
  });
}

// Where the fast way must take a tile, and where it must only just leave one.
TEST_P(GpuEncoder, LatticeOfUsualTiles) {
  Random random(GetParam());
  const std::array<Shape, 7> shapes{{{64, 32, 16, 1, 1},
                                     {288, 70, 1, 1, 1},
                                     {12288, 1, 1, 1, 1},
                                     {36, 20, 11, 1, 1},
                                     {100, 37, 3, 1, 1},
                                     {8, 8, 200, 1, 1},
                                     {16, 4, 2, 3, 2}}};
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    const double bound =
        std::ldexp(1 + between(random, 0, 3) / 4.1, static_cast<int>(between(random, 0, 20)) - 14);
    const auto fill = round % 5 == 0 ? round_to_type(100.5, kFloat32) : std::nullopt;
    const ChunkSpec spec = spec_of(tolerance(bound), kFloat32, shapes[round % shapes.size()], fill);
    SCOPED_TRACE(describe(spec) + ", round " + std::to_string(round));
    const std::vector<double> noise = make_field(random, spec.shape, Texture::noise);
    const std::vector<double> field = make_field(random, spec.shape, Texture::smooth);
    const double roughness = std::ldexp(1.0, -static_cast<int>(between(random, 0, 14)));
    const double offset = round % 3 == 0 ? 300 : 0;
    const double grid = round % 4 == 0 ? bound : 0;  // Half of those lie halfway between two points.
    Bytes values(raw_bytes(spec));
    for (size_t i = 0; i < field.size(); ++i) {
      const double value = offset + 100 * (field[i] + roughness * noise[i]);
      set_element(values, i, static_cast<float>(grid != 0 ? grid * std::round(value / grid) : value));
    }
    const std::array odd{0.0F, -0.0F, 700.0F, -700.0F, 100.5F, -999.0F, NAN, -INFINITY, 1e-40F};
    const float spike = odd[random() % odd.size()];
    const size_t first = random() % (field.size() - 140);
    for (size_t i = round % 2 == 0 ? 0 : between(random, 1, 140); i > 0; --i)
      set_element(values, first + i, spike);
    check(spec, {&values, 1}, {.least_blocks = 1});
  }
}

TEST_P(GpuEncoder, LatticeLeavesOnlyMaskedTilesToTheGeneralKernel) {
  Random random(GetParam());
  const auto unusual_tiles = [](const ChunkSpec& spec, const Bytes& values) {
    check(spec, {&values, 1});
    const DeviceBuffer buffer(values);
    const Region source = whole_chunk(spec, buffer.data());
    return DeviceEncoding(spec, {&source, 1}, 0).unusual_tiles();
  };
  const auto expect_lean_until = [&]<class T>(const ChunkSpec& spec, T outlier, auto next_value) {
    SCOPED_TRACE(describe(spec));
    Bytes values(raw_bytes(spec));
    const size_t cells = values.size() / sizeof(T);
    for (size_t i = 0; i < cells; ++i) set_element(values, i, static_cast<T>(next_value()));
    EXPECT_EQ(unusual_tiles(spec, values), 0);
    set_element(values, cells / 2, outlier);
    EXPECT_EQ(unusual_tiles(spec, values), 1);
  };
  const auto noise = [&] { return static_cast<double>(between(random, 1, 1 << 24)) * 0x1p-20; };
  const auto count = [&] { return one_in(random, 8); };
  const auto drizzle = [&] { return one_in(random, 2) ? 0 : noise() / 1024; };  // Zero is a suspect in vain.
  for (const Shape& shape : {Shape{64, 32, 16, 1, 1}, Shape{45, 45, 6, 1, 1}, Shape{121, 66, 1, 1, 1}}) {
    expect_lean_until(spec_of(tolerance(0.01), kFloat32, shape), NAN, noise);
    expect_lean_until(spec_of(tolerance(0.01), kFloat32, shape), 1e20F, drizzle);
    expect_lean_until(spec_of(tolerance(0.01), {.kind = Kind::ieee_float, .size = 8}, shape), -9999.0, noise);
    expect_lean_until(spec_of({}, {.kind = Kind::unsigned_integer, .size = 2}, shape), uint16_t{60000},
                      count);
    expect_lean_until(spec_of({}, {.kind = Kind::signed_integer, .size = 4}, shape), 1 << 30, count);
  }
}

TEST_P(GpuEncoder, ZfpOfEveryTypeModeAndRank) {
  for_each_zfp_spec(GetParam(), 1, 5, [](ChunkSpec spec, Random& random) {
    std::array<Bytes, 3> chunks;
    for (size_t i = 0; i < chunks.size(); ++i) chunks[i] = make_values(random, spec, kTextures[i]);
    if (is_lossy(spec.mode) && random() % 2 == 0) {  // A fill among the values, which others may decode to.
      spec.fill = split_words(parts_of(spec, decode_on_one_core(spec, encode(spec, chunks[0])))[1]);
      spec.flags = spec.fill != WordPair{} ? ChunkSpec::kHasFill : 0;
    }
    add_hazards(random, spec, chunks[random() % chunks.size()]);
    if (random() % 4 == 0) {
      ChunkSpec swapped = spec;
      swapped.big_endian = 1;
      for (Bytes& chunk : chunks) chunk = from_parts(swapped, parts_of(spec, chunk));
      spec = swapped;
    }
    check(spec, chunks);
  });
}

TEST_P(GpuEncoder, CarriesBetweenGridsAndPasses) {
  Random random(GetParam());
  for (const Words& words : {accuracy(1e-4), tolerance(1e-5), Words{}}) {
    const ChunkSpec spec = spec_of(words, kFloat32, {64, 40, 30, 1, 1});
    std::vector<Bytes> chunks;
    chunks.reserve(9);
    for (size_t i = 0; i < 9; ++i) chunks.push_back(make_values(random, spec, kTextures[i % 3]));
    check(spec, chunks, {.max_items = 4});
  }
}

class LargeGpuEncoder : public GpuEncoder {
 protected:
  void SetUp() override {
    need_gpu();
    size_t total = 0;
    if (!IsSkipped() &&
        (cudaMemGetInfo(&free_bytes_, &total) != cudaSuccess || free_bytes_ < uint64_t{16} << 30))
      GTEST_SKIP() << "needs 16 GiB of free GPU memory";
  }

  // Two chunks in a pattern with no period, so that a misplaced one shows. Returns the size of all.
  static uint64_t check_pattern(const ChunkSpec& spec, size_t count) {
    Random random(304);
    const std::array values{make_values(random, spec, Texture::noise),
                            make_values(random, spec, Texture::patchy)};
    const std::array buffers{DeviceBuffer(values[0]), DeviceBuffer(values[1])};
    const std::array expected{encode(spec, values[0], {.threads = 8}),
                              encode(spec, values[1], {.threads = 8})};
    std::vector<Region> sources;
    uint64_t capacity = 0;
    for (size_t i = 0; i < count; ++i) {
      sources.push_back(whole_chunk(spec, buffers[count_ones(i) % 2].data()));
      capacity += padded_size(expected[count_ones(i) % 2].size());
    }
    DeviceEncoding encoding(spec, sources, capacity);
    encoding.start({.max_items = 1'000'003});
    EXPECT_EQ(encoding.finish(), capacity);
    for (size_t left = count; left > 0; left -= between(random, 1, left / 100 + 1))
      EXPECT_TRUE(same_bytes(encoding.chunk(left - 1), expected[count_ones(left - 1) % 2]))
          << "chunk " << left - 1;
    return capacity;
  }

  size_t free_bytes_ = 0;
};

TEST_F(LargeGpuEncoder, TakesAHundredMillionUnitsAndPassesFourGiB) {
  EXPECT_GT(check_pattern(spec_of(precision(12), kFloat32, {64, 64, 64, 1, 1}), 26'000), uint64_t{1} << 32);
}

TEST_F(LargeGpuEncoder, TakesMillionsOfChunksOfOneUnit) {
  check_pattern(spec_of(accuracy(1), kFloat32, {4, 4, 4, 1, 1}), 3'000'000);
  check_pattern(spec_of(tolerance(1), kFloat32, {64, 1, 1, 1, 1}), 3'000'000);
}

TEST_F(LargeGpuEncoder, TakesTilesPastFourGiBAndChunksOfFourBillionBits) {
  EXPECT_GT(check_pattern(spec_of(tolerance(1e-7), kFloat32, {128, 128, 32, 1, 1}), 4000), uint64_t{1} << 32);
  for (const Words& words : {precision(28), tolerance(1e-7)})
    EXPECT_GT(8 * check_pattern(spec_of(words, kFloat32, {512, 512, 640, 1, 1}), 1), uint64_t{1} << 32);
}

// The values of several slices, first with room to spare, and then with little more than the result needs.
TEST_F(LargeGpuEncoder, CompressesWithOrWithoutRoomForItsPieces) {
  Random random(306);
  const ArrayLayout layout =
      make_layout(parse_settings(Words{}), kFloat32, {256, 512, 512}, {8, 512, 512}, nullptr);
  const Bytes original = make_values(random, spec_of({}, kFloat32, fold_shape(layout.dims)));
  const DeviceBuffer values(original);
  const StridedArray array{.data = values.data(), .strides = packed_strides(layout.dims, 4), .device = 0};
  const size_t scratch_bytes = budget_sizes(layout).scratch / 8;
  const DeviceBuffer scratch(scratch_bytes);
  const Budget budget{.out = {}, .scratch = std::span(scratch.data(), scratch_bytes)};
  const auto stored = [&] {
    const PackedChunks packed = compress_on_gpu(
        Batcher(*make_resident(layout, {}, nullptr, 0), select_all(layout.dims), array, Form::coded), budget,
        {});
    Bytes bytes(packed.bytes);
    download(bytes, packed.memory.get(), 0);
    return bytes;
  };
  Bytes expected;
  for (size_t first = 0; first < original.size(); first += raw_bytes(layout.spec)) {
    const Bytes chunk =
        encode(layout.spec, Bytes(&original[first], &original[first] + raw_bytes(layout.spec)));
    expected.insert(expected.end(), chunk.begin(), chunk.end());
    expected.resize(padded_size(expected.size()));
  }
  EXPECT_TRUE(same_bytes(stored(), expected));

  empty_pool();
  size_t total = 0;
  ASSERT_EQ(cudaMemGetInfo(&free_bytes_, &total), cudaSuccess);
  const DeviceBuffer hoard(free_bytes_ - expected.size() * 3 / 2);
  EXPECT_TRUE(same_bytes(stored(), expected));
}

// It takes all of the GPU's memory for a moment.
TEST_F(LargeGpuEncoder, OnAFullGpuFailsClearlyUnlessItHasABudget) {
  Random random(305);
  const ArrayLayout layout = make_layout(parse_settings(expert(1, 512, 32, -20)), kFloat32, {250, 512, 512},
                                         {250, 512, 500}, nullptr);
  const DeviceBuffer values(make_values(random, spec_of(rate(8), kFloat32, fold_shape(layout.dims))));
  const StridedArray array{.data = values.data(), .strides = packed_strides(layout.dims, 4), .device = 0};
  const BudgetSizes sizes = budget_sizes(layout);
  const DeviceBuffer out(sizes.unpatched);
  const DeviceBuffer scratch(sizes.scratch);
  const Budget budget{.out = std::span(out.data(), sizes.unpatched),
                      .scratch = std::span(scratch.data(), sizes.scratch)};
  const uint64_t expected = compress(layout, array, budget)->stored_bytes();  // Loads the kernels.
  uint64_t written = 0;
  const auto write = [&] {
    write_array(*make_resident(layout, {}, nullptr, {}), select_all(layout.dims), array, Form::coded,
                [&](uint64_t, std::span<const std::byte> chunk) { written += chunk.size(); });
  };

  std::vector<DeviceBuffer> hoard;
  for (size_t size = free_bytes_; size > 0;) {
    try {
      hoard.emplace_back(size);
    } catch (const GpuError&) {
      size /= 2;
    }
  }
  const auto out_of_memory = testing::ThrowsMessage<GpuError>(testing::HasSubstr("out of memory"));
  EXPECT_THAT(write, out_of_memory);
  EXPECT_THAT([&] { compress(layout, array); }, out_of_memory);
  EXPECT_EQ(compress(layout, array, budget)->stored_bytes(), expected);
  hoard.clear();
  write();
  EXPECT_EQ(written, expected);
}

}  // namespace
}  // namespace h5warp
