// Vectors whose lanes hold consecutive values, for the instruction set being compiled.
//
// What AVX-512 has an instruction for, the others do by a shuffle from a table. In those tables a byte names
// its source, so 0x03020100 + 0x01010101 * n is the word at byte n, and 0xffff0100 + 0x0202 * n the n-th 16
// bits.
#pragma once

#include <array>

#include "codec/bit_reader.hpp"
#include "codec/simd/neon.hpp"
#include "codec/simd/target.hpp"
#include "codec/simd/x86.hpp"

namespace h5warp::target::inline H5WARP_ISA {

template <class UInt>
using Vector = typename Lanes<UInt>::Bits;
template <class UInt>
using SignedVector = typename Lanes<UInt>::Signed;
template <class UInt>
constexpr uint32_t kLanes = Lanes<UInt>::kCount;

using Words = Vector<uint32_t>;
constexpr uint32_t kWordLanes = kLanes<uint32_t>;

template <class UInt>
H5WARP_INLINE Vector<UInt> load(const UInt* from) {
  Vector<UInt> vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class UInt>
H5WARP_INLINE void store(UInt* to, Vector<UInt> vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

// Copies whole, aligned cache lines past the cache. Other threads see them after finish_streaming.
#ifdef H5WARP_X86_VECTORS
constexpr bool kCanStream = true;
H5WARP_INLINE void stream_lines(std::byte* to, const std::byte* from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += kVectorBytes)
    stream(to + at, load(reinterpret_cast<const uint32_t*>(from + at)));
}
H5WARP_INLINE void finish_streaming() { _mm_sfence(); }
#else
constexpr bool kCanStream = false;
H5WARP_INLINE void stream_lines(std::byte* to, const std::byte* from, size_t bytes) {
  __builtin_memcpy(to, from, bytes);
}
H5WARP_INLINE void finish_streaming() {}
#endif

// Converts as many of `Narrow` as the vector has lanes.
template <class UInt, class Narrow>
H5WARP_INLINE Vector<UInt> widen(const void* from) {
#ifdef H5WARP_NATIVE_VECTORS
  if constexpr (sizeof(UInt) == 4 && std::is_same_v<Narrow, uint8_t>)
    return bit_cast<Words>(widen_bytes(from));
#endif
  using Source [[gnu::vector_size(sizeof(Narrow) * kLanes<UInt>)]] = Narrow;
  Source source;
  __builtin_memcpy(&source, from, sizeof source);
  return __builtin_convertvector(source, Vector<UInt>);
}

template <class Narrow, class V>
H5WARP_INLINE void store_narrowed(void* to, V vector) {
  using Target [[gnu::vector_size(sizeof(Narrow) * kLanes<ScalarOf<V>>)]] = Narrow;
  const Target target = __builtin_convertvector(vector, Target);
  __builtin_memcpy(to, &target, sizeof target);
}

template <class UInt>
H5WARP_INLINE Vector<UInt> lane_numbers() {
  Vector<UInt> numbers{};
  for (uint32_t lane = 0; lane < kLanes<UInt>; ++lane) numbers[lane] = lane;
  return numbers;
}

// Holds in each lane whose bit is set.
template <class UInt>
H5WARP_INLINE auto lanes_in(uint32_t bits) {
  return ((Vector<UInt>{} + 1) << lane_numbers<UInt>() & bits) != 0;
}

// A bit for each lane where a comparison held.
template <class UInt, class Condition>
H5WARP_INLINE uint32_t where(Condition condition) {
#ifdef H5WARP_NATIVE_VECTORS
  return top_bits(bit_cast<Vector<UInt>>(condition));
#else
  return Lanes<UInt>::where(bit_cast<SignedVector<UInt>>(condition));
#endif
}

template <int Distance, class V, int... Lane>
H5WARP_INLINE V exchange_lanes(V vector, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(vector, vector, (Lane ^ Distance)...);
}

// By shuffles: a loop over the lanes would keep the caller's vector in memory.
template <class V, class Combine>
H5WARP_INLINE auto reduce(V vector, Combine combine) {
  constexpr uint32_t kCount = sizeof vector / sizeof vector[0];
  each<std::countr_zero(kCount)>([&](auto stage) H5WARP_LAMBDA {
    vector = combine(vector, exchange_lanes<1 << stage>(vector, std::make_integer_sequence<int, kCount>{}));
  });
  return vector[0];
}

template <class V>
H5WARP_INLINE auto union_of(V vector) {
  return reduce(vector, [](V a, V b) H5WARP_LAMBDA { return a | b; });
}
template <class V>
H5WARP_INLINE auto sum_of(V vector) {
  return reduce(vector, [](V a, V b) H5WARP_LAMBDA { return a + b; });
}
template <class V>
H5WARP_INLINE auto least_of(V vector) {
  return reduce(vector, [](V a, V b) H5WARP_LAMBDA { return lesser(a, b); });
}
template <class V>
H5WARP_INLINE auto most_of(V vector) {
  return reduce(vector, [](V a, V b) H5WARP_LAMBDA { return greater(a, b); });
}

template <int Distance, int... Lane>
H5WARP_INLINE Words move_up(Words words, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(Words{}, words, (Lane + kWordLanes - Distance)...);
}

template <int... Lane>
H5WARP_INLINE Words repeat_last(Words words, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(words, words, (0 * Lane + kWordLanes - 1)...);
}

// A prefix sum that goes on from vector to vector.
class RunningSum {
 public:
  H5WARP_INLINE explicit RunningSum(uint32_t start = 0) : carry_(Words{} + start) {}

  H5WARP_INLINE Words operator()(Words words) {
    constexpr std::make_integer_sequence<int, kWordLanes> kAll;
#ifdef H5WARP_X86_VECTORS
    words = prefix_sum(words);
#else
    words += move_up<1>(words, kAll);
    words += move_up<2>(words, kAll);
#endif
    const Words sums = words + carry_;
    carry_ += repeat_last(words, kAll);
    return sums;
  }

 private:
  Words carry_;
};

// The sum of each vector's lanes, in the lane with its number.
H5WARP_INLINE Words sum_each(Words (&vectors)[kWordLanes]) {
  Lanes<uint32_t>::transpose(vectors);
  Words sums{};
  H5WARP_UNROLL
  for (const Words& vector : vectors) sums += vector;
  return sums;
}

H5WARP_INLINE Words magnitude_of(Words words) {
  const auto numbers = bit_cast<SignedVector<uint32_t>>(words);
  return numbers < 0 ? 0 - words : words;
}

struct OnesOfByte {
  uint64_t positions[256];  // One to a byte.
  uint64_t ranks[256];      // A byte for each bit: the ones below it.
  uint8_t counts[256];
};
constexpr auto kOnesOfByte = [] {
  OnesOfByte table{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    for (uint64_t bit = 0; bit < 8; ++bit) {
      table.ranks[byte] |= uint64_t{table.counts[byte]} << 8 * bit;
      if (byte >> bit & 1) table.positions[byte] |= bit << 8 * table.counts[byte]++;
    }
  }
  return table;
}();

#ifdef H5WARP_NEON_VECTORS
// What pick_bytes takes for each set of lanes.
struct LanePlaces {
  alignas(kVectorBytes) uint32_t expanding[kWordLanes];
  uint32_t expanding_halves[kWordLanes];
  uint32_t compressing[kWordLanes];
};
constexpr auto kLanePlaces = [] {
  std::array<LanePlaces, 1 << kWordLanes> table{};
  for (uint32_t lanes = 0; lanes < table.size(); ++lanes) {
    for (uint32_t lane = 0, rank = 0; lane < kWordLanes; ++lane) {
      const bool is_set = (lanes >> lane & 1) != 0;
      table[lanes].expanding[lane] = is_set ? 0x03020100 + 0x04040404 * rank : ~0U;
      table[lanes].expanding_halves[lane] = is_set ? 0xffff0100 + 0x0202 * rank : ~0U;
      if (is_set) table[lanes].compressing[rank++] = 0x03020100 + 0x04040404 * lane;
    }
  }
  return table;
}();
#endif

// Gives consecutive words to the lanes whose bits are set, and zeros to the others. Reads a whole vector.
//
//   packed   a b c d      lanes   1 0 1 1      expanded   a 0 b c
H5WARP_INLINE Words expand(const uint32_t* packed, uint32_t lanes) {
#ifdef __AVX512F__
  return bit_cast<Words>(_mm512_maskz_expand_epi32(lanes, in_register(load(packed))));
#elif defined(H5WARP_NEON_VECTORS)
  return pick_bytes(load(packed), load(kLanePlaces[lanes].expanding));
#else
  const uint64_t* ranks = &kOnesOfByte.ranks[lanes];
#ifdef H5WARP_X86_VECTORS
  const Words words = permute(load(packed), widen<uint32_t, uint8_t>(ranks));
#else
  const Words words{packed[0], packed[*ranks >> 8 & 3], packed[*ranks >> 16 & 3], packed[*ranks >> 24 & 3]};
#endif
  return lanes_in<uint32_t>(lanes) ? words : Words{};
#endif
}

#if defined(H5WARP_X86_VECTORS) && !defined(__AVX512F__)
// For a shuffle of bytes, which has a third of the latency of one of words. A set top bit gives a zero.
alignas(kVectorBytes) constexpr auto kExpandingShuffles = [] {
  std::array<std::array<uint32_t, kWordLanes>, 256> table{};
  for (uint32_t lanes = 0; lanes < table.size(); ++lanes) {
    for (uint32_t lane = 0, rank = 0; lane < kWordLanes; ++lane)
      table[lanes][lane] = (lanes >> lane & 1) != 0 ? 0xffff0100 + 0x0202 * rank++ : ~0U;
  }
  return table;
}();
#endif

// The same for numbers of 16 bits.
H5WARP_INLINE Words expand(const uint16_t* packed, uint32_t lanes) {
#ifdef __AVX512F__
  return bit_cast<Words>(_mm512_maskz_expand_epi32(lanes, in_register(widen<uint32_t, uint16_t>(packed))));
#elif defined(H5WARP_X86_VECTORS)
  const Register twice =
      _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(packed)));
  return bit_cast<Words>(_mm256_shuffle_epi8(twice, in_register(load(kExpandingShuffles[lanes].data()))));
#elif defined(H5WARP_NEON_VECTORS)
  Words halves{};
  __builtin_memcpy(&halves, packed, kWordLanes * sizeof *packed);
  return pick_bytes(halves, load(kLanePlaces[lanes].expanding_halves));
#else
  const std::array<uint32_t, kWordLanes> words{packed[0], packed[1], packed[2], packed[3]};
  return expand(words.data(), lanes);
#endif
}

