// Checks that neither the golden files nor random damage single out. Each chunk has two tiles and is put
// together by hand. Only the second is decoded, and it is sound but for one thing. Some of the checks only
// keep a decoder within its buffers, which takes a sanitizer to see.
#include "codec/bit_writer.hpp"
#include "codec/chunk/index.hpp"
#include "codec/compact/layout.hpp"
#include "codec/compact/model.hpp"
#include "tests/fixtures/compact_samples.hpp"
#include "tests/fixtures/decoders.hpp"
#include "tests/kernels/runs.hpp"

namespace h5warp {
namespace {

Words joined(std::initializer_list<Words> sections) {
  Words words;
  for (const Words& section : sections) words.insert(words.end(), section.begin(), section.end());
  return words;
}

class Malformed : public EachDecoder {
 protected:
  Fault fault_in_second_tile(const ChunkSpec& spec, Codec codec, const Words& body) {
    const Header header = make_header(spec, codec, 0, body.size());
    Bytes chunk(stored_bytes(header.body_words));
    std::memcpy(chunk.data(), &header, sizeof header);
    std::memcpy(&chunk[body_offset(header.body_words)], body.data(), 4 * body.size());
    reseal(chunk);

    const Shape begin{spec.shape[0] / 2, spec.shape[1] / 2, 0, 0, 0};
    const Shape end{begin[0] + 1, begin[1] + 1, 1, 1, 1};
    middle_value.assign(spec.element_size, std::byte{0xcd});
    const DecodeRequest request =
        request_for(chunk, packed_region(middle_value.data(), spec.element_size, begin, end));
    return fault_in([&] { GetParam().decode(spec, {&request, 1}, middle_value); });
  }

  Bytes middle_value;
};

class MalformedLattice : public Malformed {
 protected:
  // Of a tile's header: multiples of 1, a patch, and two layers.
  static constexpr uint32_t kScaled = 1 << 2;
  static constexpr uint32_t kPatched = 1 << 14;
  static constexpr uint32_t kWide = 1 << 17;

  static uint32_t runs(uint32_t count, uint32_t group_class, uint32_t unary_words) {
    return bit_cast<uint32_t>(lattice::StreamHeader{.count = count,
                                                    .symbols = 2,
                                                    .least_class = group_class,
                                                    .class_bits = 0,
                                                    .unary_words = unary_words});
  }

  // The first tile has no words.
  Fault fault_with_entry(uint32_t offset, uint32_t length_code, Words tile, uint32_t cut = 0) {
    tile.resize(tile.size() - cut + kTailWords);
    return fault_in_second_tile(spec_of({}, kInt64, {8192, 1, 1, 1, 1}), Codec::lattice,
                                joined({{4, 0, offset, length_code}, tile}));
  }

