#include "codec/chunk/checksums.hpp"

#include <array>
#include <cstring>

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

namespace h5warp {
namespace {

// One CRC is a chain of dependent steps, so several segments run side by side.
constexpr uint32_t kSideBySide = 4;
constexpr size_t kSegmentBytes = size_t{4} * kSegmentWords;

using States = std::array<uint32_t, kSideBySide>;

// "Slicing by 4": what each byte of a state becomes, a word later.
constexpr auto kByteTables = [] {
  std::array<std::array<uint32_t, 256>, 4> tables{};
  for (uint32_t byte = 0; byte < 4; ++byte) {
    for (uint32_t value = 0; value < 256; ++value)
      tables[byte][value] = crc32c::advance(value << 8 * byte, 32);
  }
  return tables;
}();

template <uint32_t Segments>
void update_by_table(States& states, const std::byte* data, uint32_t words) {
  for (uint32_t word = 0; word < words; ++word) {
    for (uint32_t i = 0; i < Segments; ++i) {
      const uint32_t bits = states[i] ^ load_word(data + i * kSegmentBytes, word);
      states[i] = kByteTables[0][bits & 0xff] ^ kByteTables[1][bits >> 8 & 0xff] ^
                  kByteTables[2][bits >> 16 & 0xff] ^ kByteTables[3][bits >> 24];
    }
  }
}

#ifdef __x86_64__
template <uint32_t Segments>
__attribute__((target("sse4.2,crc32"))) void update_by_instruction(States& states, const std::byte* data,
                                                                   uint32_t words) {
  std::array<uint64_t, Segments> wide{};
  for (uint32_t i = 0; i < Segments; ++i) wide[i] = states[i];
  for (size_t pair = 0; pair < words / 2; ++pair) {
    for (uint32_t i = 0; i < Segments; ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits, data + i * kSegmentBytes + 8 * pair, 8);
      wide[i] = _mm_crc32_u64(wide[i], bits);
    }
  }
  for (uint32_t i = 0; i < Segments; ++i) {
    states[i] = words % 2 ? _mm_crc32_u32(wide[i], load_word(data + i * kSegmentBytes, words - 1)) : wide[i];
  }
}
#elif defined(__aarch64__)
// <arm_acle.h> hides these from older Clangs unless the whole file is built for them.
#ifdef __clang__
#define H5WARP_WITH_CRC __attribute__((target("crc")))
#define H5WARP_CRC_OF_8 __builtin_arm_crc32cd
#define H5WARP_CRC_OF_4 __builtin_arm_crc32cw
#else
#define H5WARP_WITH_CRC __attribute__((target("+crc")))
#define H5WARP_CRC_OF_8 __builtin_aarch64_crc32cx
#define H5WARP_CRC_OF_4 __builtin_aarch64_crc32cw
#endif

template <uint32_t Segments>
H5WARP_WITH_CRC void update_by_instruction(States& states, const std::byte* data, uint32_t words) {
  States held = states;  // `data` might overlap the caller's, which would keep them in memory.
  for (size_t pair = 0; pair < words / 2; ++pair) {
    for (uint32_t i = 0; i < Segments; ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits, data + i * kSegmentBytes + 8 * pair, 8);
      held[i] = H5WARP_CRC_OF_8(held[i], bits);
    }
  }
  for (uint32_t i = 0; i < Segments; ++i) {
    states[i] =
        words % 2 ? H5WARP_CRC_OF_4(held[i], load_word(data + i * kSegmentBytes, words - 1)) : held[i];
  }
}
#endif

template <uint32_t Segments>
void update(States& states, const std::byte* data, uint32_t words, [[maybe_unused]] Isa isa) {
#if defined(__x86_64__) || defined(__aarch64__)
  if (isa != Isa::portable) {
    update_by_instruction<Segments>(states, data, words);
    return;
  }
#endif
  update_by_table<Segments>(states, data, words);
}

// Calls visit(segment, checksum).
template <class Visit>
void for_each_checksum(const Chunk& chunk, uint32_t first, uint32_t last, Isa isa, Visit visit) {
  const uint32_t last_whole = lesser(last, chunk.body_words / kSegmentWords);
  for (uint32_t segment = first; segment < last;) {
    const uint32_t count = segment + kSideBySide <= last_whole ? kSideBySide : 1;
    const std::byte* data = chunk.body + segment * kSegmentBytes;
    States states{};
    for (uint32_t i = 0; i < count; ++i) states[i] = chunk.initial_state(segment + i);
    if (count == kSideBySide) {
      update<kSideBySide>(states, data, kSegmentWords, isa);
    } else {
      update<1>(states, data, lesser(chunk.body_words - segment * kSegmentWords, kSegmentWords), isa);
    }
    for (uint32_t i = 0; i < count; ++i) visit(segment++, ~states[i]);
  }
}

}  // namespace

void write_checksums(const Chunk& chunk, uint32_t first, uint32_t last, std::byte* checksums, Isa isa) {
  for_each_checksum(chunk, first, last, isa, [&](size_t segment, uint32_t checksum) {
    std::memcpy(checksums + 4 * segment, &checksum, 4);
  });
}

bool checksums_match(const Chunk& chunk, uint32_t first, uint32_t last, Isa isa) {
  bool match = true;
  for_each_checksum(chunk, first, last, isa, [&](uint32_t segment, uint32_t checksum) {
    match &= checksum == load_word(chunk.checksums, segment);
  });
  return match;
}

}  // namespace h5warp
