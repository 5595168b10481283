// The two codes of a deflate block (RFC 1951, 3.2.5 to 3.2.7). It refuses the headers that zlib refuses.
//
//   literals - 257 (5 bits) | distances - 1 (5) | listed - 4 (4) | 3 bits for each | the words' lengths
//
// The listed lengths make a small third code, in which those of the other two are written, with repeats.
#pragma once

#include "kernels/foreign/inflate/shared.cuh"

namespace h5warp::kernels::foreign::inflate {

constexpr uint32_t kHeaderWords = 128;  // More than the longest has.
constexpr uint32_t kEndOfBlock = 256;
constexpr uint32_t kLiteralSymbols = 286;
constexpr uint32_t kDistanceSymbols = 30;
constexpr uint32_t kLengthSymbols = 19;
constexpr uint32_t kAsBefore = 16;  // In place of a word's length.
constexpr uint32_t kBadHeader = 0;  // In place of its end.

H5WARP_TABLE uint8_t kOrderOfLengths[kLengthSymbols] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                        11, 4,  12, 3, 13, 2, 14, 1, 15};

// These two compute the RFC's tables, whose steps double after every four lengths and every two distances.
__device__ inline Meaning literal_meaning(uint32_t symbol) {
  if (symbol <= kEndOfBlock) return {symbol < kEndOfBlock ? kLiteral + symbol : 0, 0};
  if (symbol >= kLiteralSymbols - 1) return {symbol < kLiteralSymbols ? 258 : kUnused, 0};
  const uint32_t rank = symbol - kEndOfBlock - 1;
  const uint32_t extra = rank < 4 ? 0 : rank / 4 - 1;
  return {3 + (rank < 4 ? rank : (4 + rank % 4) << extra), extra};
}

__device__ inline Meaning distance_meaning(uint32_t symbol) {
  if (symbol >= kDistanceSymbols) return {kUnused, 0};
  const uint32_t extra = symbol < 2 ? 0 : symbol / 2 - 1;
  return {1 + (symbol < 2 ? symbol : (2 + symbol % 2) << extra), extra};
}

// A word's length << 8 | how many symbols in a row have it.
__device__ inline Meaning length_meaning(uint32_t symbol) {
  if (symbol < kAsBefore) return {symbol << 8 | 1, 0};
  if (symbol == kAsBefore) return {kAsBefore << 8 | 3, 2};
  return symbol == kAsBefore + 1 ? Meaning{3, 3} : Meaning{11, 7};
}

// The one serial step, by a warp: its lanes read at 32 successive bits, and then follow the chain among them.
// Returns where the lengths end.
__device__ __forceinline__ uint32_t read_word_lengths(Shared& shared, uint32_t bit, uint32_t symbols) {
  uint32_t filled = 0;
  uint32_t length = kAsBefore;
  while (filled < symbols) {
    uint32_t next = lane_id();
    const uint32_t value = shared.distance_code.read(shared.peek(bit + lane_id()), next);
    uint32_t lane = 0;
    while (lane < kWarpSize && filled < symbols) {
      // One shuffle gives length << 16 | count << 8 | the lane at which the next word begins.
      const uint32_t run = __shfl_sync(kAllLanes, value << 8 | next, lane);
      const uint32_t count = run >> 8 & 0xff;
      if (run >> 16 != kAsBefore) length = run >> 16;
      if (length == kAsBefore) return kBadHeader;
      for (uint32_t i = lane_id(); i < count; i += kWarpSize) shared.word_lengths[filled + i] = length;
      filled += count;
      lane = run & 0xff;
    }
    bit += lane;
  }
  return filled == symbols ? bit : kBadHeader;
}

// Both are for all threads, and return where the header ends.
__device__ __forceinline__ uint32_t read_dynamic_lengths(Shared& shared, uint32_t bit, uint32_t literals,
                                                         uint32_t distances) {
  const uint32_t thread = threadIdx.x;
  const uint32_t counts = shared.peek(bit);
  if (literals > kLiteralSymbols || distances > kDistanceSymbols) return kBadHeader;
  const uint32_t listed = 4 + (counts >> 10) % 16;
  bit += 14;
  if (thread < kLengthSymbols)
    shared.word_lengths[kOrderOfLengths[thread]] = thread < listed ? shared.peek(bit + 3 * thread) % 8 : 0;
  shared.distance_code.build(shared.word_lengths, kLengthSymbols,
                             [](uint32_t symbol) { return length_meaning(symbol); });
  if (!shared.distance_code.is_complete()) return kBadHeader;
  if (thread < kWarpSize) {
    const uint32_t end = read_word_lengths(shared, bit + 3 * listed, literals + distances);
    if (thread == 0) shared.header_end = end;
  }
  __syncthreads();
  return shared.header_end;
}

__device__ __forceinline__ uint32_t read_codes(Shared& shared, uint32_t bit, bool are_fixed) {
  const uint32_t thread = threadIdx.x;
  const uint32_t counts = shared.peek(bit);
  const uint32_t literals = are_fixed ? kMostSymbols : kEndOfBlock + 1 + counts % 32;
  const uint32_t distances = are_fixed ? 32 : 1 + (counts >> 5) % 32;
  if (are_fixed) {
    // The RFC's 8, 9, 7 and 8 bits.
    const uint32_t of_literal =
        8 + (thread >= 144 && thread < 256 ? 1 : 0) - (thread >= 256 && thread < 280 ? 1 : 0);
    if (thread < literals + distances) shared.word_lengths[thread] = thread < literals ? of_literal : 5;
  } else {
    bit = read_dynamic_lengths(shared, bit, literals, distances);
    if (bit == kBadHeader || shared.word_lengths[kEndOfBlock] == 0) return kBadHeader;
  }
  shared.literal_code.build(shared.word_lengths, literals,
                            [](uint32_t symbol) { return literal_meaning(symbol); });
  shared.distance_code.build(shared.word_lengths + literals, distances,
                             [](uint32_t symbol) { return distance_meaning(symbol); });
  return shared.literal_code.is_usable() && shared.distance_code.is_usable() ? bit : kBadHeader;
}

}  // namespace h5warp::kernels::foreign::inflate