  // Its last `cut` words are left in the tail.
  Fault fault(const Words& tile, uint32_t cut = 0) {
    return fault_with_entry(4, 32 * (tile.size() - cut), tile, cut);
  }
};
H5WARP_FOR_EACH_DECODER(MalformedLattice);

TEST_P(MalformedLattice, EntriesPointOnlyBetweenTheIndexAndTheTail) {
  const Words tile{kScaled, 0, 0, runs(0, 0, 0)};
  EXPECT_EQ(fault_with_entry(4, 32 * 4, tile), Fault::none);
  EXPECT_EQ(fault_with_entry(3, 32 * 5, tile), Fault::index);
  EXPECT_EQ(fault_with_entry(0U - 16, 32 * 24, tile), Fault::index);
  EXPECT_EQ(fault_with_entry(0U - 1, 1 << kLengthBits | 32 * 8, tile), Fault::index);
}

TEST_P(MalformedLattice, TilesEndWithinTheirLength) {
  const Words narrow{kScaled, 0, 0, runs(0, 0, 0)};
  const Words wide =
      joined({{kScaled | kWide, 0, 0, runs(16, lattice::kRawClass, 0)}, Words(16), {runs(0, 0, 0)}});
  for (const Words& tile : {narrow, wide}) {
    for (uint32_t cut = 0; cut < kTailWords; ++cut)
      EXPECT_EQ(fault(tile, cut), cut == 0 ? Fault::none : Fault::payload) << tile.size() << " less " << cut;
  }
  EXPECT_EQ(fault({kScaled | kPatched, 0, 0, runs(0, 0, 0)}), Fault::payload);
}

TEST_P(MalformedLattice, GroupsHaveSixteenShortQuotients) {
  const auto with_unary = [&](uint32_t zero_words, uint32_t last) {
    return fault(joined({{kScaled, 0, 0, runs(16, 1, zero_words + 1)}, Words(zero_words), {last}}));
  };
  EXPECT_EQ(with_unary(0, 0xffff), Fault::none);
  EXPECT_EQ(with_unary(0, ~0U), Fault::payload);
  EXPECT_EQ(with_unary(8, 0xffff), Fault::payload);  // A byte would count that as no zeros.
  EXPECT_EQ(with_unary(510, 0xffff), Fault::payload);
}

TEST_P(MalformedLattice, NoClassLiesPastTheRawOne) {
  const auto header = bit_cast<uint32_t>(lattice::StreamHeader{
      .count = 16, .symbols = 2, .least_class = lattice::kRawClass, .class_bits = 1, .unary_words = 0});
  EXPECT_EQ(fault(joined({{kScaled, 0, 0, header, 0}, Words(16)})), Fault::none);
  EXPECT_EQ(fault({kScaled, 0, 0, header, 1}), Fault::payload);  // Its low bits are the class of zeros.
}

struct CompactBody {
  ElementType type = kInt32;
  compact::ModelHeader header{};
  Words rest_of_model{};
  Words tile{compact::kConstantTile, 0};
  uint32_t header_words = compact::kModelHeaderWords;
  std::optional<uint32_t> tile_offset{};
};

class MalformedCompact : public Malformed {
 protected:
  void SetUp() override {
    if (GetParam().name != "emulated") Malformed::SetUp();
  }

  Fault fault(CompactBody body) {
    body.header.shift = 1;
    const auto header = bit_cast<std::array<uint32_t, compact::kModelHeaderWords>>(body.header);
    const Words model = joined({{header.begin(), header.begin() + body.header_words}, body.rest_of_model});
    const uint32_t end = 2 + model.size();
    return fault_in_second_tile(
        spec_of(as_compact({}), body.type, {4096, 2, 1, 1, 1}), Codec::compact,
        joined({{end, body.tile_offset.value_or(end)}, model, body.tile, Words(kTailWords)}));
  }

  template <class Change>
  Fault fault_after(Change change, CompactBody body = {}) {
    change(body.header);
    return fault(body);
  }

