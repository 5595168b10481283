// Inflates one ordinary zlib stream (RFC 1950 and 1951) with a whole thread block. Each round gives every
// thread a span of the input, finds where its tokens begin (spans.cuh), and writes them (window.cuh).
//
//   stream   prefix (2) | deflate block | deflate block | ... | Adler-32 (4)
//   block    last, type (3 bits) | its two codes (header.cuh) | a round of 512 spans | a round | ... | end
//
// All threads take the same branches here. Each step moves on in the input, and is checked against its end
// before anything is written, so every stream ends.
#pragma once

#include "kernels/foreign/inflate/header.cuh"
#include "kernels/foreign/inflate/spans.cuh"
#include "kernels/foreign/inflate/window.cuh"
#include "kernels/foreign/place.cuh"

namespace h5warp::kernels::foreign::inflate {

class Stream {
 public:
  __device__ explicit Stream(Shared& shared) : shared_(shared) {}

  __device__ __forceinline__ Fault inflate() {
    if (shared_.stream_bytes < kPrefixBytes + kAdlerBytes || !has_zlib_prefix()) return Fault::stream;
    for (bool is_last = false; !is_last;) {
      shared_.fetch<kHeaderWords>(bit_ / 32);
      const uint32_t header = shared_.peek(bit_ % 32);
      const uint32_t type = header >> 1 & 3;
      is_last = (header & 1) != 0;
      if (type > kDynamic) return Fault::stream;
      const Fault fault = type == kStored ? copy_block() : decode_block(type == kFixed);
      if (fault != Fault::none) return fault;
    }
    if (made_ != shared_.room) return Fault::decoded_size;
    const uint32_t adler = adler32(shared_.sums, shared_.output, shared_.room);
    return adler == load_big_endian(shared_.stream + divide_up(bit_, 8)) ? Fault::none : Fault::body_checksum;
  }

 private:
  static constexpr uint32_t kPrefixBytes = 2;
  static constexpr uint32_t kAdlerBytes = 4;
  static constexpr uint32_t kTypeBits = 3;
  static constexpr uint32_t kStored = 0;
  static constexpr uint32_t kFixed = 1;
  static constexpr uint32_t kDynamic = 2;

  [[nodiscard]] __device__ bool has_zlib_prefix() const {
    constexpr uint32_t kLargeWindow = 0x8000;  // Of more than 32 KiB.
    constexpr uint32_t kMethod = 0x0f00;
    constexpr uint32_t kDeflate = 0x0800;
    constexpr uint32_t kHasDictionary = 0x20;
    constexpr uint32_t kCheckDivisor = 31;
    const uint32_t prefix = uint32_t{shared_.stream[0]} << 8 | shared_.stream[1];
    return (prefix & (kLargeWindow | kMethod | kHasDictionary)) == kDeflate && prefix % kCheckDivisor == 0;
  }

  [[nodiscard]] __device__ bool is_past_end() const {
    return bit_ > 8 * (shared_.stream_bytes - kAdlerBytes);
  }

  __device__ __forceinline__ Fault copy_block() {
    const uint32_t start = divide_up(bit_ + kTypeBits, 8);
    const uint32_t lengths = shared_.peek(8 * start - bit_ / 32 * 32);
    const uint32_t bytes = lengths & 0xffff;
    bit_ = 8 * (start + sizeof lengths + bytes);
    if (bytes != ~lengths >> 16 || is_past_end()) return Fault::stream;
    if (bytes > shared_.room - made_) return Fault::decoded_size;
    const uint8_t* __restrict__ from = shared_.stream + start + sizeof lengths;
    uint8_t* __restrict__ to = shared_.output + made_;
    H5WARP_GPU_UNROLL(8)
    for (uint32_t i = threadIdx.x; i < bytes; i += kThreads) to[i] = from[i];
    __syncthreads();
    made_ += bytes;
    return Fault::none;
  }

  __device__ __forceinline__ Fault decode_block(bool has_fixed_codes) {
    const uint32_t header_end = read_codes(shared_, bit_ % 32 + kTypeBits, has_fixed_codes);
    if (header_end == kBadHeader) return Fault::stream;
    bit_ = bit_ / 32 * 32 + header_end;
    for (bool has_ended = false; !has_ended;) {
      shared_.fetch<kRoundWords>(bit_ / 32);
      uint32_t last = 0;
      const Span span = synchronise(shared_, bit_ % 32, last);
      bit_ = bit_ / 32 * 32 + shared_.exits[last];
      if (is_past_end()) return Fault::stream;
      has_ended = __syncthreads_or(span.ends_block) != 0;
      const Fault fault = write_spans(shared_, span.entry, threadIdx.x <= last ? span.bytes : 0, made_);
      if (fault != Fault::none) return fault;
    }
    return Fault::none;
  }

  Shared& shared_;
  uint32_t bit_ = 8 * kPrefixBytes;
  uint32_t made_ = 0;
};

// The same block also checks and places the chunk, so a batch is one kernel, and none waits for its slowest
// stream.
__device__ __forceinline__ void decode_request(Shared& shared, const ForeignBatch& batch, uint32_t request) {
  const Recipe& recipe = batch.recipe;
  if (threadIdx.x == 0) {
    shared.stream = batch.packed(request);
    shared.stream_bytes = batch.packed_bytes(request);
    shared.output = batch.unpacked(request);
    shared.room = recipe.unpacked_bytes();
  }
  __syncthreads();
  Fault fault = check_stored(shared.sums, batch, request);
  if (fault == Fault::none) fault = Stream(shared).inflate();
  if (fault == Fault::none && recipe.sums_values &&
      !has_fletcher32(shared.sums, shared.output, recipe.value_bytes(),
                      recipe.shuffle == Shuffle::bytes ? recipe.element_size : 1))
    fault = Fault::body_checksum;
  if (fault == Fault::none) return place(batch, request, 0, threadIdx.x, kThreads);
  if (threadIdx.x == 0) report(batch, request, fault);
}

}  // namespace h5warp::kernels::foreign::inflate