// The inverse, with any words after those.
H5WARP_INLINE Words compress(Words words, uint32_t lanes) {
#ifdef __AVX512F__
  return bit_cast<Words>(_mm512_maskz_compress_epi32(lanes, in_register(words)));
#elif defined(H5WARP_X86_VECTORS)
  return permute(words, widen<uint32_t, uint8_t>(&kOnesOfByte.positions[lanes]));
#elif defined(H5WARP_NEON_VECTORS)
  return pick_bytes(words, load(kLanePlaces[lanes].compressing));
#else
  if (lanes == low_bits(~0U, kWordLanes)) return words;
  Words packed{};
  for (uint32_t i = 0; lanes != 0; lanes &= lanes - 1) packed[i++] = words[lowest_one(lanes)];
  return packed;
#endif
}

struct WordsPair {
  Words low;
  Words high;
};

// By plain loads, which many processors do faster than their own gather.
template <int... Lane>
H5WARP_INLINE WordsPair gather_pairs(const uint64_t* table, Words indices,
                                     std::integer_sequence<int, Lane...> /*half*/) {
  constexpr int kHalf = sizeof...(Lane);
  volatile uint32_t at[kWordLanes];  // Taking lanes out of a register costs more.
  store(const_cast<uint32_t*>(at), indices);
  // Of every four lanes, the first two go into one vector. Then no word has to cross 16 bytes.
  const auto first = bit_cast<Words>(Vector<uint64_t>{table[at[Lane / 2 * 4 + Lane % 2]]...});
  const auto second = bit_cast<Words>(Vector<uint64_t>{table[at[Lane / 2 * 4 + Lane % 2 + 2]]...});
  constexpr auto kFrom = [](int lane) {
    return lane / 4 * 4 + lane % 2 * 2 + (lane % 4 < 2 ? 0 : 2 * kHalf);
  };
  return {.low = __builtin_shufflevector(first, second, kFrom(Lane)..., kFrom(Lane + kHalf)...),
          .high = __builtin_shufflevector(first, second, (kFrom(Lane) + 1)..., (kFrom(Lane + kHalf) + 1)...)};
}
H5WARP_INLINE WordsPair gather_pairs(const uint64_t* table, Words indices) {
  return gather_pairs(table, indices, std::make_integer_sequence<int, kWordLanes / 2>{});
}

