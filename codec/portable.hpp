// What code needs to compile for both the CPU and the GPU.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// Shared code is always inlined. On the GPU that keeps arrays in registers; on the CPU it keeps the linker
// from handing a copy built for AVX-512 to a caller that lacks it.
#ifdef __CUDACC__
#define H5WARP_INLINE __host__ __device__ __forceinline__
#else
#define H5WARP_INLINE inline __attribute__((always_inline))
#endif
#define H5WARP_LAMBDA __attribute__((always_inline))

// A constant that shared code indexes at run time.
#ifdef __CUDA_ARCH__
#define H5WARP_TABLE __device__ constexpr
#else
#define H5WARP_TABLE inline constexpr
#endif

#define H5WARP_PRAGMA(text) _Pragma(#text)
#ifdef __CUDA_ARCH__
#define H5WARP_UNROLL H5WARP_PRAGMA(unroll)
#define H5WARP_GPU_UNROLL(count) H5WARP_PRAGMA(unroll count)
#elif defined(__CUDACC__)
#define H5WARP_UNROLL
#define H5WARP_GPU_UNROLL(count)
#else
#define H5WARP_UNROLL H5WARP_PRAGMA(GCC unroll 64)
#define H5WARP_GPU_UNROLL(count)
#endif

namespace h5warp {

static_assert(std::endian::native == std::endian::little, "h5warp needs a little-endian host");

using std::int32_t, std::int64_t, std::size_t, std::uint32_t, std::uint64_t, std::uint8_t;

template <class T>
constexpr uint32_t kBitsOf = 8 * sizeof(T);

// By value, unlike std::min and std::max: device code cannot refer to a host constant.
template <class T>
H5WARP_INLINE constexpr T lesser(T a, std::type_identity_t<T> b) {
  return a < b ? a : b;
}

template <class T>
H5WARP_INLINE constexpr T greater(T a, std::type_identity_t<T> b) {
  return a > b ? a : b;
}

template <class T>
H5WARP_INLINE constexpr T divide_up(T n, std::type_identity_t<T> divisor) {
  return n / divisor + (n % divisor != 0);
}

template <class To, class From>
H5WARP_INLINE constexpr To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

// The lowest `count` bits of `word`. `count` is less than the word's width.
template <class Word>
H5WARP_INLINE Word low_bits(Word word, uint32_t count) {
  return word & ~(~Word{0} << count);
}

// The same for any `count`.
template <class Word>
H5WARP_INLINE Word low_bits_or_all(Word word, uint32_t count) {
  return count < kBitsOf<Word> ? low_bits(word, count) : word;
}

H5WARP_INLINE bool any_ones(uint32_t word) { return word != 0; }

template <std::integral Word>
H5WARP_INLINE uint32_t count_ones(Word word) {
#ifdef __CUDA_ARCH__
  return sizeof(Word) == 4 ? __popc(word) : __popcll(word);
#else
  return sizeof(Word) == 4 ? __builtin_popcount(word) : __builtin_popcountll(word);
#endif
}

// `word` is not zero.
template <class Word>
H5WARP_INLINE uint32_t lowest_one(Word word) {
#ifdef __CUDA_ARCH__
  return (sizeof(Word) == 4 ? __ffs(static_cast<int>(word)) : __ffsll(static_cast<long long>(word))) - 1;
#else
  return sizeof(Word) == 4 ? __builtin_ctz(word) : __builtin_ctzll(word);
#endif
}

// std::bit_width, always inlined.
template <std::integral Word>
H5WARP_INLINE uint32_t bit_length(Word word) {
#ifdef __CUDA_ARCH__
  return sizeof(Word) == 4 ? 32 - __clz(static_cast<int>(word)) : 64 - __clzll(static_cast<long long>(word));
#else
  return word == 0 ? 0 : 64 - __builtin_clzll(word);
#endif
}

template <class Word>
H5WARP_INLINE Word swap_bytes(Word word) {
  if constexpr (sizeof(Word) == 8) {
    return uint64_t{swap_bytes(static_cast<uint32_t>(word))} << 32 |
           swap_bytes(static_cast<uint32_t>(word >> 32));
  } else {
#ifdef __CUDA_ARCH__
    return __byte_perm(word, 0, 0x0123);
#else
    return __builtin_bswap32(word);
#endif
  }
}

// The CPU accepts any address; the GPU needs a multiple of 4.
H5WARP_INLINE uint32_t load_word(const std::byte* words, size_t index) {
#ifdef __CUDA_ARCH__
  return __ldg(reinterpret_cast<const uint32_t*>(words) + index);
#else
  uint32_t word = 0;
  __builtin_memcpy(&word, words + 4 * index, 4);
  return word;
#endif
}

template <class Body, int... Index>
H5WARP_INLINE void each([[maybe_unused]] Body body, std::integer_sequence<int, Index...> /*indices*/) {
  (body(std::integral_constant<int, Index>{}), ...);
}

// Calls body(0) to body(Count - 1) with compile-time indices.
template <int Count, class Body>
H5WARP_INLINE void each(Body body) {
  each(body, std::make_integer_sequence<int, Count>{});
}

}  // namespace h5warp
