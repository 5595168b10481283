// The chunks of the LZ4 filter and of bitshuffle with LZ4, which have the same frame:
//
//   frame      unpacked bytes (8) | block bytes (4) | size (4) | block | ... | bitshuffle's rest
//   sequence   token | more of the literals' length | literals | distance (2) | more of the match's length
//
// A block is sequences, and a token has 4 bits of either length. Only following the sizes finds the blocks,
// so one thread does that first, and notes where each stretch's first block is. Then a warp unpacks a
// stretch: all lanes read each sequence alike, and share its copying.
#pragma once

#include "kernels/foreign/bytes.cuh"

namespace h5warp::kernels::foreign::lz4 {

constexpr uint32_t kHeaderBytes = 12;
constexpr uint32_t kSizeBytes = 4;

// Of the unpacked bytes. Up to 7 elements follow bitshuffle's blocks as they are.
__device__ inline uint32_t bytes_in_blocks(const Recipe& recipe) {
  return recipe.shuffle == Shuffle::bits ? recipe.elements / kOctet * kOctet * recipe.element_size
                                         : recipe.value_bytes();
}

// Zero if no writer could have meant it.
__device__ inline uint32_t block_bytes_of(const Recipe& recipe, uint32_t stated) {
  if (recipe.shuffle != Shuffle::bits) return lesser(stated, recipe.value_bytes());
  constexpr uint32_t kUsualBytes = 8192;
  constexpr uint32_t kLeastUsualElements = 128;
  const uint32_t elements =
      stated >= recipe.element_size
          ? stated / recipe.element_size
          : greater(kUsualBytes / recipe.element_size / kOctet * kOctet, kLeastUsualElements);
  return elements % kOctet != 0
             ? 0
             : lesser(elements, greater(recipe.elements / kOctet, 1) * kOctet) * recipe.element_size;
}

// By one thread.
__device__ inline Fault find_blocks(const ForeignBatch& batch, uint32_t request) {
  const uint8_t* packed = batch.packed(request);
  const uint32_t size = batch.packed_bytes(request);
  if (size < kHeaderBytes) return Fault::stream;
  if (load_big_endian(packed) != 0 || load_big_endian(packed + 4) != batch.recipe.value_bytes())
    return Fault::decoded_size;
  const uint32_t block_bytes = batch.opened(request).block_bytes =
      block_bytes_of(batch.recipe, load_big_endian(packed + 8));
  if (block_bytes == 0) return Fault::stream;

  const uint32_t in_blocks = bytes_in_blocks(batch.recipe);
  uint32_t* starts = batch.stretch_starts(request);
  uint32_t at = kHeaderBytes;
  for (uint32_t unpacked = 0; unpacked < in_blocks; unpacked += block_bytes) {
    if (unpacked % kStretchBytes < block_bytes) starts[unpacked / kStretchBytes] = at;
    if (size - at < kSizeBytes) return Fault::stream;
    const uint32_t stored = load_big_endian(packed + at);
    if (stored > size - at - kSizeBytes) return Fault::stream;
    at += kSizeBytes + stored;
  }
  const uint32_t rest = batch.recipe.value_bytes() - in_blocks;
  if (rest > size - at) return Fault::stream;
  for (uint32_t i = 0; i < rest; ++i) batch.unpacked(request)[in_blocks + i] = packed[at + i];
  return Fault::none;
}

// By a warp. If `period` is less than `size`, so many bytes are repeated. So a match that overlaps itself
// reads only what lay before it, and no lane waits for another.
__device__ __forceinline__ void copy_bytes(uint8_t* to, const uint8_t* from, uint32_t size, uint32_t period) {
  constexpr uint32_t kInFlight = 4;
  uint32_t source = lane_id() < period ? lane_id() : lane_id() % period;
  if (size <= kWarpSize) {
    if (lane_id() < size) to[lane_id()] = from[source];
    return;
  }
  const uint32_t step = kWarpSize % period;
  for (uint32_t first = lane_id(); first < size; first += kInFlight * kWarpSize) {
    uint8_t bytes[kInFlight];
    H5WARP_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i) {
      bytes[i] = first + i * kWarpSize < size ? from[source] : 0;
      source += source + step < period ? step : step - period;
    }
    H5WARP_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i) {
      if (first + i * kWarpSize < size) to[first + i * kWarpSize] = bytes[i];
    }
  }
}

