// Decoding a stream of Rice-coded symbols, two groups of 16 in each thread.
//
// A Rice code is a quotient in unary and a remainder of fixed width. The stream keeps the two apart, so no
// thread has to read what comes before its own:
//
//   | header | a class for each group | quotients: 1 001 1 01 ... | remainders |
//
// - The remainders of a group start at the sum of the widths before it: a prefix sum over the classes.
// - Each quotient ends in a one, so those of the n-th coded group start after one number 16 n. The threads
//   count the ones in three words each, and a second prefix sum says in which word each 16th one lies.
//
// Both sums, and that of the coded groups, share one word and so one pass over the warp.
#pragma once

#include <bit>

#include "kernels/lattice/decode/job.cuh"

namespace h5warp::kernels::tiles {

// Where the three sums lie in that word. Each has room for a warp's total.
constexpr uint32_t kCodedGroupsAt = 12;  // The widths are below it.
constexpr uint32_t kOnesAt = 19;

// What a group's class means, looked up since that takes fewer instructions.
struct alignas(16) ClassFacts {
  static constexpr uint32_t kCoded = 1 << kCodedGroupsAt;

  uint32_t sizes;  // The remainders' width, plus kCoded if there are quotients.
  uint32_t mask;
  // A quotient is 31 less the position of a one. Its share of the symbol is position * slope + offset.
  uint32_t slope;
  uint32_t offset;

  static __device__ ClassFacts of(uint32_t group_class) {
    const uint32_t width = remainder_bits(group_class);
    const uint32_t unit = has_quotients(group_class) ? 1U << width : 0;
    return {.sizes = width + (unit != 0 ? kCoded : 0),
            .mask = low_bits_or_all(~0U, width),
            .slope = 0 - unit,
            .offset = 31 * unit};
  }
};

constexpr uint32_t kThreadUnaryWords = divide_up(kMaxUnaryWords, kThreads);
constexpr uint32_t kUnaryWordMask = std::bit_ceil(kMaxUnaryWords) - 1;  // Keeps a damaged stream in the cube.

struct RiceScratch {
  ClassFacts classes[kRawClass + 1];
  WarpSums widths_and_ones;
  WarpSums coded_groups;
  // For each 16th one of the unary part: its word in the high half, and the ones before that word in the low.
  uint32_t group_ends[kMaxGroups + 2 * kThreadUnaryWords + 1];
};

// The bits up to and including the n-th one, counted from 1.
__device__ __forceinline__ uint32_t past_nth_one(uint32_t word, uint32_t n) {
  uint32_t dropped = 32;
#pragma unroll
  for (uint32_t step = 16; step > 0; step /= 2) {
    if (count_ones(word << (dropped - step)) < n) dropped -= step;
  }
  return 33 - dropped;
}

__device__ __forceinline__ uint32_t peek(const uint32_t* words, uint32_t bit) {
  return __funnelshift_r(words[bit / 32], words[bit / 32 + 1], bit);
}

// Whatever the stream holds, it reads nothing outside the cube.
class RiceReader {
 public:
  // Has two barriers. The last thread calls check_length(words), with 0 words if the stream is malformed.
  template <class CheckLength>
  __device__ __forceinline__ RiceReader(const Stream& stream, const uint32_t* staged, RiceScratch& scratch,
                                        CheckLength check_length)
      : staged_(staged), facts_(scratch.classes) {
    const uint32_t* unary = staged + stream.unary_at;
    const uint32_t fields = peek(staged + 1, 2 * threadIdx.x * stream.class_bits);
#pragma unroll
    for (uint32_t i = 0; i < 2; ++i) {
      const uint32_t field = low_bits(fields >> i * stream.class_bits, stream.class_bits);
      classes_[i] = 2 * threadIdx.x + i < stream.groups ? stream.least_class + field : 0;
    }
    uint32_t own = facts(0).sizes + facts(1).sizes;
    uint32_t ones[kThreadUnaryWords];
#pragma unroll
    for (uint32_t i = 0; i < kThreadUnaryWords; ++i) {
      const uint32_t word = kThreadUnaryWords * threadIdx.x + i;
      ones[i] = word < stream.unary_words ? count_ones(unary[word]) : 0;
    }
    own += (ones[0] + ones[1] + ones[2]) << kOnesAt;

    const uint32_t inclusive = warp_prefix_sum(own, lane_id());
    scratch.widths_and_ones.publish(widths_and_ones(inclusive));
    scratch.coded_groups.publish(coded_groups(inclusive));
    __syncthreads();
    const uint32_t before = scratch.widths_and_ones.before() + widths_and_ones(inclusive - own);
    const uint32_t group = scratch.coded_groups.before() + coded_groups(inclusive - own);
    // A damaged stream may have more ones than any tile.
    if (before >> 16 < kTileCells) mark_group_ends(ones, before >> 16, scratch.group_ends);
    __syncthreads();

    if (threadIdx.x == kThreads - 1) {
      const uint32_t totals = before + widths_and_ones(own);
      const bool intact = totals >> 16 == kGroupSymbols * (group + coded_groups(own)) &&
                          (stream.unary_words == 0 || unary[stream.unary_words - 1] != 0);
      check_length(intact ? stream.header.words(totals & 0xffff) : 0);
    }
    remainder_bit_ =
        lesser(32 * stream.remainders_at + kGroupSymbols * (before & 0xffff), 32 * kMaxStreamWords);
    const uint32_t end = scratch.group_ends[group];
    const uint32_t word = end >> 16 & kUnaryWordMask;
    unary_bit_ = 32 * stream.unary_at;
    if (group != 0)
      unary_bit_ += 32 * word + past_nth_one(unary[word], kGroupSymbols * group - (end & 0xffff));
  }

