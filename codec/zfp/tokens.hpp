// zfp's run-length code for the coefficients that have had no one yet, a word at a time.
//
// After a group bit of 1, each coefficient has a token: 0, or a leading 1 and then a bit that says whether
// more ones follow. The block's last coefficient has none: if the code gets there, it is a one.
//
//   coefficients       0  0  1   0  1   0  0 ...
//   stream         1   0  0  11  0  10      the group bit, then tokens; a *lead* is a token's first 1
//
// libzfp reads that a bit at a time. Here masks find all leads of a word at once, so there is no loop to
// diverge. A Word is a uint32_t, or a vector with a block in each lane.
#pragma once

#include "codec/simd/lanes.hpp"
#include "codec/simd/neon.hpp"
#include "codec/simd/x86.hpp"

namespace h5warp::zfp {

template <class Scalar>
constexpr Scalar kEvenBits = ~Scalar{0} / 3;  // 0x555...

// The tokens for up to 32 coefficients, each one followed by "more". Times 3, a lone 1 becomes 11. x86 gives
// each coefficient two bits, and then drops the second bit of the zeros.
H5WARP_INLINE uint64_t make_tokens(uint64_t coefficients) {
#ifdef H5WARP_X86_VECTORS
  const uint64_t spread = _pdep_u64(coefficients, kEvenBits<uint64_t>);
  return _pext_u64(3 * spread, kEvenBits<uint64_t> | spread << 1);
#else
  uint64_t leads = coefficients;
  for (uint32_t i = 0; (coefficients &= coefficients - 1) != 0; ++i) leads += coefficients << i;
  return 3 * leads;
#endif
}

// Closes the gap after each of the `ones`. The i-th moves down i places: each round halves what is left of
// the ones above it.
template <class Word>
H5WARP_INLINE Word drop_followers(Word ones) {
  constexpr uint32_t kAtOnce = 4;  // A branch costs more than an idle round.
  Word packed = ones;
  H5WARP_GPU_UNROLL(4)
  for (uint32_t round = 1; round < kBitsOf<ScalarOf<Word>> / 2; round += kAtOnce) {
    if (!any_ones(ones & (ones - 1))) break;
    H5WARP_UNROLL
    for (uint32_t i = 0; i < kAtOnce; ++i) {
      ones &= ones - 1;
      packed -= ones >> (round + i);
    }
  }
  return packed;
}

template <class Word>
struct Tokens {
  Word ones;          // A bit for each coefficient passed.
  Word coefficients;  // How many those are.
  Word bits;          // How much of the stream they took.
  Word open;          // 1 if the plane goes on after them, otherwise 0.
};

// Decodes the tokens in the low `Span` bits of `window` if `open` is 1, and none if it is 0. `room`
// coefficients come before the block's last. If `Bounded`, the block's budget ends after `budget` bits, and
// the window is zero from there on.
template <uint32_t Span, bool Bounded, class Word>
H5WARP_INLINE Tokens<Word> read_tokens(Word window, Word open, Word room, Word budget) {
  constexpr auto kEven = kEvenBits<ScalarOf<Word>>;
  constexpr auto kLastStart = ScalarOf<Word>{1} << (Span - 2);
  const Word zero{};

  // In a run of ones every other one leads a token. Adding a run's first bit clears the run, which tells
  // the runs that start at an even bit from the rest.
  Word leads = window & ((window + (window & ~(window << 1) & kEven)) ^ kEven);
  if constexpr (Bounded) {
    // A budget that ends in the search for a one puts the one there.
    leads |= open << lesser(budget, zero + Span) & ~(leads << 1);
  }
  const Word ends = leads & ~(window >> 1);  // Tokens that say "no more".
  const Word stop = ends | kLastStart;
  const Word taken = (stop ^ (stop - 1)) & (zero - open);  // All up to the lowest stop, if open.
  const Word ones = leads & taken;
  const Word unended = (ends & taken) == 0 ? open : zero;

  const Word seen = count_ones(taken & ~(ones << 1));
  const Word count = lesser(seen, room);
  const Word implied = seen + unended > room ? open : zero;  // The block's last coefficient.
  const Word found = low_bits(drop_followers(ones), count);
  return {.ones = found | implied << count,
          .coefficients = count + implied,
          .bits = count + count_ones(found),
          .open = unended & ~implied};
}

}  // namespace h5warp::zfp