constexpr uint32_t kNoPeriod = 1U << 31;
constexpr uint32_t kTooLong = 1U << 31;

// A length of 15 goes on in bytes, up to the first that is not 255. Lanes look at 32 of them at once.
__device__ __forceinline__ uint32_t read_length(uint32_t length, const uint8_t* block, uint32_t size,
                                                uint32_t& at) {
  if (length < 15) return length;
  for (; length <= kMostChunkBytes; length += 255 * kWarpSize, at += kWarpSize) {
    const uint32_t byte = at + lane_id() < size ? block[at + lane_id()] : 0;
    const uint32_t ends = __ballot_sync(kAllLanes, byte != 255);
    if (ends == 0) continue;
    const uint32_t last = lowest_one(ends);
    length += 255 * last + __shfl_sync(kAllLanes, byte, last);
    at += last + 1;
    return at <= size ? length : kTooLong;
  }
  return kTooLong;
}

// By a warp. Returns whether the block is well-formed, and has just `room` bytes.
__device__ __forceinline__ bool unpack_block(const uint8_t* block, uint32_t size, uint8_t* to,
                                             uint32_t room) {
  constexpr uint32_t kShortestMatch = 4;
  constexpr uint32_t kLastLiterals = 5;  // A block ends with so many,
  constexpr uint32_t kLastMatch = 12;    // and no match begins nearer to its end.
  for (uint32_t at = 0, made = 0; at < size;) {
    const uint32_t token = block[at++];
    const uint32_t literals = read_length(token >> 4, block, size, at);
    if (literals == kTooLong || literals > size - at || literals > room - made) return false;
    copy_bytes(to + made, block + at, literals, kNoPeriod);
    at += literals;
    made += literals;
    if (size - at < 2 || room - made < kLastMatch) return at == size && made == room;

    const uint32_t distance = block[at] | uint32_t{block[at + 1]} << 8;
    at += 2;
    const uint32_t length = read_length(token & 15, block, size, at) + kShortestMatch;
    if (distance == 0 || distance > made || length > room - made - kLastLiterals) return false;
    __syncwarp();
    copy_bytes(to + made, to + made - distance, length, distance);
    made += length;
  }
  return false;
}

// By a warp, after `find_blocks`.
__device__ __forceinline__ void unpack_stretch(const ForeignBatch& batch, uint32_t request,
                                               uint32_t stretch) {
  if (!batch.opened(request).is_sound) return;
  const uint32_t block_bytes = batch.opened(request).block_bytes;
  const uint32_t in_blocks = bytes_in_blocks(batch.recipe);
  const uint32_t end = lesser((stretch + 1) * kStretchBytes, in_blocks);
  uint32_t made = divide_up(stretch * kStretchBytes, block_bytes) * block_bytes;
  if (made >= end) return;
  for (const uint8_t* block = batch.packed(request) + batch.stretch_starts(request)[stretch]; made < end;
       made += block_bytes) {
    const uint32_t size = load_big_endian(block);
    const uint32_t room = lesser(block_bytes, in_blocks - made);
    uint8_t* to = batch.unpacked(request) + made;
    block += kSizeBytes;
    // The LZ4 filter stores raw what does not shrink.
    if (size == room && batch.recipe.shuffle != Shuffle::bits) {
      copy_bytes(to, block, size, kNoPeriod);
    } else if (!unpack_block(block, size, to, room)) {
      if (lane_id() == 0) report(batch, request, Fault::stream);
      return;
    }
    block += size;
  }
}

}  // namespace h5warp::kernels::foreign::lz4