  // Returns false if this thread's groups are malformed. Symbols past the last group are zeros.
  __device__ __forceinline__ bool read(ThreadCells& symbols) {
    const uint32_t widest = greater(classes_[0], classes_[1]);
    bool intact = widest <= kRawClass;
    if (__any_sync(kAllLanes, widest > widest_class_for(4))) {
      intact &= __any_sync(kAllLanes, widest > widest_class_for(2)) ? read_groups<1>(symbols)
                                                                    : read_groups<2>(symbols);
    } else if (__any_sync(kAllLanes, widest > 0)) {
      intact &= read_groups<4>(symbols);
    } else {
#pragma unroll
      for (uint32_t& symbol : symbols) symbol = 0;
    }
    return intact;
  }

 private:
  // A whole tile's sums need more room: half a word each for the widths and the ones.
  static __device__ uint32_t widths_and_ones(uint32_t sums) {
    return low_bits(sums, kCodedGroupsAt) | sums >> kOnesAt << 16;
  }
  static __device__ uint32_t coded_groups(uint32_t sums) {
    return low_bits(sums >> kCodedGroupsAt, kOnesAt - kCodedGroupsAt);
  }

  [[nodiscard]] __device__ const ClassFacts& facts(uint32_t group) const {
    return facts_[classes_[group] & kRawClass];
  }

  // A group's quotients start after a multiple of 16 ones, so they need no index.
  static __device__ __forceinline__ void mark_group_ends(const uint32_t (&ones)[kThreadUnaryWords],
                                                         uint32_t ones_before, uint32_t* group_ends) {
#pragma unroll
    for (uint32_t i = 0; i < kThreadUnaryWords; ++i) {
      const uint32_t first = ones_before / kGroupSymbols + 1;
      const uint32_t last = (ones_before + ones[i]) / kGroupSymbols;
      if (first <= last)
        group_ends[first] = group_ends[last] = ((kThreadUnaryWords * threadIdx.x + i) << 16) + ones_before;
      ones_before += ones[i];
    }
  }

  // `PerWord` remainders fit a word.
  template <uint32_t PerWord>
  __device__ __forceinline__ bool read_groups(ThreadCells& symbols) {
    bool intact = true;
#pragma unroll
    for (uint32_t group = 0; group < 2; ++group) {
      const ClassFacts coding = facts(group);
      const uint32_t width = coding.sizes % ClassFacts::kCoded;
      // Reversed, the next one is the highest, which one instruction finds. Shifting the pair of words right
      // by its position brings the bits after it to the top.
      uint32_t next = __brev(peek(staged_, unary_bit_));
      uint32_t after_next = __brev(peek(staged_ + 1, unary_bit_));
      uint32_t positions = 0;
      uint32_t fields = 0;
#pragma unroll
      for (uint32_t i = 0; i < kGroupSymbols; ++i) {
        fields = i % PerWord == 0 ? peek(staged_, remainder_bit_ + i * width) : fields >> width;
        const uint32_t position = 31 - __clz(static_cast<int>(next));
        next = __funnelshift_r(after_next, next, position);
        after_next = __funnelshift_r(0, after_next, position);
        positions += position;
        symbols[kGroupSymbols * group + i] =
            position * coding.slope + ((fields & coding.mask) | coding.offset);
      }
      const uint32_t unary_bits = coding.slope != 0 ? 32 * kGroupSymbols - positions : 0;
      intact &= unary_bits <= kMaxUnaryBits;
      unary_bit_ += unary_bits;
      remainder_bit_ += kGroupSymbols * width;
    }
    return intact;
  }

  const uint32_t* staged_;
  const ClassFacts* facts_;
  uint32_t classes_[2];
  uint32_t unary_bit_;
  uint32_t remainder_bit_;
};

}  // namespace h5warp::kernels::tiles
