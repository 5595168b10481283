// What zfp alone would harm: kept values, and blocks that miss the tolerance or overflow.
#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/fixtures/decoders.hpp"
#include "tests/support/libzfp.hpp"

namespace h5warp {
namespace {

constexpr Shape kVolume{40, 36, 20, 1, 1};

template <class T>
uint64_t bits_of(T value) {
  return bit_cast<std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>(value);
}

template <class T>
bool same_bits(T a, T b) {
  return bits_of(a) == bits_of(b);
}

// States the promises without the encoder's help.
template <class T>
testing::AssertionResult is_unharmed(const ChunkSpec& spec, const Bytes& values, const Bytes& decoded) {
  const auto is_declared = [&](T value) {
    return ((spec.flags & ChunkSpec::kHasFill) && split_words(bits_of(value)) == spec.fill) ||
           ((spec.flags & ChunkSpec::kHasKeep) && split_words(bits_of(value)) == spec.keep);
  };
  const long double tolerance =
      spec.mode == Mode::zfp_accuracy ? double_from_words(spec.parameters[0], spec.parameters[1]) : HUGE_VAL;
  for (size_t i = 0; i < values.size() / sizeof(T); ++i) {
    const T before = element<T>(values, i);
    const T after = element<T>(decoded, i);
    const bool exact = !is_lossy(spec.mode) || is_declared(before) || !std::isfinite(before);
    const long double error = std::abs(static_cast<long double>(before) - static_cast<long double>(after));
    if (exact ? !same_bits(before, after)
              : !std::isfinite(after) || is_declared(after) || error > tolerance) {
      return testing::AssertionFailure() << "element " << i << " was " << before << " and is " << after;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult is_unharmed(const ChunkSpec& spec, const Bytes& values, const Bytes& decoded) {
  if (spec.kind == Kind::ieee_float) {
    return (spec.element_size == 4 ? is_unharmed<float> : is_unharmed<double>)(spec, values, decoded);
  }
  return (spec.element_size == 4 ? is_unharmed<int32_t> : is_unharmed<int64_t>)(spec, values, decoded);
}

ChunkSpec with_fill(ChunkSpec spec) {
  if (!is_lossy(spec.mode)) return spec;
  const uint64_t floating = spec.element_size == 4 ? bit_cast<uint32_t>(-999.0F) : bit_cast<uint64_t>(-999.0);
  spec.fill = split_words(spec.kind == Kind::ieee_float ? floating : 1024);
  spec.flags = ChunkSpec::kHasFill;
  return spec;
}

// The lower part of each plane, with a coast that cuts through blocks.
bool is_land(size_t index) { return index % 40 / 3 + index / 40 % 36 < 21; }

Bytes with_land(Bytes values, float land) {
  for (size_t i = 0; i < values.size() / 4; ++i) {
    if (is_land(i)) set_element(values, i, land);
  }
  return values;
}

using Patches = EachDecoder;
H5WARP_FOR_EACH_DECODER(Patches);

TEST_P(Patches, KeepThePromisesForAnyValues) {
  for_each_zfp_spec(10, 3, 5, [](const ChunkSpec& plain, Random& random) {
    const ChunkSpec spec = random() % 2 == 0 ? plain : with_fill(plain);
    Bytes values = make_values(random, spec, kTextures[random() % kTextures.size()]);
    add_hazards(random, spec, values);
    const Bytes chunk = encode(spec, values);
    const Bytes decoded = decode(spec, chunk);
    ASSERT_TRUE(is_unharmed(spec, values, decoded));
    ASSERT_TRUE(same_bytes(decoded, decode_on_one_core(spec, chunk)));
  });
}

TEST_P(Patches, HoldAnyToleranceAtAnyScale) {
  Random random(11);
  for (int round = 0; round < 60; ++round) {
    const int exponent = static_cast<int>(between(random, 0, 265)) - 150;
    const double tolerance = std::ldexp(1.0, exponent + 10 - static_cast<int>(between(random, 0, 34)));
    const ChunkSpec spec = spec_of(accuracy(tolerance), kFloat32, random_shape(random, 1 + round % 4));
    Bytes values = make_values(random, spec, Texture::patchy);
    for (size_t i = 0; i < values.size() / 4; ++i)
      set_element(values, i, std::ldexp(element<float>(values, i), exponent));
    ASSERT_TRUE(is_unharmed(spec, values, decode(spec, encode(spec, values)))) << describe(spec);
  }
}

TEST_P(Patches, ServeBigEndianTypesAlike) {
  for_each_zfp_spec(12, 1, 4, [](const ChunkSpec& plain, Random& random) {
    const ChunkSpec little = with_fill(plain);
    ChunkSpec big = little;
    big.big_endian = 1;
    const auto swapped = [&](Bytes bytes) {
      for (auto at = bytes.begin(); at != bytes.end(); at += big.element_size)
        std::reverse(at, at + big.element_size);
      return bytes;
    };
    Bytes values = make_values(random, little);
    add_hazards(random, little, values);
    ASSERT_TRUE(same_bytes(decode(big, encode(big, swapped(values))),
                           swapped(decode_on_one_core(little, encode(little, values)))));
  });
}

TEST(Patching, GivesTheSameBytesOnEveryPath) {
  for_each_zfp_spec(13, 4, 5, [](const ChunkSpec& plain, Random& random) {
    const ChunkSpec spec = random() % 2 == 0 ? plain : with_fill(plain);
    Bytes values = make_values(random, spec, Texture::patchy);
    add_hazards(random, spec, values);
    const Bytes expected = encode(spec, values, {.threads = 3, .isa = Isa::portable});
    for (const Isa isa : supported_isas()) {
      ASSERT_TRUE(same_bytes(encode(spec, values, {.threads = 1, .isa = isa}), expected)) << name_of(isa);
    }
  });
}

TEST(Patching, LeavesTheUnitsOtherBlocksAsTheyWere) {
  if (!libzfp::is_available()) GTEST_SKIP() << "needs libzfp";
  Random random(14);
  const ChunkSpec spec = spec_of(accuracy(0.01), kFloat32, {256, 1, 1, 1, 1});
  Bytes values = make_values(random, spec);
  Bytes expected = libzfp::round_trip(spec, values);
  set_element(values, 101, std::numeric_limits<float>::quiet_NaN());
  const Bytes decoded = decode_on_one_core(spec, encode(spec, values));
  EXPECT_TRUE(is_unharmed(spec, values, decoded));
  for (size_t i = 100; i < 104; ++i) set_element(expected, i, element<float>(decoded, i));
  EXPECT_TRUE(same_bytes(decoded, expected));
}

TEST(Patching, MakesAMaskCheapAndHarmlessInEveryLossyMode) {
  Random random(15);
  for (const Words& words : {rate(16), precision(22), accuracy(0.01), expert(1, 1024, 22, -20)}) {
    const ChunkSpec spec = spec_of(words, kFloat32, kVolume);
    const Bytes sea = make_values(random, spec);
    for (const float land : {1e20F, 9.96921e36F, -1e30F, 1e15F, std::numeric_limits<float>::quiet_NaN()}) {
      const Bytes values = with_land(sea, land);
      const Bytes chunk = encode(spec, values);
      const Bytes decoded = decode_on_one_core(spec, chunk);
      EXPECT_LT(chunk.size(), encode(spec, sea).size()) << describe(spec) << ", land " << land;
      for (size_t i = 0; i < values.size() / 4; ++i) {
        const auto after = element<float>(decoded, i);
        ASSERT_TRUE(is_land(i) ? same_bits(after, land) : std::abs(after - element<float>(sea, i)) < 0.5F)
            << describe(spec) << ", land " << land << ", element " << i << " is " << after;
      }
    }
  }
}

TEST(Patching, KeepsEachSpellingOfACustomaryFillAmongHugeDoubles) {
  const ChunkSpec spec = spec_of(precision(20), kFloat64, kVolume);
  for (const double fill : {1e20, double{1e20F}, 9.96921e36, double{9.96921e36F}}) {
    Bytes values(raw_bytes(spec));
    for (size_t i = 0; i < values.size() / 8; ++i) set_element(values, i, i == 5 ? fill : fill / 3);
    EXPECT_EQ(element<double>(decode_on_one_core(spec, encode(spec, values)), 5), fill);
  }
}

TEST(Patching, KeepsTheValueNamedInTheSettings) {
  Random random(16);
  const ChunkSpec spec = spec_of(keeping(accuracy(5), -77.7), kFloat32, kVolume);
  const Bytes values = with_land(make_values(random, spec), -77.7F);
  const Bytes decoded = decode_on_one_core(spec, encode(spec, values));
  EXPECT_EQ(element<float>(decoded, 0), -77.7F);
  EXPECT_TRUE(is_unharmed(spec, values, decoded));
}

TEST(Patching, NeverTurnsAValueIntoTheFill) {
  if (!libzfp::is_available()) GTEST_SKIP() << "needs libzfp";
  const ChunkSpec plain = spec_of(accuracy(40), kFloat32, kVolume);
  Bytes values(raw_bytes(plain));
  for (size_t i = 0; i < values.size() / 4; ++i) set_element(values, i, 511.9F);
  const auto rounded = element<float>(libzfp::round_trip(plain, values), 0);
  ASSERT_NE(rounded, 511.9F);
  const ChunkSpec spec = spec_of(accuracy(40), kFloat32, kVolume, bit_cast<uint32_t>(rounded));
  EXPECT_TRUE(is_unharmed(spec, values, decode_on_one_core(spec, encode(spec, values))));
}

TEST(Patching, StoresAChunkOfFillInAFewBitsABlock) {
  const ChunkSpec spec = with_fill(spec_of(accuracy(0.01), kFloat32, {64, 64, 64, 1, 1}));
  Bytes values(raw_bytes(spec));
  for (size_t i = 0; i < values.size() / 4; ++i) set_element(values, i, -999.0F);
  EXPECT_LT(8 * encode(spec, values).size(), 10U * 16 * 16 * 16);
}

}  // namespace
}  // namespace h5warp
