// h5warp_fuzzer TARGET CORPUS [libFuzzer's options]. It adds the target's seeds to the corpus, and fuzzes.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "codec/size_bounds.hpp"
#include "tests/fixtures/promises.hpp"
#include "tests/fuzz/environment.hpp"
#include "tests/fuzz/pipelines.hpp"
#include "tests/fuzz/trial.hpp"
#include "tests/kernels/cases.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*run)(const uint8_t* data, size_t size));

namespace h5warp::fuzz {
namespace {

struct Subject {
  std::string_view name;
  std::function<void(Input)> check;  // It aborts or throws at a finding.
  std::vector<Bytes> (*seeds)();
};

const Subject* chosen = nullptr;

void require(const testing::AssertionResult& result, std::string_view what, const Trial& trial) {
  if (result) return;
  std::cerr << what << ", " << describe(trial.spec) << ": " << result.message() << '\n';
  std::abort();
}

void check_encoding(const Trial& trial, const Bytes& decoded) {
  const ChunkSpec& spec = trial.spec;
  require(testing::AssertionResult(trial.chunk.size() <= size_bounds(spec).any), "too large", trial);
  require(keeps_promises(spec, trial.values, decoded), "a promise", trial);
  for (const Isa isa : supported_isas()) {
    if (isa != fastest_isa())
      require(same_bytes(encode(spec, trial.values, {.isa = isa}), trial.chunk), name_of(isa), trial);
  }
  if (!is_zfp(spec.mode) && is_lossy(spec.mode))
    require(same_bytes(decode_on_one_core(spec, encode(spec, decoded)), decoded), "drift", trial);
}

void check_own(const Target& target, Input input) {
  const std::optional<Trial> trial = trial_of(target, input);
  if (!trial) return;
  const std::optional<Bytes> expected = expected_values(*trial);
  for (const Isa isa : supported_isas())
    require(agrees(cpu_decoder(isa), *trial, expected), name_of(isa), *trial);
  if (trial->values.empty()) return;
  require(testing::AssertionResult(expected.has_value()), "its own chunk is refused", *trial);
  check_encoding(*trial, expected.value_or(Bytes{}));
}

#ifdef H5WARP_HAS_KERNEL_CASES
void check_compact_kernel(const Target& target, Input input) {
  if (const std::optional<Trial> trial = trial_of(target, input))
    require(agrees(emulated_compact_decoder(), *trial, expected_values(*trial)), "the kernel", *trial);
}
#endif

std::vector<Subject> all_subjects() {
  std::vector<Subject> subjects;
  for (const Target& target : all_targets())
    subjects.push_back({target.name, std::bind_front(check_own, target), target.seeds});
  subjects.push_back({"pipelines", try_pipeline, pipeline_seeds});
  subjects.push_back({"environment", try_environment, environment_seeds});
#ifdef H5WARP_HAS_KERNEL_CASES
  subjects.push_back({"kernels", std::bind_front(try_case, run_emulated), kernel_seeds});
  const Target& compact = *std::ranges::find(all_targets(), "compact", &Target::name);
  subjects.push_back({"compact_kernel", std::bind_front(check_compact_kernel, compact), compact.seeds});
#endif
  return subjects;
}

int run(const uint8_t* data, size_t size) {
  chosen->check(std::as_bytes(std::span(data, size)));
  return 0;
}

void write_seeds(const std::filesystem::path& corpus) {
  std::filesystem::create_directories(corpus);
  int number = 0;
  for (const Bytes& seed : chosen->seeds()) {
    std::ofstream(corpus / ("seed" + std::to_string(number++)), std::ios::binary)
        .write(reinterpret_cast<const char*>(seed.data()), static_cast<std::streamsize>(seed.size()));
  }
}

}  // namespace
}  // namespace h5warp::fuzz

int main(int argc, char** argv) {
  using namespace h5warp::fuzz;
  const std::vector<Subject> targets = all_subjects();
  const auto target = std::ranges::find(targets, argc < 3 ? "" : argv[1], &Subject::name);
  if (target == targets.end()) {
    for (const Subject& known : targets) std::cout << known.name << '\n';
    return argc == 1 ? 0 : 2;
  }
  chosen = &*target;
  if (!std::filesystem::exists(argv[2])) write_seeds(argv[2]);
  argv[1] = argv[0];
  --argc, ++argv;
  return LLVMFuzzerRunDriver(&argc, &argv, run);
}
