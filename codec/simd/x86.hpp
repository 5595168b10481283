// What the compiler's vector types lack, for AVX2 and AVX-512. Each works on lanes of 32 or 64 bits.
#pragma once

#if defined(__AVX2__) && !defined(__CUDACC__)
#define H5WARP_X86_VECTORS
#define H5WARP_NATIVE_VECTORS

// GCC 12 takes the intrinsics' own undefined vectors for mistakes.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "codec/simd/lanes.hpp"

namespace h5warp {

#ifdef __AVX512F__
using Register = __m512i;
#define H5WARP_X86(operation) _mm512_##operation
#else
using Register = __m256i;
#define H5WARP_X86(operation) _mm256_##operation
#endif

template <class V>
concept WholeRegister = sizeof(V) == sizeof(Register);

template <WholeRegister V>
H5WARP_INLINE Register in_register(V vector) {
  return bit_cast<Register>(vector);
}

template <class V>
constexpr bool kNarrowLanes = sizeof(ScalarOf<V>) == 4;

// Both give zero for a count of the lane's width or more.
template <WholeRegister V>
H5WARP_INLINE V shift_left(V bits, V counts) {
  return bit_cast<V>(kNarrowLanes<V> ? H5WARP_X86(sllv_epi32)(in_register(bits), in_register(counts))
                                     : H5WARP_X86(sllv_epi64)(in_register(bits), in_register(counts)));
}

template <WholeRegister V>
H5WARP_INLINE V shift_right(V bits, V counts) {
  return bit_cast<V>(kNarrowLanes<V> ? H5WARP_X86(srlv_epi32)(in_register(bits), in_register(counts))
                                     : H5WARP_X86(srlv_epi64)(in_register(bits), in_register(counts)));
}

// For any counts.
template <WholeRegister V>
H5WARP_INLINE V low_bits(V bits, V counts) {
  return bits & ~shift_left(~V{}, counts);
}

#ifdef __AVX512F__

template <WholeRegister V>
H5WARP_INLINE bool any_ones(V bits) {
  return _mm512_test_epi32_mask(in_register(bits), in_register(bits)) != 0;
}

template <WholeRegister V>
H5WARP_INLINE V count_ones(V bits) {
  return bit_cast<V>(kNarrowLanes<V> ? _mm512_popcnt_epi32(in_register(bits))
                                     : _mm512_popcnt_epi64(in_register(bits)));
}

// A lane's worth of the bits from `counts` on, of `low` followed by `high`. Counts wrap at the lane's width.
template <WholeRegister V>
H5WARP_INLINE V splice(V low, V high, V counts) {
  return bit_cast<V>(kNarrowLanes<V>
                         ? _mm512_shrdv_epi32(in_register(low), in_register(high), in_register(counts))
                         : _mm512_shrdv_epi64(in_register(low), in_register(high), in_register(counts)));
}

template <WholeRegister V>
H5WARP_INLINE void stream(void* to, V vector) {
  _mm512_stream_si512(static_cast<Register*>(to), in_register(vector));
}

// A bit for each lane.
template <WholeRegister V>
H5WARP_INLINE uint32_t top_bits(V bits) {
  return kNarrowLanes<V> ? _mm512_movepi32_mask(in_register(bits)) : _mm512_movepi64_mask(in_register(bits));
}

// These three are for lanes of 32 bits. Lane numbers wrap.
template <WholeRegister V>
H5WARP_INLINE V permute(V words, V lanes) {
  return bit_cast<V>(_mm512_permutexvar_epi32(in_register(lanes), in_register(words)));
}

H5WARP_INLINE Register widen_bytes(const void* bytes) {
  return _mm512_cvtepu8_epi32(_mm_loadu_si128(static_cast<const __m128i*>(bytes)));
}

template <WholeRegister V>
H5WARP_INLINE V prefix_sum(V words) {
  each<4>([&](auto stage) H5WARP_LAMBDA {
    constexpr int kKept = 16 - (1 << stage);
    words += bit_cast<V>(_mm512_alignr_epi32(in_register(words), Register{}, kKept));
  });
  return words;
}

// 16 bytes from each address(i), side by side.
template <class Address>
H5WARP_INLINE Register load_side_by_side(Address address) {
  Register all = _mm512_castsi128_si512(_mm_loadu_si128(address(0)));
  all = _mm512_inserti32x4(all, _mm_loadu_si128(address(1)), 1);
  all = _mm512_inserti32x4(all, _mm_loadu_si128(address(2)), 2);
  return _mm512_inserti32x4(all, _mm_loadu_si128(address(3)), 3);
}

#else

template <WholeRegister V>
H5WARP_INLINE bool any_ones(V bits) {
  return _mm256_testz_si256(in_register(bits), in_register(bits)) == 0;
}

template <WholeRegister V>
H5WARP_INLINE V count_ones(V bits) {
  // A byte shuffle looks up each nibble's count, and a multiplication or a SAD adds up a lane's bytes.
  const Register nibble = _mm256_set1_epi8(15);
  const Register table =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
  const Register bytes = _mm256_add_epi8(_mm256_shuffle_epi8(table, in_register(bits) & nibble),
                                         _mm256_shuffle_epi8(table, in_register(bits >> 4) & nibble));
  if constexpr (kNarrowLanes<V>) return bit_cast<V>(bytes) * 0x01010101 >> 24;
  return bit_cast<V>(_mm256_sad_epu8(bytes, Register{}));
}

template <WholeRegister V>
H5WARP_INLINE V splice(V low, V high, V counts) {
  constexpr ScalarOf<V> kWidth = kBitsOf<ScalarOf<V>>;
  counts %= kWidth;
  return shift_right(low, counts) | shift_left(high, kWidth - counts);
}

template <WholeRegister V>
H5WARP_INLINE uint32_t top_bits(V bits) {
  return kNarrowLanes<V> ? _mm256_movemask_ps(bit_cast<__m256>(bits))
                         : _mm256_movemask_pd(bit_cast<__m256d>(bits));
}

template <WholeRegister V>
H5WARP_INLINE V permute(V words, V lanes) {
  return bit_cast<V>(_mm256_permutevar8x32_epi32(in_register(words), in_register(lanes)));
}

template <WholeRegister V>
H5WARP_INLINE void stream(void* to, V vector) {
  _mm256_stream_si256(static_cast<Register*>(to), in_register(vector));
}

H5WARP_INLINE Register widen_bytes(const void* bytes) {
  return _mm256_cvtepu8_epi32(_mm_loadl_epi64(static_cast<const __m128i*>(bytes)));
}

template <WholeRegister V>
H5WARP_INLINE V prefix_sum(V words) {
  // Shifts stay within each half, so the upper half then adds the lower one's last sum.
  words += bit_cast<V>(_mm256_slli_si256(in_register(words), 4));
  words += bit_cast<V>(_mm256_slli_si256(in_register(words), 8));
  const Register low_half_above = _mm256_permute2x128_si256(in_register(words), in_register(words), 8);
  return words + bit_cast<V>(_mm256_shuffle_epi32(low_half_above, 255));
}

template <class Address>
H5WARP_INLINE Register load_side_by_side(Address address) {
  return _mm256_loadu2_m128i(address(1), address(0));
}

#endif

// Gives each lane the 16 bytes at its own offset from `data`. A gather instruction would fetch only one word.
// So it loads each lane's bytes whole, and transposes the squares of words in each 16 bytes of the registers.
template <WholeRegister V>
H5WARP_INLINE void load_lanes(const std::byte* data, V offsets, V (&words)[16 / sizeof(ScalarOf<V>)]) {
  constexpr int kWords = 16 / sizeof(ScalarOf<V>);
  Register rows[kWords];
  H5WARP_UNROLL
  for (int row = 0; row < kWords; ++row) {
    rows[row] = load_side_by_side([&](int i) H5WARP_LAMBDA {
      return reinterpret_cast<const __m128i*>(data + offsets[kWords * i + row]);
    });
  }
  if constexpr (kNarrowLanes<V>) {
    const Register low_01 = H5WARP_X86(unpacklo_epi32)(rows[0], rows[1]);
    const Register low_23 = H5WARP_X86(unpacklo_epi32)(rows[2], rows[3]);
    const Register high_01 = H5WARP_X86(unpackhi_epi32)(rows[0], rows[1]);
    const Register high_23 = H5WARP_X86(unpackhi_epi32)(rows[2], rows[3]);
    rows[0] = low_01;
    rows[1] = low_23;
    rows[2] = high_01;
    rows[3] = high_23;
  }
  H5WARP_UNROLL
  for (int row = 0; row < kWords; row += 2) {
    words[row] = bit_cast<V>(H5WARP_X86(unpacklo_epi64)(rows[row], rows[row + 1]));
    words[row + 1] = bit_cast<V>(H5WARP_X86(unpackhi_epi64)(rows[row], rows[row + 1]));
  }
}

#undef H5WARP_X86

}  // namespace h5warp

#endif
