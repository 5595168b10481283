// Paths that change only speed, and that tests of values might never take without anyone noticing.
#include <set>

#include "codec/compact/cpu/cpu_target.hpp"
#include "codec/cpu_codec.hpp"
#include "tests/fixtures/compact_samples.hpp"
#include "tests/fixtures/decoders.hpp"

namespace h5warp {
namespace {

// Or the tests that compare them would compare one with itself.
TEST(InstructionSets, EachHaveTheirOwnCode) {
  std::set<uintptr_t> functions;
  for (const Isa isa : supported_isas()) {
    const CpuCode code = code_for(isa);
    functions.insert(
        {std::bit_cast<uintptr_t>(code.zfp.decode), std::bit_cast<uintptr_t>(code.lattice.encode),
         std::bit_cast<uintptr_t>(code.lattice.decode), std::bit_cast<uintptr_t>(code.measure_zfp),
         std::bit_cast<uintptr_t>(compact::cpu_target(isa).decode)});
  }
  EXPECT_EQ(functions.size(), 5 * supported_isas().size());
}

using PastTheCache = EachDecoder;
H5WARP_FOR_EACH_DECODER(PastTheCache);

// The first destination has rows of whole cache lines, and each of the others just misses that.
TEST_P(PastTheCache, GoesOnlyWhatIsInTheBox) {
  struct Destination {
    uint32_t columns;
    std::array<int64_t, kAxes> strides;
  };
  constexpr Shape kShape{32, 16, 3, 1, 1};
  constexpr size_t kLine = 64;
  Random random(46);
  for (const Words& words : {tolerance(1), as_compact(tolerance(1))}) {
    const ChunkSpec spec = spec_of(words, kFloat32, kShape);
    const Sample sample{.spec = spec, .values = make_values(random, spec)};
    const Bytes chunk = spec.is_compact() ? encode_compact(sample) : encode(spec, sample.values);
    ASSERT_EQ(header_of(chunk).codec, spec.is_compact() ? Codec::compact : Codec::lattice);
    const Bytes values = decode_on_one_core(spec, chunk);
    for (const auto& [columns, strides] :
         {Destination{32, {4, 256, 4096}}, Destination{31, {4, 256, 4096}}, Destination{32, {8, 256, 4096}},
          Destination{32, {4, 132, 4096}}, Destination{32, {4, 256, 4100}}}) {
      Bytes memory(size_t{4} * 4096, std::byte{0xcd});
      Bytes expected = memory;
      const size_t first = -std::bit_cast<uintptr_t>(memory.data()) % kLine;
      for (int64_t i = 0; i < std::ssize(values) / 4; ++i) {
        const int64_t at = i % 32 * strides[0] + i / 32 % 16 * strides[1] + i / 512 * strides[2];
        if (i % 32 < columns) std::memcpy(&expected[first + at], &values[4 * i], 4);
      }
      const DecodeRequest request = request_for(chunk, {.data = &memory[first],
                                                        .strides = strides,
                                                        .begin = {},
                                                        .end = {columns, 16, 3, 1, 1},
                                                        .past_cache = true});
      GetParam().decode(spec, {&request, 1}, memory);
      EXPECT_TRUE(same_bytes(memory, expected)) << columns << testing::PrintToString(strides);
    }
  }
}

}  // namespace
}  // namespace h5warp
