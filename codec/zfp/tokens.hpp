// zfp's run-length code for the coefficients that have had no one yet, a word at a time.
//
// After a group bit of 1, each coefficient has a token: 0, or a leading 1 and then a bit that says whether
// more ones follow. The block's last coefficient has none: if the code gets there, it is a one.
#pragma once

#if defined(__BMI2__) && !defined(__CUDACC__)
#include <immintrin.h>
#define H5WARP_HAS_PEXT
#endif

#include "codec/portable.hpp"

namespace h5warp::zfp {

template <class Word>
constexpr Word kEvenBits = ~Word{0} / 3;

// Closes the gap after each of the `ones`. `starts` marks the first bit of every token, theirs included.
template <class Word>
H5WARP_INLINE Word drop_followers(Word ones, [[maybe_unused]] Word starts) {
#ifdef H5WARP_HAS_PEXT
  return sizeof(Word) == 4 ? _pext_u32(ones, starts) : _pext_u64(ones, starts);
#else
  // The i-th one moves down i places: each round halves what is left of the ones above it.
  Word packed = ones;
  H5WARP_GPU_UNROLL(4)
  for (uint32_t round = 1; round < kBitsOf<Word> / 2; round += 4) {
    if ((ones & (ones - 1)) == 0) break;
    H5WARP_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      ones &= ones - 1;
      packed -= ones >> (round + i);
    }
  }
  return packed;
#endif
}

// The tokens for up to 32 coefficients, each one followed by "more".
H5WARP_INLINE uint64_t make_tokens(uint64_t coefficients) {
#ifdef H5WARP_HAS_PEXT
  const uint64_t spread = _pdep_u64(coefficients, kEvenBits<uint64_t>);
  return _pext_u64(3 * spread, kEvenBits<uint64_t> | spread << 1);
#else
  uint64_t leads = coefficients;
  for (uint32_t i = 0; (coefficients &= coefficients - 1) != 0; ++i) leads += coefficients << i;
  return 3 * leads;
#endif
}

template <class Word>
struct Tokens {
  Word ones;              // A bit for each coefficient passed.
  uint32_t coefficients;  // How many those are.
  uint32_t bits;          // How much of the stream they took.
  bool finished;          // Whether the plane ends with them.
};

// Decodes the tokens in the low `Span` bits of `window`, or none if not `open`. `room` coefficients come
// before the block's last. If `Bounded`, the block's budget ends after `budget` bits, and the window is
// zero from there on.
template <uint32_t Span, bool Bounded, class Word>
H5WARP_INLINE Tokens<Word> read_tokens(Word window, bool open, uint32_t room, uint32_t budget) {
  constexpr Word kEven = kEvenBits<Word>;
  constexpr Word kLastStart = Word{1} << (Span - 2);

  // In a run of ones every other one leads a token. Adding a run's first bit clears the run, which tells
  // the runs that start at an even bit from the rest.
  Word leads = window & ((window + (window & ~(window << 1) & kEven)) ^ kEven);
  if constexpr (Bounded) {
    // A budget that ends in the search for a one puts the one there.
    leads |= (budget < Span ? Word{1} << budget : 0) & ~(leads << 1);
  }
  const Word ends = leads & ~(window >> 1);
  const Word stop = ends | kLastStart;
  const Word taken = (stop ^ (stop - 1)) & (Word{0} - Word{open});
  const Word ones = leads & taken;
  const Word starts = taken & ~(ones << 1);
  const bool ended = !open | ((ends & taken) != 0);

  const uint32_t seen = count_ones(starts);
  const uint32_t count = lesser(seen, room);
  const bool implied = seen + uint32_t{!ended} > room;
  const Word found = low_bits(drop_followers(ones, starts), count);
  return {.ones = found | Word{implied} << count,
          .coefficients = count + uint32_t{implied},
          .bits = count + count_ones(found),
          .finished = (ended | implied) != 0};
}

}  // namespace h5warp::zfp
