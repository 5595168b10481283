// Reading bits at any position of a stream, least significant bit first.
//
// A damaged stream can ask for any position, so each reader clamps it to the stream's end. The 16 bytes
// after that end must be readable; the tail of a chunk's body is there for this.
#pragma once

#include "codec/portable.hpp"

namespace h5warp {

// Reads aligned words, as the GPU must.
struct WordReader {
  using Window = uint32_t;
  static constexpr uint32_t kWindowBits = 32;

  const std::byte* data;
  uint32_t words;

  [[nodiscard]] H5WARP_INLINE uint32_t peek32(uint32_t bit) const {
    const std::byte* at = locate(bit);
    return splice(load_word(at, 0), load_word(at, 1), bit);
  }

  [[nodiscard]] H5WARP_INLINE uint64_t peek64(uint32_t bit) const {
    const std::byte* at = locate(bit);
    const uint32_t middle = load_word(at, 1);
    return splice(load_word(at, 0), middle, bit) | uint64_t{splice(middle, load_word(at, 2), bit)} << 32;
  }

  // As many bits as are cheap to get.
  [[nodiscard]] H5WARP_INLINE Window window(uint32_t bit) const { return peek32(bit); }

 private:
  [[nodiscard]] H5WARP_INLINE const std::byte* locate(uint32_t bit) const {
    return data + size_t{4} * lesser(bit / 32, words);
  }

  static H5WARP_INLINE uint32_t splice(uint32_t low, uint32_t high, uint32_t bit) {
#ifdef __CUDA_ARCH__
    return __funnelshift_r(low, high, bit);
#else
    return (uint64_t{high} << 32 | low) >> bit % 32;
#endif
  }
};

// Reads 8 bytes at any address, which is faster on a CPU.
struct ByteReader {
  using Window = uint64_t;
  static constexpr uint32_t kWindowBits = 57;

  const std::byte* data;
  uint32_t words;

  [[nodiscard]] H5WARP_INLINE uint32_t peek32(uint32_t bit) const { return window(bit); }

  [[nodiscard]] H5WARP_INLINE uint64_t peek64(uint32_t bit) const {
    const std::byte* at = locate(bit);
    return load(at) >> bit % 8 | load(at + 1) << (8 - bit % 8);
  }

  [[nodiscard]] H5WARP_INLINE Window window(uint32_t bit) const { return load(locate(bit)) >> bit % 8; }

 private:
  [[nodiscard]] H5WARP_INLINE const std::byte* locate(uint32_t bit) const {
    return data + lesser(bit / 8, 4 * words);
  }

  static H5WARP_INLINE uint64_t load(const std::byte* at) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, at, 8);
    return bits;
  }
};

template <class Word, class Reader>
H5WARP_INLINE Word peek(const Reader& reader, uint32_t bit) {
  if constexpr (sizeof(Word) == 4) {
    return reader.peek32(bit);
  } else {
    return reader.peek64(bit);
  }
}

}  // namespace h5warp
