#include "tests/kernels/crafted.hpp"

#include <zlib.h>

#include <map>

#include "codec/bit_writer.hpp"

namespace h5warp {
namespace {

using enum Fault;
using Lengths = std::map<uint32_t, uint32_t>;  // Of the symbols' words.

Bytes big_endian(uint32_t number) {
  const auto bytes = std::bit_cast<std::array<std::byte, 4>>(swap_bytes(number));
  return {bytes.begin(), bytes.end()};
}

// Of a canonical Huffman code (RFC 1951, 3.2.2).
void put_word(BitWriter& out, const Lengths& lengths, uint32_t symbol) {
  const uint32_t length = lengths.at(symbol);
  uint32_t word = 0;
  for (const auto& [other, its_length] : lengths) {
    if (std::pair(its_length, other) < std::pair(length, symbol)) word += 1 << (length - its_length);
  }
  for (uint32_t bit = length; bit-- > 0;) out.put(word >> bit & 1, 1);
}

// One block, of the letter a and matches that repeat it.
struct DeflateStream {
  enum class Repeat : uint8_t { never, before_any, past_the_end };
  static constexpr uint32_t kEnd = 256;
  static constexpr uint32_t kMatchOf3 = 257;
  static constexpr uint32_t kMatchOf258 = 285;
  static constexpr uint32_t kFixed = 1;

  uint32_t prefix = 0x789c;
  uint32_t type = 2;
  uint32_t literal_count = 258;
  uint32_t distance_count = 3;
  Lengths literals{{'a', 1}, {kEnd, 2}, {kMatchOf3, 2}};
  Lengths distances{{0, 1}};
  bool lacks_a_length = false;
  Repeat repeat = Repeat::never;
  Words symbols{'a', kMatchOf3, kEnd};
  uint32_t distance_bits = 0;  // In place of each distance's word.
  uint16_t size = 4;

  void put_header(BitWriter& out) const {
    Lengths of_lengths;
    for (uint32_t i = 0; i < (lacks_a_length ? 18 : 19); ++i) of_lengths[i] = i < 13 ? 4 : 5;
    out.put((literal_count - 257) | (distance_count - 1) << 5 | 15 << 10, 14);
    const auto length_in = [](const Lengths& code, uint32_t i) { return code.contains(i) ? code.at(i) : 0; };
    for (const uint32_t i : {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15})
      out.put(length_in(of_lengths, i), 3);

    const uint32_t first = repeat == Repeat::before_any ? 3 : 0;
    const uint32_t end = literal_count + distance_count - (repeat == Repeat::past_the_end ? 2 : 0);
    if (repeat == Repeat::before_any) put_word(out, of_lengths, 16), out.put(0, 2);
    for (uint32_t i = first; i < end; ++i)
      put_word(out, of_lengths,
               i < literal_count ? length_in(literals, i) : length_in(distances, i - literal_count));
    if (repeat == Repeat::past_the_end) put_word(out, of_lengths, 17), out.put(0, 3);
  }

  [[nodiscard]] Bytes input() const {
    Lengths code = literals;
    for (uint32_t i = 0; i < 288 && type == kFixed; ++i)
      code[i] = 8 + (i >= 144 && i < 256) - (i >= 256 && i < 280);
    // Zeros follow for more than a round, so that no check is helped by the stream's end.
    Bytes stream(20'000);
    BitWriter out(stream.data());
    out.put(swap_bytes(prefix) >> 16, 16);
    out.put(1 | type << 1, 3);
    if (type != kFixed) put_header(out);
    for (const uint32_t symbol : symbols) {
      put_word(out, code, symbol);
      if (symbol > kEnd) out.put(distance_bits, type == kFixed ? 5 : distances.at(0));
    }
    const std::vector<Bytef> values(size, 'a');
    std::ranges::copy(big_endian(adler32(1, values.data(), size)), &stream[divide_up(out.position(), 8)]);
    return case_of({Layout::deflate, 1, 0, 0, 0, 0, {size, 1, 1}}, stream);
  }
};

Bytes of_numbers(const Words& numbers) {
  Bytes bytes;
  for (const uint32_t number : numbers) bytes.push_back(static_cast<std::byte>(number));
  return bytes;
}

// Of one block.
struct Lz4Frame {
  Layout::Codec codec = Layout::lz4;
  uint16_t size = 16;
  uint32_t high_size = 0;
  uint32_t stated_size = size;
  uint32_t block_bytes = 16;
  // A literal, a match of 10 at distance 1, and 5 literals.
  Words block{0x16, 7, 1, 0, 0x50, 1, 2, 3, 4, 5};
  uint32_t stated_block = static_cast<uint32_t>(block.size());
  size_t kept_bytes = SIZE_MAX;