// Zero where the count is 32 or more.
H5WARP_INLINE Words bit_at(Words counts) {
#ifdef H5WARP_NATIVE_VECTORS
  return shift_left(Words{} + 1, counts);
#else
  return counts < 32 ? (Words{} + 1) << (counts & 31) : Words{};
#endif
}

// For each width, where a vector's fields lie.
struct FieldPlaces {
  alignas(kVectorBytes) uint32_t word[kWordLanes];
  uint32_t bit[kWordLanes];
  uint32_t mask[kWordLanes];
};
constexpr auto kFieldPlaces = [] {
  std::array<FieldPlaces, 33> table{};
  for (uint32_t width = 0; width < table.size(); ++width) {
    for (uint32_t lane = 0; lane < kWordLanes; ++lane) {
      table[width].word[lane] = lane * width / 32;
      table[width].bit[lane] = lane * width % 32;
      table[width].mask[lane] = (uint64_t{1} << width) - 1;
    }
  }
  return table;
}();

#ifdef H5WARP_NEON_VECTORS
// Four fields of an odd width may start in the middle of a byte, so there are places for either start.
struct FieldBytes {
  alignas(kVectorBytes) uint32_t bytes[kWordLanes];
  uint32_t bit[kWordLanes];
};
constexpr auto kFieldBytes = [] {
  std::array<std::array<FieldBytes, 2>, kFieldPlaces.size()> table{};
  for (uint32_t width = 0; width < table.size(); ++width) {
    for (uint32_t half = 0; half < 2; ++half) {
      for (uint32_t lane = 0, at = 4 * half; lane < kWordLanes; ++lane, at += width) {
        table[width][half].bytes[lane] = at / 8 * 0x01010101 + 0x03020100;
        table[width][half].bit[lane] = at % 8;
      }
    }
  }
  return table;
}();

