// What a GPU thread has in place of a BitWriter.
#pragma once

#include "codec/portable.hpp"

namespace h5warp::kernels {

// Adds its ones to words that start as zeros, since the first and the last are its neighbours' too.
class SharingWriter {
 public:
  static constexpr uint32_t kMaxPut = 32;

  // Nothing goes beyond `end`, even if the program has changed the values since they were measured.
  __device__ SharingWriter(uint32_t* words, uint32_t position, uint32_t end)
      : words_(words), position_(position), end_(end), limit_(end) {}

  // `bits` has no ones beyond `count`.
  __device__ __forceinline__ void put(uint32_t bits, uint32_t count) {
    const uint32_t used = position_ % 32;
    pending_ |= bits << used;
    if (used + count >= 32) {
      flush();
      pending_ = __funnelshift_l(bits, 0, used);  // What did not fit.
    }
    position_ += count;
  }

  __device__ __forceinline__ void put_wide(uint64_t bits, uint32_t count) {
    put(bits, lesser(count, 32));
    put(bits >> 32, count - lesser(count, 32));
  }

  // What is put from there on is dropped.
  __device__ __forceinline__ void stop_at(uint32_t position) { limit_ = lesser(position, end_); }
  __device__ __forceinline__ void cut_to(uint32_t position) {
    if (position_ > position) jump_to(position);
  }
  __device__ __forceinline__ void pad_to(uint32_t position) {
    if (position_ < position) jump_to(position);
  }

  __device__ __forceinline__ void flush() {
    const uint32_t first = position_ / 32 * 32;
    const uint32_t bits = pending_ & ~__funnelshift_lc(0, ~0U, limit_ - first);  // Below the limit.
    if (first < limit_ && bits != 0) atomicOr(words_ + position_ / 32, bits);
    pending_ = 0;
  }

  [[nodiscard]] __device__ uint32_t position() const { return position_; }

 private:
  __device__ __forceinline__ void jump_to(uint32_t position) {
    flush();
    position_ = position;
  }

  uint32_t* words_;
  uint32_t position_;
  uint32_t end_;
  uint32_t limit_;
  uint32_t pending_ = 0;
};

struct BitCounter {
  uint32_t bits = 0;

  __device__ void put(uint64_t /*bits*/, uint32_t count) { bits += count; }
  __device__ void put_wide(uint64_t /*bits*/, uint32_t count) { bits += count; }
};

}  // namespace h5warp::kernels
