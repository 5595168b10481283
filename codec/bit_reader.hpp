// Reading bits at any position of a stream, least significant bit first.
#pragma once

#include "codec/portable.hpp"

namespace h5warp {

// A damaged stream can ask for any position, so the reader clamps it to the stream's end. The 16 bytes
// after that end must be readable; the tail of a chunk's body is there for this.
struct WordReader {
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

  // The word that holds a bit.
  [[nodiscard]] H5WARP_INLINE const std::byte* locate(uint32_t bit) const {
    const uint32_t word = lesser(bit / 32, words);
#ifdef __CUDA_ARCH__
    // The compiler would take `data` apart again, and add up the parts at every call.
    const std::byte* at = nullptr;
    asm("mad.wide.u32 %0, %1, 4, %2;" : "=l"(at) : "r"(word), "l"(data));
    return at;
#else
    return data + size_t{4} * word;
#endif
  }

  static H5WARP_INLINE uint32_t splice(uint32_t low, uint32_t high, uint32_t bit) {
#ifdef __CUDA_ARCH__
    return __funnelshift_r(low, high, bit);
#else
    return (uint64_t{high} << 32 | low) >> bit % 32;
#endif
  }
};

// For reading in short steps. It holds the words around its position, and fetches the next one early.
class SteppingReader {
 public:
  H5WARP_INLINE SteppingReader(WordReader in, uint32_t bit) : in_(in), bit_(bit) {
    H5WARP_UNROLL
    for (uint32_t i = 0; i < 3; ++i) held_[i] = load_word(in.locate(bit), i);
  }

  // `bit` is at most 32 past the last one asked for.
  H5WARP_INLINE uint32_t peek32(uint32_t bit) {
    if ((bit ^ bit_) & 32) {
      held_[0] = held_[1];
      held_[1] = held_[2];
      held_[2] = load_word(in_.locate(bit), 2);
    }
    bit_ = bit;
    return WordReader::splice(held_[0], held_[1], bit);
  }

 private:
  WordReader in_;
  uint32_t bit_;
  uint32_t held_[3];
};

template <class Word, class Reader>
H5WARP_INLINE Word peek(Reader& reader, uint32_t bit) {
  if constexpr (sizeof(Word) == 4) {
    return reader.peek32(bit);
  } else {
    return reader.peek64(bit);
  }
}

}  // namespace h5warp