// Unless `Long`, a field lies within four bytes.
template <bool Long>
H5WARP_INLINE Words pick_fields(const std::byte* fields, uint32_t first, uint32_t width) {
  const FieldBytes& places = kFieldBytes[width][first * width / 4 % 2];
  const auto* words = reinterpret_cast<const uint32_t*>(fields + first * width / 8);
  const Words low = pick_bytes(load(words), load(places.bytes));
  if constexpr (Long) return splice(low, pick_bytes(load(words + 1), load(places.bytes)), load(places.bit));
  return low >> load(places.bit);
}
#endif

// Fields of up to 32 bits, from the one with the number `first`, a multiple of kWordLanes. Reads up to a
// vector and a word past the last. Each lane picks the two words around its field, and shifts it out of them:
//
//   words    |       0       |       1       |
//   fields   |  0  |  1  |  2  |  3  |  4  |
H5WARP_INLINE Words unpack_fields(const std::byte* fields, uint32_t first, uint32_t width) {
  const FieldPlaces& places = kFieldPlaces[width];
  const Words mask = load(places.mask);
#ifdef H5WARP_X86_VECTORS
  const auto* words = reinterpret_cast<const uint32_t*>(fields + size_t{first} / 8 * width);
  return splice(permute(load(words), load(places.word)), permute(load(words + 1), load(places.word)),
                load(places.bit)) &
         mask;
#elif defined(H5WARP_NEON_VECTORS)
  return pick_fields<true>(fields, first, width) & mask;
#else
  Words words{};
  H5WARP_UNROLL
  for (uint32_t lane = 0, at = first * width; lane < kWordLanes; ++lane, at += width) {
    uint64_t window = 0;
    __builtin_memcpy(&window, fields + at / 8, sizeof window);
    words[lane] = window >> at % 8;
  }
  return words & mask;
#endif
}

