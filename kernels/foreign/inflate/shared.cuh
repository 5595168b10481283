// What the threads that inflate one stream share, and reading its tokens.
#pragma once

#include "kernels/foreign/checksums.cuh"
#include "kernels/foreign/inflate/huffman.cuh"

namespace h5warp::kernels::foreign::inflate {

// Shorter spans and windows make it all fit the 64 KiB that sm_75 gives a block.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr bool kIsCramped = true;
#else
constexpr bool kIsCramped = false;
#endif

// Odd, so that neighbouring threads read different banks.
constexpr uint32_t kSpanWords = kIsCramped ? 7 : 9;
constexpr uint32_t kSpanBits = 32 * kSpanWords;
constexpr uint32_t kRoundWords = kThreads * kSpanWords + 4;  // The last token may overhang.
constexpr uint32_t kMostTokenBits = 48;   // Two words of 15 bits, with 5 and 13 extra bits.
constexpr uint32_t kRingSize = 64;        // Of a map of exits, which looks one token ahead.
constexpr uint32_t kLongestRepeat = 138;  // Of a word's length in a header.

// The output is resolved a window at a time. A cell of it is kLiteral + a byte, a distance, or 0 while unset.
constexpr uint32_t kWindowCells = kIsCramped ? 17408 : 20480;
constexpr uint32_t kLiteral = 0xff00;
constexpr uint32_t kLongestDistance = 32768;
static_assert(kWindowCells < kLongestDistance && kLongestDistance < kUnused && kUnused < kLiteral);

struct Shared {
  // These are here because three blocks on a processor leave a thread few registers.
  const uint8_t* stream;
  uint8_t* output;
  uint32_t stream_bytes;
  uint32_t room;

  uint32_t input[kRoundWords];
  Code<11> literal_code;  // Also for lengths of matches, and the end of a block.
  Code<9> distance_code;  // Before that, the header's code for lengths of words.
  union alignas(16) {
    uint16_t cells[kWindowCells];
    uint8_t exit_maps[kThreads][kRingSize + 4];  // Padded against bank conflicts.
    uint8_t word_lengths[kMostSymbols + 32 + kLongestRepeat];
  };
  uint32_t exits[kThreads];
  uint32_t of_warps[kWarps];
  uint32_t header_end;
  Sums sums;

  // By all threads: copies so many words of the stream to `input`. Past its end, they repeat the last.
  template <uint32_t Count>
  __device__ __forceinline__ void fetch(uint32_t first) {
    __syncthreads();
    const auto* words = reinterpret_cast<const std::byte*>(stream);
    const uint32_t last = (stream_bytes - 1) / 4;
    H5WARP_GPU_UNROLL(5)
    for (uint32_t i = 0; i < Count; i += kThreads) {
      if (i + threadIdx.x < Count)
        input[i + threadIdx.x] = load_word(words, lesser(first + i + threadIdx.x, last));
    }
    __syncthreads();
  }

  // The 32 bits from there on. Positions count from the start of `input`.
  [[nodiscard]] __device__ __forceinline__ uint32_t peek(uint32_t bit) const {
    return __funnelshift_r(input[bit / 32], input[bit / 32 + 1], bit);
  }
};

// A literal, a match, or with no bytes the end of a block.
struct Token {
  uint32_t bytes;
  uint32_t cell;
};

__device__ __forceinline__ Token read_token(const Shared& shared, uint32_t& bit) {
  const uint32_t value = shared.literal_code.read(shared.peek(bit), bit);
  if (value >= kUnused || value == 0) return {value != 0 ? 1U : 0U, value};
  return {value, shared.distance_code.read(shared.peek(bit), bit)};
}

}  // namespace h5warp::kernels::foreign::inflate
