// Deflate's canonical Huffman codes, which a thread block builds together in shared memory. Padded to 15
// bits, the words of each length fill one interval, in the order of their symbols:
//
//   0                                                 kCodeSpace
//   | length 1                | length 2   | 3   | 3   |
//                          limit_[1]    limit_[2]    limit_[3]
//
// So a word's length is one more than the count of limits that it has reached. A table has the short words'
// answers.
#pragma once

#include "kernels/lanes.cuh"

namespace h5warp::kernels::foreign::inflate {

constexpr uint32_t kThreads = 512;
constexpr uint32_t kWarps = kThreads / kWarpSize;

constexpr uint32_t kLongestWord = 15;
constexpr uint32_t kCodeSpace = 1 << kLongestWord;
constexpr uint32_t kMostSymbols = 288;
static_assert(kWarps > kLongestWord, "each length of word has a warp");

// What a code word stands for: `base` plus the extra bits that follow it.
struct Meaning {
  uint32_t base;
  uint32_t extra_bits;
};

// What a word means that no stream may use. A wrong guess meets those too, so they are faults only once they
// are written: this then counts as a distance beyond all that deflate allows.
constexpr uint32_t kUnused = 0xfe00;

// base << 16 | the word's bits << 8 | those and the extra bits. A GPU's shifts take only the lowest 5 bits of
// a count, so `% 32` takes out either count for nothing.
using Entry = uint32_t;

__device__ __forceinline__ Entry entry_of(Meaning meaning, uint32_t length) {
  return meaning.base << 16 | length << 8 | (length + meaning.extra_bits);
}

template <uint32_t TableBits>
class Code {
 public:
  // By all threads. Warp n sorts in the symbols whose words have n bits, and then all fill the table.
  template <class MeaningOf>
  __device__ __forceinline__ void build(const uint8_t* lengths, uint32_t symbols, MeaningOf meaning_of) {
    __syncthreads();
    const uint32_t length = threadIdx.x / kWarpSize;
    if (length >= 1 && length <= kLongestWord) sort_in(lengths, symbols, length, meaning_of);
    __syncthreads();
    for (uint32_t bits = threadIdx.x; bits < 1U << TableBits; bits += kThreads) {
      const Entry entry = search<1>(bits);
      table_[bits] = (entry >> 8) % 32 <= TableBits ? entry : 0;
    }
    __syncthreads();
  }

  [[nodiscard]] __device__ bool is_complete() const { return limit_[kLongestWord] == kCodeSpace; }
  // zlib also takes a code of one word with one bit, and an empty one.
  [[nodiscard]] __device__ bool is_usable() const {
    return is_complete() || (limit_[kLongestWord] == limit_[1] && limit_[1] < kCodeSpace);
  }

  // The value of the word and extra bits with which `bits` begins. Their number is added to `position`.
  __device__ __forceinline__ uint32_t read(uint32_t bits, uint32_t& position) const {
    Entry entry = table_[bits % (1U << TableBits)];
    if (entry == 0) entry = search<TableBits + 1>(bits);
    position += entry % 32;
    return (entry >> 16) + (low_bits(bits, entry % 32) >> (entry >> 8) % 32);
  }

 private:
  template <class MeaningOf>
  __device__ __forceinline__ void sort_in(const uint8_t* lengths, uint32_t symbols, uint32_t length,
                                          MeaningOf meaning_of) {
    uint32_t shorter = 0;
    uint32_t space = 0;
    for (uint32_t symbol = lane_id(); symbol < symbols; symbol += kWarpSize) {
      if (lengths[symbol] == 0 || lengths[symbol] >= length) continue;
      ++shorter;
      space += kCodeSpace >> lengths[symbol];
    }
    uint32_t index = warp_reduce<Reduction::sum>(shorter);
    const uint32_t offset = index - (warp_reduce<Reduction::sum>(space) >> (kLongestWord - length));
    for (uint32_t symbol = lane_id(); symbol - lane_id() < symbols; symbol += kWarpSize) {
      const bool is_mine = symbol < symbols && lengths[symbol] == length;
      const uint32_t peers = __ballot_sync(kAllLanes, is_mine);
      if (is_mine)
        sorted_[index + count_ones(low_bits(peers, lane_id()))] = entry_of(meaning_of(symbol), length);
      index += count_ones(peers);
    }
    if (lane_id() != 0) return;
    offset_[length] = offset;
    limit_[length] = (index - offset) << (kLongestWord - length);
  }

  // For a word of at least that length. The limits ascend, so it stays within `sorted_` whatever the lengths
  // were.
  template <uint32_t Shortest>
  [[nodiscard]] __device__ __forceinline__ Entry search(uint32_t bits) const {
    const uint32_t word = __brev(bits) >> (32 - kLongestWord);  // A word comes highest bit first.
    uint32_t length = Shortest;
    H5WARP_UNROLL
    for (uint32_t i = Shortest; i <= kLongestWord; ++i) length += word >= limit_[i] ? 1 : 0;
    if (length > kLongestWord) return entry_of({kUnused, 0}, 1);
    return sorted_[offset_[length] + (word >> (kLongestWord - length))];
  }

  Entry table_[1U << TableBits];       // By the next bits of the input; 0 where the word is longer.
  Entry sorted_[kMostSymbols];         // In the order of the words.
  uint32_t limit_[kLongestWord + 1];   // By length: the end of its words, as words of the longest length.
  uint32_t offset_[kLongestWord + 1];  // By length: a word's index in `sorted_`, less the word.
};

}  // namespace h5warp::kernels::foreign::inflate
