// Turns the tokens of all spans into bytes, a window at a time:
//
//   marked     a  b  2  .  .  .  9  .  .      a token's first cell has its byte or distance
//   spread     a  b  2  2  2  2  x  y  z      sources before the window are read from the output
//   resolved   a  b  a  b  a  b  x  y  z      those within it by pointer jumping
//
// A thread marks the tokens of its own span. After that the work goes by cells, so long matches are shared
// evenly.
#pragma once

#include "kernels/foreign/inflate/shared.cuh"

namespace h5warp::kernels::foreign::inflate {

// Returns the sum of `bytes` over the threads before this one, and in `total` over all.
__device__ __forceinline__ uint32_t block_prefix_sum(Shared& shared, uint32_t bytes, uint32_t& total) {
  const uint32_t lane = lane_id();
  const uint32_t warp = threadIdx.x / kWarpSize;
  const uint32_t sum = warp_prefix_sum(bytes, lane);
  if (lane == kWarpSize - 1) shared.of_warps[warp] = sum;
  __syncthreads();
  total = warp_reduce<Reduction::sum>(lane < kWarps ? shared.of_warps[lane] : 0);
  return warp_reduce<Reduction::sum>(lane < warp ? shared.of_warps[lane] : 0) + sum - bytes;
}

// Sets the first cell of each of this thread's tokens, and every 32nd cell of the window that a match covers.
// A match that overhangs is read again for the next window.
__device__ __forceinline__ void mark_tokens(Shared& shared, uint32_t& bit, int& position, int end, int size) {
  while (position < lesser(end, size)) {
    uint32_t next = bit;
    const Token token = read_token(shared, next);
    const int stop = position + static_cast<int>(token.bytes);
    H5WARP_GPU_UNROLL(1)
    for (int i = greater(position, 0); i < lesser(stop, size); i = (i | 31) + 1) shared.cells[i] = token.cell;
    if (stop > size) break;
    bit = next;
    position = stop;
  }
}

// Gives each unset cell its match's distance, or the byte itself if that lies before the window, which has
// `before` bytes in front of it. Returns whether a distance was too long.
__device__ __forceinline__ bool spread_matches(Shared& shared, const uint8_t* window, uint32_t before,
                                               uint32_t size) {
  constexpr uint32_t kInFlight = 4;
  static_assert(kWindowCells % (kWarpSize * kInFlight) == 0);
  const uint32_t lane = lane_id();
  bool is_too_long = false;
  for (uint32_t first = (threadIdx.x - lane) * kInFlight + lane; first - lane < size;
       first += kThreads * kInFlight) {
    uint32_t cells[kInFlight];
    uint32_t bytes[kInFlight];
    H5WARP_UNROLL
    for (uint32_t k = 0; k < kInFlight; ++k) {
      const uint32_t i = first + k * kWarpSize;
      const uint32_t own = shared.cells[i];
      // The nearest marked cell, at or before this one, is the highest one of this.
      const uint32_t marked_below = __ballot_sync(kAllLanes, own != 0) << (31 - lane);
      const uint32_t cell = cells[k] = __shfl_sync(kAllLanes, own, lane + bit_length(marked_below) - 32);
      const bool is_outside = cell < kLiteral && cell > i;
      const bool is_in_reach = cell <= lesser(before + i, kLongestDistance);
      is_too_long = is_too_long || (is_outside && !is_in_reach);
      bytes[k] = is_outside && is_in_reach ? *(window - (cell - i)) : 256;
    }
    H5WARP_UNROLL
    for (uint32_t k = 0; k < kInFlight; ++k)
      shared.cells[first + k * kWarpSize] = bytes[k] < 256 ? kLiteral + bytes[k] : cells[k];
  }
  return is_too_long;
}

// Pointer jumping: a cell adds its source's distance to its own, until the source has a byte. It needs no
// barrier, since whichever state of a cell is read leads to the same byte.
__device__ __forceinline__ void resolve_and_store(Shared& shared, uint8_t* window, uint32_t size) {
  volatile uint16_t* cells = shared.cells;
  for (uint32_t i = threadIdx.x; i < size; i += kThreads) {
    uint32_t cell = cells[i];
    while (cell < kLiteral) {
      const uint32_t source = cells[i - cell];
      cell = source < kLiteral ? cell + source : source;
      cells[i] = cell;
    }
    window[i] = cell;
  }
}

// By all threads, each with the entry and the bytes of its span. They go behind the `made` bytes of the
// output.
__device__ __forceinline__ Fault write_spans(Shared& shared, uint32_t bit, uint32_t bytes, uint32_t& made) {
  struct alignas(16) EightCells {
    uint64_t halves[2];
  };
  uint32_t total = 0;
  int position = static_cast<int>(block_prefix_sum(shared, bytes, total));  // From the window's start.
  int end = position + static_cast<int>(bytes);
  if (total > shared.room - made) return Fault::decoded_size;
  for (total += made; made < total; position -= kWindowCells, end -= kWindowCells) {
    const uint32_t size = lesser(total - made, kWindowCells);
    for (uint32_t i = threadIdx.x; i < kWindowCells / 8; i += kThreads)
      reinterpret_cast<EightCells*>(shared.cells)[i] = {};
    __syncthreads();
    mark_tokens(shared, bit, position, end, static_cast<int>(size));
    __syncthreads();
    if (__syncthreads_or(spread_matches(shared, shared.output + made, made, size))) return Fault::stream;
    resolve_and_store(shared, shared.output + made, size);
    __syncthreads();
    made += size;
  }
  return Fault::none;
}

}  // namespace h5warp::kernels::foreign::inflate
