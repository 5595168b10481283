// The fuzzer's inputs on every decoder, the GPU's above all: seeded mutations of the seeds, or the corpus in
// H5WARP_CORPUS.
#include "tests/fuzz/pipelines.hpp"
#include "tests/fuzz/trial.hpp"

#ifdef H5WARP_HAS_CUDA
#include "tests/support/device.hpp"
#endif

namespace h5warp::fuzz {
namespace {

class Replay : public testing::TestWithParam<std::tuple<Target, DecodePath>> {
 protected:
  void SetUp() override { need(std::get<DecodePath>(GetParam())); }
};

INSTANTIATE_TEST_SUITE_P(
    , Replay, testing::Combine(testing::ValuesIn(all_targets()), testing::ValuesIn(all_decoders())),
    [](const auto& info) {
      return std::string(std::get<0>(info.param).name) + "_" + std::get<1>(info.param).name;
    });

// That a GPU takes each next input shows that its context is still usable.
TEST_P(Replay, HasOneOutcome) {
  const auto& [target, decoder] = GetParam();
  size_t accepted = 0;
  const std::vector<Bytes> inputs = inputs_to_replay(target.name, target.seeds);
  if (inputs.empty()) GTEST_SKIP() << "the corpus has nothing for it";
  for (const Bytes& input : inputs) {
    const std::optional<Trial> trial = trial_of(target, input);
    if (!trial) continue;
    const std::optional<Bytes> expected = expected_values(*trial);
    accepted += expected ? 1 : 0;
    EXPECT_TRUE(agrees(decoder, *trial, expected)) << describe(trial->spec) << ", input of " << input.size();
#ifdef H5WARP_HAS_CUDA
    if (!decoder.isa && !trial->values.empty() && !trial->spec.is_compact()) {
      EXPECT_TRUE(same_bytes(encode_on_gpu(trial->spec, trial->values), trial->chunk))
          << describe(trial->spec);
    }
#endif
  }
  std::cout << accepted << " of " << inputs.size() << " inputs decode\n";
  EXPECT_GT(accepted, inputs.size() / 100);  // A fuzzer keeps mostly what is refused.
}

// tests/kernels/ gives the same inputs to the kernels.
TEST(ReplayPipelines, HaveOneOutcome) {
  const std::vector<Bytes> inputs = inputs_to_replay("pipelines", pipeline_seeds);
  if (inputs.empty()) GTEST_SKIP() << "the corpus has nothing for it";
  size_t accepted = 0;
  for (const Bytes& input : inputs) accepted += try_pipeline(input) ? 1 : 0;
  EXPECT_GT(accepted, inputs.size() / 100);
}

}  // namespace
}  // namespace h5warp::fuzz
