// What the lattice codec promises of the values that come back.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/fixtures/decoders.hpp"
#include "tests/fixtures/lattice_samples.hpp"
#include "tests/fixtures/promises.hpp"

namespace h5warp {
namespace {

using Parts = std::vector<uint64_t>;

Parts round_trip(const ChunkSpec& spec, const Parts& parts) {
  return parts_of(spec, decode_on_one_core(spec, encode(spec, from_parts(spec, parts))));
}

testing::AssertionResult keeps_promises(const ChunkSpec& spec, const Parts& parts, const Parts& decoded) {
  return h5warp::keeps_promises(spec, from_parts(spec, parts), from_parts(spec, decoded));
}

TEST(LatticeValues, KeepTheirBoundsSignsAndSpecialValues) {
  int verbatim = 0;
  for_each_lattice_sample(100, 30, [&](const Sample& sample, Random&) {
    const Bytes chunk = encode(sample.spec, sample.values);
    verbatim += header_of(chunk).codec == Codec::verbatim ? 1 : 0;
    ASSERT_TRUE(keeps_promises(sample.spec, sample.values, decode_on_one_core(sample.spec, chunk)));
  });
  EXPECT_GT(verbatim, 0);
  EXPECT_LT(verbatim, 150);
}

// So neither appending, rewriting nor rechunking can add error.
TEST(LatticeValues, DependOnNoNeighbourAndNeverDrift) {
  for_each_lattice_sample(101, 12, [](const Sample& sample, Random& random) {
    Parts parts = parts_of(sample.spec, sample.values);
    Parts expected = round_trip(sample.spec, parts);
    for (size_t i = 0; i < parts.size(); ++i) {
      const size_t other = random() % (i + 1);
      std::swap(parts[i], parts[other]);
      std::swap(expected[i], expected[other]);
    }
    for (size_t i = 0; i < parts.size(); i += 2) parts[i] = expected[i];
    ChunkSpec line = sample.spec;
    line.shape = {static_cast<uint32_t>(parts.size() / line.parts), 1, 1, 1, 1};
    ASSERT_TRUE(same_bytes(from_parts(line, round_trip(line, parts)), from_parts(line, expected)));
  });
}

TEST(LatticeValues, OfEvery16BitPatternHoldAtEveryTolerance) {
  Parts all(1 << 16);
  std::iota(all.begin(), all.end(), 0);  // NOLINT(modernize-use-ranges): older libraries lack it.
  Random random(102);
  for (const ElementType type : kLatticeTypes) {
    if (type.size != 2) continue;
    const int reach = type.kind == Kind::bfloat16 ? 140 : 28;
    for (int exponent = is_float(type.kind) ? -reach : 0; exponent <= reach; exponent += reach / 14) {
      const double bound = std::ldexp(1 + between(random, 0, 3) / 4.1, exponent);
      const ChunkSpec spec = spec_of(tolerance(bound), type, {1 << 16, 1, 1, 1, 1});
      ASSERT_TRUE(keeps_promises(spec, all, round_trip(spec, all))) << describe(spec);
    }
  }
}

TEST(LatticeValues, HoldWhereTheLatticeChangesItsSpacing) {
  for (const ElementType type : {kFloat32, kFloat64}) {
    for (const double bound : {0.001, 0.5, 0.999, 3e-42, 1e30, 1e300, 3e-308}) {
      Parts parts;
      for (int exponent = -2; exponent < 56; ++exponent) {
        const uint64_t power = round_to_type(std::ldexp(1.0, std::ilogb(bound) + exponent), type).value_or(0);
        for (uint64_t part = std::max<uint64_t>(power, 200) - 200; part < power + 200; ++part)
          parts.push_back(part);
      }
      const ChunkSpec spec =
          spec_of(tolerance(bound), type, {static_cast<uint32_t>(parts.size()), 1, 1, 1, 1});
      const Parts decoded = round_trip(spec, parts);
      ASSERT_TRUE(keeps_promises(spec, parts, decoded)) << describe(spec);
      ASSERT_TRUE(round_trip(spec, decoded) == decoded) << describe(spec);
    }
  }
}

TEST(LatticeValues, RoundTheirMantissasToNearestEven) {
  const ChunkSpec spec = spec_of(keep_bits(2), kFloat32, {6, 1, 1, 1, 1});
  const auto bits = [](std::initializer_list<float> values) {
    Parts parts;
    for (const float value : values) parts.push_back(bit_cast<uint32_t>(value));
    return parts;
  };
  EXPECT_EQ(round_trip(spec, bits({4.5F, 5.5F, -4.51F, 7.5F, -0.0F, 3.4e38F})),
            bits({4, 6, -5, 8, -0.0F, 3.4e38F}));
}

TEST(LatticeBytes, AreTheSameOnEveryInstructionSetAndThreadCount) {
  for_each_lattice_sample(103, 10, [](const Sample& sample, Random&) {
    const Bytes expected = encode(sample.spec, sample.values, {.threads = 3}, 0);
    for (const Isa isa : supported_isas())
      ASSERT_TRUE(same_bytes(encode(sample.spec, sample.values, {.isa = isa}, 0), expected)) << name_of(isa);
  });
}

using Lattice = EachDecoder;
H5WARP_FOR_EACH_DECODER(Lattice);

TEST_P(Lattice, DecodesToTheSameBits) {
  for_each_lattice_sample(104, 12, [](const Sample& sample, Random& random) {
    const Bytes chunk = encode(sample.spec, sample.values, {}, between(random, 0, 4));
    ASSERT_TRUE(same_bytes(decode(sample.spec, chunk), decode_on_one_core(sample.spec, chunk)));
  });
}

}  // namespace
}  // namespace h5warp
