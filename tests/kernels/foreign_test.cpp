#include <zlib.h>

#include <map>

#include "tests/fixtures/decoders.hpp"
#include "tests/fuzz/pipelines.hpp"
#include "tests/fuzz/trial.hpp"
#include "tests/kernels/crafted.hpp"

namespace h5warp {
namespace {

struct Machine {
  const char* name;
  KernelRun run;
  int effort;  // Emulation is slow.
};

std::ostream& operator<<(std::ostream& out, const Machine& machine) { return out << machine.name; }

class OtherKernels : public testing::TestWithParam<Machine> {
 protected:
  void SetUp() override {
    if (GetParam().run != run_emulated) need_gpu();
  }

  static Fault inflate(const Bytes& stream, size_t rows) {
    const Layout layout{Layout::deflate, 1, 0, 0, 0, 0, {kRow, static_cast<uint16_t>(rows), 1}};
    return try_case(GetParam().run, case_of(layout, stream));
  }

  static constexpr uint16_t kRow = 1000;
  Random random_{1401};
};

constexpr Machine kMachines[] = {
    {"emulated", run_emulated, 1},
#ifdef H5WARP_HAS_CUDA
    {"gpu", run_on_device, 8},
#else
    {"gpu", nullptr, 0},  // So that its skips show.
#endif
};
INSTANTIATE_TEST_SUITE_P(, OtherKernels, testing::ValuesIn(kMachines), testing::PrintToStringParamName());

TEST_P(OtherKernels, InflateEveryLevelAndStrategyOfZlib) {
  const size_t rows = size_t{40} * GetParam().effort;
  for (int level = 0; level <= 9; ++level) {
    for (const int strategy : {Z_DEFAULT_STRATEGY, Z_FILTERED, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED}) {
      const Bytes stream =
          zlib_stream(mixed_bytes(random_, rows * kRow), {.level = level, .strategy = strategy});
      EXPECT_EQ(inflate(stream, rows), Fault::none) << "level " << level << ", strategy " << strategy;
    }
  }
}

TEST_P(OtherKernels, InflateEveryLevelOfLibdeflate) {
  const size_t rows = size_t{100} * GetParam().effort;
  for (int level = 0; level <= 12; ++level)
    EXPECT_EQ(inflate(libdeflate_stream(mixed_bytes(random_, rows * kRow), level), rows), Fault::none)
        << level;
}

TEST_P(OtherKernels, InflateSmallAndEmptyBlocks) {
  const Bytes values = mixed_bytes(random_, size_t{10} * kRow);
  EXPECT_EQ(inflate(zlib_stream(values, {.memory_level = 1}), 10), Fault::none);
  EXPECT_EQ(inflate(zlib_stream(values, {.flushed_bytes = 333}), 10), Fault::none);
}

// Words of one length never fall into step, and one match may span many windows.
TEST_P(OtherKernels, InflateNoiseAndLongRuns) {
  Bytes values(size_t{100} * kRow);
  EXPECT_EQ(inflate(zlib_stream(values, {.level = 9}), 100), Fault::none);
  for (std::byte& value : values) value = static_cast<std::byte>(random_() % 128);
  for (const int strategy : {Z_HUFFMAN_ONLY, Z_FIXED})
    EXPECT_EQ(inflate(zlib_stream(values, {.strategy = strategy}), 100), Fault::none);
}

TEST_P(OtherKernels, NameWhatIsWrongWithAStream) {
  const Bytes stream = zlib_stream(mixed_bytes(random_, size_t{30} * kRow), {});
  EXPECT_EQ(inflate(stream, 29), Fault::decoded_size);
  EXPECT_EQ(inflate(stream, 31), Fault::decoded_size);
  for (const size_t size : {size_t{1}, size_t{5}, stream.size() / 2, stream.size() - 1})
    EXPECT_EQ(inflate({stream.begin(), stream.begin() + size}, 30), Fault::stream) << size;
  Bytes other = stream;
  other.back() ^= std::byte{1};
  EXPECT_EQ(inflate(other, 30), Fault::body_checksum);
  other = stream;
  other.resize(stream.size() + 9);  // HDF5 ignores what follows.
  EXPECT_EQ(inflate(other, 30), Fault::none);
}

TEST_P(OtherKernels, RefuseEachFlawOfADeflateStream) {
  for (const auto& [name, fault, input] : crafted_deflate_cases())
    EXPECT_EQ(try_case(GetParam().run, input), fault) << name;
}

TEST_P(OtherKernels, RefuseEachFlawOfAnLz4Frame) {
  for (const auto& [name, fault, input] : crafted_lz4_cases())
    EXPECT_EQ(try_case(GetParam().run, input), fault) << name;
}

TEST_P(OtherKernels, UndoEachPipelineIntoAnyBox) {
  for (int round = 0; round < 150 * GetParam().effort; ++round)
    ASSERT_EQ(try_case(GetParam().run, random_case(random_, 50000)), Fault::none) << round;
}

TEST_P(OtherKernels, AgreeWithTheLibrariesOnDamage) {
  std::map<Fault, int> outcomes;
  for (int round = 0; round < 400 * GetParam().effort; ++round) {
    Bytes input = random_case(random_, one_in(random_, 20) ? 50000 : 2000);
    const size_t stored = input.size() - sizeof(Layout);
    const size_t at = sizeof(Layout) + random_() % (one_in(random_, 2) ? lesser(stored, 60) : stored);
    one_in(random_, 8) ? input.resize(at + 1) : void(input[at] ^= std::byte{1} << random_() % 8);
    ++outcomes[try_case(GetParam().run, input)];
  }
  for (const Fault fault : {Fault::none, Fault::stream, Fault::decoded_size, Fault::body_checksum})
    EXPECT_GT(outcomes[fault], 10) << describe(fault);
}

using ReplayOtherKernels = OtherKernels;
INSTANTIATE_TEST_SUITE_P(, ReplayOtherKernels, testing::ValuesIn(kMachines),
                         testing::PrintToStringParamName());

TEST_P(ReplayOtherKernels, WithTheirOwnCorpus) {
  const std::vector<Bytes> inputs = fuzz::inputs_to_replay("kernels", kernel_seeds);
  if (inputs.empty()) GTEST_SKIP() << "the corpus has nothing for it";
  size_t accepted = 0;
  for (const Bytes& input : inputs) accepted += try_case(GetParam().run, input) == Fault::none ? 1 : 0;
  EXPECT_GT(accepted, inputs.size() / 100);
}

TEST_P(ReplayOtherKernels, WithThatOfThePipelines) {
  const std::vector<Bytes> inputs = fuzz::inputs_to_replay("pipelines", fuzz::pipeline_seeds);
  if (inputs.empty()) GTEST_SKIP() << "the corpus has nothing for it";
  size_t taken = 0;
  for (const Bytes& input : inputs) {
    const std::optional<fuzz::FilteredChunk> chunk = fuzz::filtered_chunk_in(input);
    if (!chunk) continue;
    uint32_t size = 1;
    for (const foreign::Step& step : chunk->pipeline.steps()) size = greater(size, step.element_size);
    if (chunk->value_bytes % size != 0) continue;
    const ChunkSpec spec = make_spec({}, opaque_bytes(size), {chunk->value_bytes / size, 1, 1, 1, 1});
    taken += try_chunk(GetParam().run, spec, chunk->pipeline, chunk->stored, 0) != Fault::no_header ? 1 : 0;
  }
  EXPECT_GT(taken, 0U);
}

}  // namespace
}  // namespace h5warp