  [[nodiscard]] Bytes input() const {
    Bytes frame;
    for (const uint32_t field : {high_size, stated_size, block_bytes, stated_block})
      std::ranges::copy(big_endian(field), std::back_inserter(frame));
    std::ranges::copy(of_numbers(block), std::back_inserter(frame));
    frame.resize(lesser(frame.size(), kept_bytes));
    return case_of({codec, 1, 0, 0, 0, 0, {size, 1, 1}}, frame);
  }
};

}  // namespace

std::vector<CraftedCase> crafted_deflate_cases() {
  using Stream = DeflateStream;
  constexpr uint32_t kEnd = Stream::kEnd;
  constexpr uint32_t kMatch = Stream::kMatchOf3;
  constexpr uint32_t kUnused = 286;
  Words long_way(254, Stream::kMatchOf258);
  long_way.front() = 'a';
  long_way.insert(long_way.end(), {kUnused, kEnd});
  const auto summed = [](const Bytes& bytes) {
    return case_of({Layout::deflate, 1, 0, 1, 0, 0, {4, 1, 1}}, zlib_stream(bytes, {}));
  };
  const auto raw = [](const Words& bytes, uint8_t sums_stored = 0) {
    return case_of({Layout::deflate, 1, 0, 0, sums_stored, 0, {1, 1, 1}}, of_numbers(bytes));
  };
  return {
      {"sound", none, Stream{}.input()},
      {"sound and fixed", none, Stream{.type = Stream::kFixed}.input()},
      {"another method", stream, Stream{.prefix = 0x7918}.input()},
      {"a larger window", stream, Stream{.prefix = 0x881c}.input()},
      {"a dictionary", stream, Stream{.prefix = 0x7820}.input()},
      {"wrong check bits", stream, Stream{.prefix = 0x789d}.input()},
      {"type 3", stream, Stream{.type = 3}.input()},
      {"287 literals", stream, Stream{.literal_count = 287}.input()},
      {"31 distances", stream, Stream{.distance_count = 31}.input()},
      {"too few literals", stream, Stream{.literals = {{'a', 1}, {kEnd, 2}, {kMatch, 3}}}.input()},
      {"too many literals", stream, Stream{.literals = {{'a', 1}, {'b', 3}, {kEnd, 2}, {kMatch, 2}}}.input()},
      {"no end", stream, Stream{.literals = {{'a', 1}, {kMatch, 1}}, .symbols = {'a'}}.input()},
      {"one distance of two bits", stream, Stream{.distances = {{0, 2}}}.input()},
      {"three distances of one bit", stream, Stream{.distances = {{0, 1}, {1, 1}, {2, 1}}}.input()},
      {"too few lengths", stream, Stream{.lacks_a_length = true}.input()},
      {"a repeat of nothing", stream, Stream{.repeat = Stream::Repeat::before_any}.input()},
      {"a repeat past the end", stream, Stream{.repeat = Stream::Repeat::past_the_end}.input()},
      {"a word that no distance has", stream, Stream{.distance_bits = 1}.input()},
      {"a match before the start", stream, Stream{.symbols = {kMatch, 'a', kEnd}}.input()},
      {"symbol 286", stream,
       Stream{.type = Stream::kFixed, .symbols = {'a', kUnused, kEnd}, .size = 259}.input()},
      {"symbol 286, far on", stream,
       Stream{.type = Stream::kFixed, .symbols = long_way, .size = 65276}.input()},
      {"stored", none, raw({0x78, 1, 1, 1, 0, 0xfe, 0xff, 0, 0, 1, 0, 1})},
      {"stored, with two lengths", stream, raw({0x78, 1, 1, 1, 0, 0xfd, 0xff, 0, 0, 1, 0, 1})},
      {"stored, and cut short", stream, raw({0x78, 1, 1, 1, 0, 0xfe, 0xff, 0, 0, 1, 0})},
      {"stored, and too long", decoded_size,
       case_of({Layout::deflate, 1, 0, 0, 0, 0, {1, 1, 1}}, zlib_stream(Bytes(1000), {.level = 0}))},
      {"values with their sum", none, summed(Bytes(8))},
      {"values with another sum", body_checksum, summed(of_numbers({1, 0, 0, 0, 0, 0, 0, 0}))},
      {"no room for Adler's sum", stream, raw({0x78, 1, 3})},
      {"no room for Fletcher's", stream, raw({0x78, 1, 3}, 1)},
  };
}

std::vector<CraftedCase> crafted_lz4_cases() {
  using Frame = Lz4Frame;
  constexpr Layout::Codec kBits = Layout::bitshuffle_lz4;
  Words long_literals{0xf0, 255, 255, 0};
  long_literals.resize(4 + 15 + 255 + 255);
  return {
      {"sound", none, Frame{}.input()},
      {"sound bits", none, Frame{.codec = kBits}.input()},
      {"half a header", stream, Frame{.kept_bytes = 6}.input()},
      {"over 4 GiB", decoded_size, Frame{.high_size = 1}.input()},
      {"another size", decoded_size, Frame{.stated_size = 17}.input()},
      {"blocks of nothing", stream, Frame{.block_bytes = 0}.input()},
      {"blocks of 17 elements", stream, Frame{.codec = kBits, .block_bytes = 17}.input()},
      {"half a size", stream, Frame{.kept_bytes = 14}.input()},
      {"a block past the end", stream, Frame{.kept_bytes = 25}.input()},
      {"no rest", stream, Frame{.codec = kBits, .size = 17}.input()},
      {"an empty block", stream, Frame{.block = {}}.input()},
      {"a length past the end", stream,
       Frame{.size = 2000, .block_bytes = 2000, .block = {0xf0, 255, 255}}.input()},
      {"too many literals", stream, Frame{.block = long_literals}.input()},
      {"literals past the end", stream,
       Frame{.size = 2000, .block_bytes = 2000, .block = {0xf0, 255, 255, 0, 7}}.input()},
      {"half a distance", stream,
       Frame{.size = 64, .block_bytes = 64, .block = {0x60, 1, 2, 3, 4, 5, 6, 1}}.input()},
      {"distance 0", stream, Frame{.block = {0x16, 7, 0, 0, 0x50, 1, 2, 3, 4, 5}}.input()},
      {"a match before the start", stream, Frame{.block = {0x16, 7, 2, 0, 0x50, 1, 2, 3, 4, 5}}.input()},
      {"4 last literals", stream, Frame{.block = {0x17, 7, 1, 0, 0x40, 1, 2, 3, 4}}.input()},
      {"a late match", stream, Frame{.block = {0x52, 1, 2, 3, 4, 5, 1, 0, 0x50, 1, 2, 3, 4, 5}}.input()},
      {"too few bytes", stream, Frame{.block = {0x15, 7, 1, 0, 0x50, 1, 2, 3, 4, 5}}.input()},
      {"a spare byte", stream, Frame{.block = {0x16, 7, 1, 0, 0x50, 1, 2, 3, 4, 5, 0}}.input()},
      {"a match at the end", stream, Frame{.block = {0x16, 7, 1, 0}}.input()},
  };
}

}  // namespace h5warp
