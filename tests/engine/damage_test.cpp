// A damaged chunk is an error, and the same one, on every decoder.
#include <gmock/gmock.h>

#include <set>

#include "codec/stated_spec.hpp"
#include "tests/fixtures/compact_samples.hpp"
#include "tests/fixtures/decoders.hpp"
#include "tests/fixtures/golden.hpp"

namespace h5warp {
namespace {

void flip_bit(Bytes& chunk, size_t bit) { chunk[bit / 8] ^= std::byte{1} << bit % 8; }

class Damage : public EachDecoder {
 protected:
  static Fault fault(const ChunkSpec& spec, const Bytes& chunk) {
    return fault_in([&] { decode(spec, chunk); });
  }

  // Counts the rounds in which the chunk is refused.
  static void check_resealed_flips(const ChunkSpec& spec, const Bytes& intact, Random& random, int& refused) {
    const size_t body = 8 * body_offset(header_of(intact).body_words);
    for (int round = 0; round < 8; ++round) {
      Bytes chunk = intact;
      // Half of the rounds stay near the start, where the index is.
      const size_t reach = std::min<size_t>(8 * chunk.size() - body, round % 2 == 0 ? 400 : SIZE_MAX);
      for (int flips = round < 6 ? 1 : 300; flips > 0; --flips) flip_bit(chunk, body + random() % reach);
      reseal(chunk);
      Bytes expected;
      Bytes actual;
      const bool fails = fault_in([&] { expected = decode_on_one_core(spec, chunk); }) != Fault::none;
      ASSERT_EQ(fault_in([&] { actual = decode(spec, chunk); }) != Fault::none, fails) << "round " << round;
      ASSERT_TRUE(same_bytes(actual, expected)) << "round " << round;
      refused += fails ? 1 : 0;
    }
  }

