// The compact lattice's kernel on the CPU. The decoders' own tests run it on a GPU.
#include "tests/fixtures/compact_samples.hpp"
#include "tests/fixtures/golden.hpp"
#include "tests/kernels/runs.hpp"

namespace h5warp {
namespace {

TEST(EmulatedCompactKernel, AgreesWithTheCpu) {
  int refused = 0;
  for_each_compact_sample(1510, 2, [&](const Sample& sample, Random& random) {
    fuzz::Trial trial{.spec = sample.spec, .chunk = encode_compact(sample), .values = {}};
    if (header_of(trial.chunk).codec != Codec::compact) return;
    const size_t body = body_offset(header_of(trial.chunk).body_words);
    if (one_in(random, 4))
      trial.chunk[body + random() % std::min<size_t>(trial.chunk.size() - body, 400)] ^= std::byte{1}
                                                                                         << random() % 8;
    reseal(trial.chunk);
    const std::optional<Bytes> expected = fuzz::expected_values(trial);
    refused += expected ? 0 : 1;
    ASSERT_TRUE(fuzz::agrees(emulated_compact_decoder(), trial, expected));
  });
  EXPECT_GT(refused, 3);
}

Fault emulated_fault(const fuzz::Trial& trial) {
  Bytes values(raw_bytes(trial.spec));
  const DecodeRequest request = request_for(trial.chunk, whole_chunk(trial.spec, values.data()));
  return fault_in([&] { emulated_compact_decoder().decode(trial.spec, {&request, 1}, values); });
}

TEST(EmulatedCompactKernel, NamesTheFaultOfEachGoldenChunk) {
  for (const std::string group : {"index", "model", "compact tile"}) {
    for (const auto& [name, trial] : golden_chunks("compact_damaged.h5", group.c_str()))
      EXPECT_EQ(emulated_fault(trial), group == "index" ? Fault::index : Fault::payload) << name;
  }
}

}  // namespace
}  // namespace h5warp