#if defined(H5WARP_X86_VECTORS) && !defined(__AVX512F__)
// AVX2 moves bytes within a vector's halves faster than words across them. A field then lies within four
// bytes.
constexpr uint32_t kShortFieldBits = 25;

struct ShortFieldPlaces {
  alignas(kVectorBytes) uint32_t bytes[kWordLanes];
  uint32_t bit[kWordLanes];
  uint32_t mask[kWordLanes];
};
constexpr auto kShortFieldPlaces = [] {
  std::array<ShortFieldPlaces, kShortFieldBits + 1> table{};
  for (uint32_t width = 0; width < table.size(); ++width) {
    for (uint32_t lane = 0; lane < kWordLanes; ++lane) {
      table[width].bytes[lane] = (lane * width / 8 - lane / 4 * (width / 2)) * 0x01010101 + 0x03020100;
      table[width].bit[lane] = lane * width % 8;
      table[width].mask[lane] = (1U << width) - 1;
    }
  }
  return table;
}();

H5WARP_INLINE Words unpack_short_fields(const std::byte* fields, uint32_t first, uint32_t width) {
  const ShortFieldPlaces& places = kShortFieldPlaces[width];
  const Register halves = load_side_by_side([&](uint32_t half) H5WARP_LAMBDA {
    return reinterpret_cast<const __m128i*>(fields + size_t{first} / 8 * width + size_t{half} * (width / 2));
  });
  const auto words = bit_cast<Words>(_mm256_shuffle_epi8(halves, in_register(load(places.bytes))));
  return shift_right(words, load(places.bit)) & load(places.mask);
}
#elif defined(H5WARP_NEON_VECTORS)
constexpr uint32_t kShortFieldBits = 25;
H5WARP_INLINE Words unpack_short_fields(const std::byte* fields, uint32_t first, uint32_t width) {
  return pick_fields<false>(fields, first, width) & load(kFieldPlaces[width].mask);
}
#else
constexpr uint32_t kShortFieldBits = 32;
H5WARP_INLINE Words unpack_short_fields(const std::byte* fields, uint32_t first, uint32_t width) {
  return unpack_fields(fields, first, width);
}
#endif

// Writes the position of each one, modulo 256, and up to 64 bytes more. Reads whole pairs of words. A byte of
// bits stores all 8 positions from a table, and the next one overwrites those beyond its count.
H5WARP_INLINE void find_ones(const std::byte* bits, uint32_t words, uint8_t* positions) {
#ifdef __AVX512F__
  using Bytes [[gnu::vector_size(64)]] = uint8_t;
  auto all = bit_cast<Bytes>(lane_numbers<uint32_t>() * 0x04040404 + 0x03020100);
  for (size_t byte = 0; byte < size_t{4} * words; byte += 8, all += 64) {
    uint64_t ones = 0;
    __builtin_memcpy(&ones, bits + byte, sizeof ones);
    _mm512_storeu_si512(positions, _mm512_maskz_compress_epi8(ones, in_register(all)));
    positions += count_ones(ones);
  }
#else
  // Loads come before stores: a processor that does not speculate past a store would wait for each one's
  // address.
  using Bytes [[gnu::vector_size(8)]] = uint8_t;
  Bytes offset{};
  for (size_t first = 0; first < size_t{4} * words; first += 8) {
    Bytes found[8];
    size_t counts[8];
    H5WARP_UNROLL
    for (size_t i = 0; i < 8; ++i) {
      const auto ones = std::to_integer<size_t>(bits[first + i]);
      found[i] = bit_cast<Bytes>(kOnesOfByte.positions[ones]) + offset;
      offset += 8;
      counts[i] = kOnesOfByte.counts[ones];
    }
    H5WARP_UNROLL
    for (size_t i = 0; i < 8; positions += counts[i++])
      __builtin_memcpy(positions, &found[i], sizeof found[i]);
  }
#endif
}

}  // namespace h5warp::target::inline H5WARP_ISA