  Random random_{40};
  const ChunkSpec spec_ = spec_of(accuracy(0.1), kFloat32, {40, 36, 20, 1, 1});
  const Bytes chunk_ = encode(spec_, make_values(random_, spec_));
};
H5WARP_FOR_EACH_DECODER(Damage);

TEST_P(Damage, ToAnyByteIsFound) {
  for (const Words& words : {accuracy(10), tolerance(10), Words{}}) {
    const ChunkSpec spec =
        spec_of(words, {.kind = Kind::ieee_float, .size = words.empty() ? 2U : 4U}, {15, 9, 1, 1, 1});
    const Bytes intact = encode(spec, make_values(random_, spec));
    for (size_t byte = 0; byte < intact.size(); ++byte) {
      Bytes chunk = intact;
      flip_bit(chunk, 8 * byte + random_() % 8);
      ASSERT_NE(fault(spec, chunk), Fault::none) << "byte " << byte;
    }
  }
}

TEST_P(Damage, InAnySegmentFailsItsChecksum) {
  for (size_t byte = sizeof(Header); byte < chunk_.size(); byte += 997) {
    Bytes chunk = chunk_;
    flip_bit(chunk, 8 * byte);
    ASSERT_EQ(fault(spec_, chunk), Fault::body_checksum) << "byte " << byte;
  }
}

TEST_P(Damage, ThatChangesTheLengthIsFound) {
  const auto resized = [&](size_t size) {
    Bytes chunk = chunk_;
    chunk.resize(size);
    return fault(spec_, chunk);
  };
  for (const size_t size : {size_t{0}, size_t{1}, sizeof(Header) - 1})
    EXPECT_EQ(resized(size), Fault::no_header);
  for (const size_t size : {sizeof(Header), chunk_.size() - 1, chunk_.size() + 4, 20 * chunk_.size()}) {
    EXPECT_EQ(resized(size), Fault::size);
  }
}

TEST_P(Damage, ThatExchangesSegmentsAndTheirChecksumsIsFound) {
  Bytes chunk = chunk_;
  const auto exchange_neighbours = [&](size_t first, size_t size) {
    std::swap_ranges(&chunk[first], &chunk[first + size], &chunk[first + size]);
  };
  exchange_neighbours(sizeof(Header), 4);
  exchange_neighbours(body_offset(header_of(chunk).body_words), size_t{4} * kSegmentWords);
  EXPECT_EQ(fault(spec_, chunk), Fault::body_checksum);
}

TEST_P(Damage, ToTheHeaderIsNamed) {
  const auto with_byte = [&](size_t offset, uint8_t value) {
    Bytes chunk = chunk_;
    chunk[offset] = std::byte{value};
    reseal(chunk);
    return fault(spec_, chunk);
  };
  EXPECT_EQ(with_byte(offsetof(Header, magic), 0), Fault::magic);
  EXPECT_EQ(with_byte(offsetof(Header, version), 0), Fault::version);
  EXPECT_EQ(with_byte(offsetof(Header, version), 2), Fault::version);
  EXPECT_EQ(with_byte(offsetof(Header, codec), 0), Fault::header_field);
  EXPECT_EQ(with_byte(offsetof(Header, codec), 2), Fault::header_field);
  EXPECT_EQ(with_byte(offsetof(Header, codec), 9), Fault::header_field);
  EXPECT_EQ(with_byte(offsetof(Header, partition_log2), 11), Fault::header_field);
  EXPECT_EQ(with_byte(offsetof(Header, reserved), 1), Fault::header_field);
  EXPECT_EQ(with_byte(offsetof(Header, body_words) + 3, 255), Fault::header_field);
  EXPECT_EQ(fault(spec_of(accuracy(0.1), kFloat32, {36, 40, 20, 1, 1}), chunk_), Fault::other_dataset);
  EXPECT_EQ(fault(spec_of(accuracy(0.2), kFloat32, spec_.shape), chunk_), Fault::other_dataset);
}

TEST_P(Damage, InEachGoldenChunkIsNamed) {
  using enum Fault;
  const std::vector<std::tuple<const char*, const char*, std::set<Fault>>> groups{
      {"damaged.h5", "length", {no_header, size}},
      {"damaged.h5", "checksum", {header_checksum, body_checksum}},
      {"damaged.h5", "header", {other_dataset, header_field}},
      {"damaged.h5", "index", {index}},
      {"damaged.h5", "unit", {payload}},
      {"compact_damaged.h5", "checksum", {body_checksum}},
      {"compact_damaged.h5", "header", {other_dataset, header_field}},
      {"compact_damaged.h5", "index", {index}},
      {"compact_damaged.h5", "model", {payload}},
      {"compact_damaged.h5", "compact tile", {payload}}};
  for (const auto& [file, group, faults] : groups) {
    for (const auto& [name, trial] : golden_chunks(file, group))
      EXPECT_THAT(faults, testing::Contains(fault(trial.spec, trial.chunk))) << name;
  }
}

TEST(StatedSpec, IsRefusedUnlessTheHeaderIsSound) {
  const Bytes sound = encode(make_variable_spec(5), Bytes(5));
  const auto with_byte = [&](size_t offset, uint8_t value) {
    Bytes chunk = sound;
    chunk[offset] = std::byte{value};
    reseal(chunk);
    return chunk;
  };
  constexpr size_t kSpecAt = offsetof(Header, spec);
  EXPECT_EQ(variable_spec_in(sound), spec_in(sound));
  EXPECT_EQ(fault_in([&] { spec_in(with_byte(offsetof(Header, reserved), 1)); }), Fault::header_field);
  for (const size_t field : {offsetof(ChunkSpec, kind), offsetof(ChunkSpec, shape)})
    EXPECT_EQ(fault_in([&] { variable_spec_in(with_byte(kSpecAt + field, 0)); }), Fault::other_dataset);
}

TEST_P(Damage, IsNotSeenInTheSoundGoldenChunks) {
  for (const char* file : {"synthesised.h5", "compact.h5"}) {
    for (const auto& [name, trial] : golden_chunks(file))
      EXPECT_TRUE(same_bytes(decode(trial.spec, trial.chunk), decode_on_one_core(trial.spec, trial.chunk)))
          << name;
  }
}

TEST_P(Damage, NamesTheFirstRequestThatHasIt) {
  Bytes damaged = chunk_;
  flip_bit(damaged, 8 * damaged.size() - 1000);
  Bytes memory(5 * raw_bytes(spec_));
  std::vector<DecodeRequest> requests;
  requests.reserve(5);
  for (size_t i = 0; i < 5; ++i) {
    requests.push_back(
        request_for(i < 3 ? chunk_ : damaged, whole_chunk(spec_, &memory[i * raw_bytes(spec_)])));
  }
  try {
    GetParam().decode(spec_, requests, memory);
    FAIL() << "no error";
  } catch (const DamagedChunk& damage) {
    EXPECT_EQ(damage.request(), 3U);
  }
}

TEST_P(Damage, NeverReachesABoxUnreported) {
  const Shape begin{5, 9, 13, 0, 0};
  const Shape end{30, 20, 15, 1, 1};
  const auto decode_box = [&](const Bytes& chunk) {
    Bytes values(raw_bytes(spec_));
    const DecodeRequest request = request_for(chunk, packed_region(values.data(), 4, begin, end));
    GetParam().decode(spec_, {&request, 1}, values);
    return values;
  };
  const Bytes expected = decode_box(chunk_);
  for (size_t byte = 0; byte < chunk_.size(); byte += 211) {
    Bytes chunk = chunk_;
    flip_bit(chunk, 8 * byte + 3);
    fault_in([&] { EXPECT_TRUE(same_bytes(decode_box(chunk), expected)) << "byte " << byte; });
  }
}

// Run under a sanitizer, this also shows that no decoder leaves its buffers.
TEST_P(Damage, BehindValidChecksumsHasOneOutcome) {
  int refused = 0;
  for_each_zfp_spec(41, 1, 4, [&](const ChunkSpec& spec, Random& random) {
    Bytes values = make_values(random, spec, Texture::patchy);
    add_hazards(random, spec, values);
    const Bytes intact = encode(spec, values, {}, between(random, 0, 6));
    check_resealed_flips(spec, intact, random, refused);
  });
  EXPECT_GT(refused, 200);
}

TEST_P(Damage, ToTilesBehindValidChecksumsHasOneOutcome) {
  int refused = 0;
  for_each_lattice_sample(42, 4, [&](const Sample& sample, Random& random) {
    check_resealed_flips(sample.spec, encode(sample.spec, sample.values, {}, between(random, 0, 4)), random,
                         refused);
  });
  EXPECT_GT(refused, 400);
}

TEST_P(Damage, ToACompactChunkIsFoundInAnyByte) {
  const ChunkSpec spec = spec_of(as_compact(tolerance(50)), kFloat32, {70, 20, 3, 1, 1});
  const Bytes intact = encode_compact({.spec = spec, .values = make_values(random_, spec)});
  ASSERT_EQ(header_of(intact).codec, Codec::compact);
  for (size_t byte = 0; byte < intact.size(); ++byte) {
    Bytes chunk = intact;
    flip_bit(chunk, 8 * byte + random_() % 8);
    ASSERT_NE(fault(spec, chunk), Fault::none) << "byte " << byte;
  }
}

TEST_P(Damage, ToACompactChunkBehindValidChecksumsHasOneOutcome) {
  int refused = 0;
  for_each_compact_sample(43, 2, [&](const Sample& sample, Random& random) {
    check_resealed_flips(sample.spec, encode_compact(sample), random, refused);
  });
  EXPECT_GT(refused, 300);
}

}  // namespace
}  // namespace h5warp
