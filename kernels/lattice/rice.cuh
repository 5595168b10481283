// Decoding a stream of Rice-coded symbols, two groups in each thread.
#pragma once

#include "kernels/lattice/block.cuh"

namespace h5warp::kernels::tiles {

struct RiceScratch {
  WarpSums widths_and_ones;
  WarpSums coded_groups;
  // For each 16th one of the unary part: its word in the high half, and the ones before that word in the low.
  uint32_t group_ends[kMaxGroups + 1];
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

class RiceReader {
 public:
  // `header` is valid. Has two barriers.
  __device__ __forceinline__ RiceReader(StreamHeader header, const uint32_t* stream, uint32_t words_left,
                                        RiceScratch& scratch)
      : unary_(stream + header.unary_at()), remainders_(stream + header.remainders_at()) {
    const uint32_t fields = peek(stream + 1, 2 * threadIdx.x * header.class_bits);
    uint32_t own = 0;  // Widths from bit 0, groups with quotients from bit 12, and ones from bit 19.
#pragma unroll
    for (uint32_t i = 0; i < 2; ++i) {
      const uint32_t field = low_bits(fields >> i * header.class_bits, header.class_bits);
      classes_[i] = 2 * threadIdx.x + i < header.groups() ? header.least_class + field : 0;
      malformed_ |= classes_[i] > kRawClass;
      classes_[i] = lesser(classes_[i], kRawClass);
      own += remainder_bits(classes_[i]) + (has_quotients(classes_[i]) ? 1 << 12 : 0);
    }
    uint32_t ones[kThreadWords];
#pragma unroll
    for (uint32_t i = 0; i < kThreadWords; ++i) {
      const uint32_t word = kThreadWords * threadIdx.x + i;
      ones[i] = word < header.unary_words ? count_ones(unary_[word]) : 0;
      own += ones[i] << 19;
    }

    const uint32_t inclusive = warp_prefix_sum(own, lane_id());
    scratch.widths_and_ones.publish(widths_and_ones(inclusive));
    scratch.coded_groups.publish(coded_groups(inclusive));
    __syncthreads();
    const uint32_t totals = scratch.widths_and_ones.total();
    const uint32_t before = scratch.widths_and_ones.before() + widths_and_ones(inclusive - own);
    const uint32_t group = scratch.coded_groups.before() + coded_groups(inclusive - own);
    words_ = header.words(totals & 0xffff);
    if (words_ > lesser(words_left, kMaxStreamWords) ||
        totals >> 16 != kGroupSymbols * scratch.coded_groups.total() ||
        (header.unary_words != 0 && unary_[header.unary_words - 1] == 0)) {
      words_ = 0;
      return;
    }
    remainder_bit_ = kGroupSymbols * (before & 0xffff);
    find_quotients(ones, before >> 16, group, scratch.group_ends);
  }

  // The stream's length, or 0 if it is malformed and must not be read. The same in every thread.
  [[nodiscard]] __device__ uint32_t words() const { return words_; }

  // Returns false if this thread's groups are malformed. Symbols past the last group are zeros.
  __device__ __forceinline__ bool read(ThreadCells& symbols) {
    const uint32_t widest = greater(classes_[0], classes_[1]);
    if (__any_sync(kAllLanes, widest > 17)) {
      read_groups<1>(symbols);
    } else if (__any_sync(kAllLanes, widest > 9)) {
      read_groups<2>(symbols);
    } else if (__any_sync(kAllLanes, widest > 0)) {
      read_groups<4>(symbols);
    } else {
#pragma unroll
      for (uint32_t& symbol : symbols) symbol = 0;
    }
    return !malformed_;
  }

 private:
  static constexpr uint32_t kThreadWords = divide_up(kMaxUnaryWords, kThreads);

  static __device__ uint32_t widths_and_ones(uint32_t sums) { return low_bits(sums, 12) | sums >> 19 << 16; }
  static __device__ uint32_t coded_groups(uint32_t sums) { return low_bits(sums >> 12, 7); }

  // A group's quotients start after a multiple of 16 ones, so they need no index.
  __device__ __forceinline__ void find_quotients(const uint32_t (&ones)[kThreadWords], uint32_t ones_before,
                                                 uint32_t group, uint32_t* group_ends) {
#pragma unroll
    for (uint32_t i = 0; i < kThreadWords; ++i) {
      const uint32_t first = ones_before / kGroupSymbols + 1;
      const uint32_t last = (ones_before + ones[i]) / kGroupSymbols;
      if (first <= last)
        group_ends[first] = group_ends[last] = (kThreadWords * threadIdx.x + i) << 16 | ones_before;
      ones_before += ones[i];
    }
    __syncthreads();
    if (group == 0) return;
    const uint32_t end = group_ends[group];
    unary_bit_ = 32 * (end >> 16) + past_nth_one(unary_[end >> 16], kGroupSymbols * group - (end & 0xffff));
  }

  // `PerWord` remainders fit a word.
  template <uint32_t PerWord>
  __device__ __forceinline__ void read_groups(ThreadCells& symbols) {
#pragma unroll
    for (uint32_t group = 0; group < 2; ++group) {
      const bool coded = has_quotients(classes_[group]);
      const uint32_t width = remainder_bits(classes_[group]);
      const uint32_t mask = low_bits_or_all(~0U, width);
      // A step is a quotient plus 1. Setting a remainder's high bits takes that 1 back.
      const uint32_t unit = coded ? mask + 1 : 0;
      uint32_t next = __brev(peek(unary_, unary_bit_));
      uint32_t after_next = __brev(peek(unary_ + 1, unary_bit_));
      uint32_t steps = 0;
      uint32_t fields = 0;
#pragma unroll
      for (uint32_t i = 0; i < kGroupSymbols; ++i) {
        fields = i % PerWord == 0 ? peek(remainders_, remainder_bit_ + i * width) : fields >> width;
        const uint32_t step = __clz(static_cast<int>(next)) + 1;
        next = __funnelshift_lc(after_next, next, step);
        after_next = __funnelshift_lc(0, after_next, step);
        steps += step;
        symbols[kGroupSymbols * group + i] = step * unit + ((fields & mask) | (0 - unit));
      }
      malformed_ |= coded && steps > kMaxUnaryBits;
      unary_bit_ += coded ? lesser(steps, kMaxUnaryBits) : 0;
      remainder_bit_ += kGroupSymbols * width;
    }
  }

  const uint32_t* unary_;
  const uint32_t* remainders_;
  uint32_t classes_[2];
  uint32_t words_;
  uint32_t unary_bit_ = 0;
  uint32_t remainder_bit_ = 0;
  bool malformed_ = false;
};

}  // namespace h5warp::kernels::tiles
