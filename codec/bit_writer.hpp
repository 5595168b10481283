// Writing a stream of bits, least significant bit first.
#pragma once

#include "codec/portable.hpp"

namespace h5warp {

// Every call stores 8 bytes, so the buffer needs that many past the stream's end. In return there is no
// branch, and nothing to flush.
class BitWriter {
 public:
  static constexpr uint32_t kMaxPut = 56;
  static constexpr size_t kSlackBytes = 8;

  H5WARP_INLINE explicit BitWriter(std::byte* data) : data_(data) {}

  // `bits` has no ones beyond `count`, which is at most kMaxPut.
  H5WARP_INLINE void put(uint64_t bits, uint32_t count) {
    const uint32_t used = position_ % 8;
    pending_ |= bits << used;
    __builtin_memcpy(data_ + position_ / 8, &pending_, 8);
    pending_ >>= (used + count) & ~7U;
    position_ += count;
  }

  // The same for up to 64 bits.
  H5WARP_INLINE void put_wide(uint64_t bits, uint32_t count) {
    const uint32_t first = lesser(count, 32);
    put(static_cast<uint32_t>(bits), first);
    put(bits >> 32, count - first);
  }

  H5WARP_INLINE void pad_to(uint32_t position) {
    while (position_ < position) put(0, lesser(position - position_, kMaxPut));
  }

  H5WARP_INLINE void cut_to(uint32_t position) {
    if (position >= position_) return;
    position_ = position;
    pending_ = low_bits(static_cast<uint64_t>(data_[position / 8]), position % 8);
    put(0, 0);
  }

  [[nodiscard]] H5WARP_INLINE uint32_t position() const { return position_; }

 private:
  std::byte* data_;
  uint32_t position_ = 0;
  uint64_t pending_ = 0;  // The bits of the last, incomplete byte.
};

}  // namespace h5warp