  // The one table is fields of (bits, count).
  Fault with_table(uint32_t context, uint32_t length, std::initializer_list<WordPair> fields) {
    CompactBody body{.rest_of_model = Words(8)};
    BitWriter out(reinterpret_cast<std::byte*>(body.rest_of_model.data()));
    out.put(length, compact::kTableLengthBits + compact::kPrecisionBits);
    for (const auto [bits, count] : fields) out.put(bits, count);
    body.rest_of_model.resize(divide_up(compact::kTableLengthBits + length, 32));
    body.header.tabled_contexts = split_words(uint64_t{1} << context);
    return fault(body);
  }
};

std::vector<DecodePath> compact_decoders() {
  std::vector<DecodePath> decoders = all_decoders();
#ifdef H5WARP_HAS_KERNEL_CASES
  decoders.push_back(emulated_compact_decoder());
#endif
  return decoders;
}

INSTANTIATE_TEST_SUITE_P(, MalformedCompact, testing::ValuesIn(compact_decoders()),
                         testing::PrintToStringParamName());

TEST_P(MalformedCompact, OffsetsPointPastTheOffsets) {
  EXPECT_EQ(fault({}), Fault::none);
  EXPECT_EQ(fault({.tile_offset = 1}), Fault::index);
}

TEST_P(MalformedCompact, ModelsKeepToTheirLimits) {
  using Fields = compact::ModelHeader;
  for (const uint32_t more : {0, 1}) {
    const Fault expected = more == 0 ? Fault::none : Fault::payload;
    EXPECT_EQ(
        fault_after([&](Fields& fields) { fields.masks = 4 + more; }, {.rest_of_model = Words(4 + more)}),
        expected);
    const uint32_t pages = compact::kMostEntries / compact::kPageEntries + more;
    const auto with_entries = [&](Fields& fields) {
      fields.entries = compact::kMostEntries + more;
      fields.dictionary_words = 2 * pages;
    };
    EXPECT_EQ(fault_after(with_entries, {.rest_of_model = Words(size_t{2} * pages)}), expected);
    const auto with_low_bits = [&](Fields& fields) {
      fields.low_bits = 1;
      fields.entries = more;
      fields.dictionary_words = 3;
    };
    EXPECT_EQ(
        fault_after(with_low_bits,
                    {.type = kInt64, .rest_of_model = Words(3), .tile = {compact::kConstantTile, 0, 0}}),
        expected);
    EXPECT_EQ(fault_after([](Fields& fields) { fields.mapping = compact::Mapping::decimal; },
                          {.type = more == 0 ? kFloat32 : kInt32}),
              expected);
  }
}

TEST_P(MalformedCompact, ModelsEndWithinTheirLength) {
  using Fields = compact::ModelHeader;
  CompactBody tabled;
  tabled.header.tabled_contexts = split_words((uint64_t{1} << compact::kContexts) - 2);
  EXPECT_EQ(fault({.header_words = 0}), Fault::payload);
  EXPECT_EQ(fault_after([](Fields& fields) { fields.masks = 4; }, tabled), Fault::payload);
  EXPECT_EQ(fault_after([](Fields& fields) { fields.dictionary_words = 4; }, tabled), Fault::payload);
}

TEST_P(MalformedCompact, TablesEndWithTheirLengthOrTheLastResidual) {
  constexpr WordPair kNarrowest{1, 1};
  constexpr WordPair kRest{compact::kTheRest, 4};
  constexpr WordPair kAbsent{0, 4};
  EXPECT_EQ(with_table(1, 8, {kNarrowest, kRest}), Fault::none);
  EXPECT_EQ(with_table(1, 7, {kNarrowest, kRest}), Fault::payload);
  for (const uint32_t context : {compact::kIdleContext, compact::kContexts})
    EXPECT_EQ(with_table(context, 8, {kNarrowest, kRest}), Fault::payload) << context;
  // Two bins of 2^31 residuals.
  EXPECT_EQ(with_table(1, 45, {{0, 31}, kRest, {0, 3}, kAbsent}), Fault::none);
  EXPECT_EQ(with_table(1, 50, {{0, 31}, kRest, {0, 3}, kAbsent, kNarrowest, kAbsent}), Fault::payload);
}

TEST_P(MalformedCompact, MasksThatTheModelLacksAreZero) {
  // Its one symbol is masked, and has two raw bits. Those of each lane's first cell name the second mask.
  constexpr uint32_t kTableBits = compact::kPrecisionBits + 2 * compact::kFrequencyLengthBits;
  constexpr uint32_t kTable = compact::kTheRest << (kTableBits - compact::kFrequencyLengthBits);
  CompactBody body{.rest_of_model = {77, kTableBits | kTable << compact::kTableLengthBits},
                   .tile = joined({{0}, Words(compact::kMostLanes, compact::kLeastState + 1), Words(256)})};
  body.header.masks = 1;
  body.header.tabled_contexts = {1 << 1, 0};
  ASSERT_EQ(fault(body), Fault::none);
  EXPECT_EQ(element<int32_t>(middle_value, 0), 0);
}

// Without tables, no cell takes anything from a state.
TEST_P(MalformedCompact, TilesHaveSoundStatesAndPatches) {
  const Words others(compact::kMostLanes - 1, compact::kLeastState);
  EXPECT_EQ(fault({.tile = joined({{0, compact::kLeastState}, others})}), Fault::none);
  // A refill of zeros would mend this state.
  for (const Words& refills : {Words{}, Words{0}})
    EXPECT_EQ(fault({.tile = joined({{0, 1}, others, refills})}), Fault::payload) << refills.size();
  constexpr uint32_t kPatchesOfOneWord = 0xaaaaaaab;  // Modulo 2^32.
  EXPECT_EQ(fault({.tile = joined({{kPatchesOfOneWord, 0, compact::kLeastState}, others})}), Fault::payload);
}

}  // namespace
}  // namespace h5warp
