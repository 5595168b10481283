#pragma once

#include "codec/zfp/layout.hpp"

namespace h5warp::zfp {

// A bit for each cell of a unit.
template <int Rank>
struct CellMask {
  static constexpr uint32_t kWords = kUnitCells<Rank> / 64;

  uint64_t words[kWords];

  // Every index is a constant, so a GPU keeps the words in registers.
  template <class Make>
  static H5WARP_INLINE CellMask of(Make make_word) {
    CellMask mask;
    each<kWords>([&](auto word) H5WARP_LAMBDA { mask.words[word] = make_word(word); });
    return mask;
  }

  // The cells of the blocks that have a bit.
  static H5WARP_INLINE CellMask of_blocks(uint32_t blocks) {
    uint64_t cells = 0;
    for (; blocks != 0; blocks &= blocks - 1)
      cells |= low_bits_or_all(~uint64_t{0}, kBlockCells<Rank>) << lowest_one(blocks) * kBlockCells<Rank>;
    return of([&](auto) H5WARP_LAMBDA { return cells; });
  }

  template <class Test>
  static H5WARP_INLINE CellMask where(Test test) {
    return of([&](auto word) H5WARP_LAMBDA {
      uint64_t bits = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 8
      for (uint32_t i = 64; i-- > 0;) bits = 2 * bits + test(64 * word + i);
#else
      uint8_t flags[64];  // Which compilers vectorise.
      for (uint32_t i = 0; i < 64; ++i) flags[i] = test(64 * word + i);
      for (uint32_t i = 0; i < 64; i += 8) {
        uint64_t eight = 0;
        __builtin_memcpy(&eight, flags + i, 8);
        bits |= (eight * 0x0102040810204080 >> 56) << i;  // Gathers each byte's low bit.
      }
#endif
      return bits;
    });
  }

  H5WARP_INLINE CellMask operator|(const CellMask& other) const {
    return of([&](auto word) H5WARP_LAMBDA { return words[word] | other.words[word]; });
  }
  H5WARP_INLINE CellMask operator&(const CellMask& other) const {
    return of([&](auto word) H5WARP_LAMBDA { return words[word] & other.words[word]; });
  }
  H5WARP_INLINE CellMask operator~() const {
    return of([&](auto word) H5WARP_LAMBDA { return ~words[word]; });
  }

  [[nodiscard]] H5WARP_INLINE uint32_t count() const {
    uint32_t count = 0;
    each<kWords>([&](auto word) H5WARP_LAMBDA { count += count_ones(words[word]); });
    return count;
  }

  [[nodiscard]] H5WARP_INLINE bool has(uint32_t cell) const {
    uint64_t bits = 0;
    each<kWords>([&](auto word)
                     H5WARP_LAMBDA { bits |= kWords == 1 || cell / 64 == word ? words[word] : 0; });
    return (bits >> cell % 64 & 1) != 0;
  }

  // There is one.
  [[nodiscard]] H5WARP_INLINE uint32_t first_cell() const {
    uint32_t first = ~0U;
    each<kWords>([&](auto word) H5WARP_LAMBDA {
      if (words[word] != 0) first = lesser(first, 64 * word + lowest_one(words[word]));
    });
    return first;
  }

  template <class Visit>
  H5WARP_INLINE void each_cell(Visit visit) const {
    each<kWords>([&](auto word) H5WARP_LAMBDA {
      for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) visit(64 * word + lowest_one(bits));
    });
  }

  // A bit for each block whose cells are all set. Such a block is not stored.
  [[nodiscard]] H5WARP_INLINE uint32_t full_blocks() const {
    uint64_t all = ~uint64_t{0};
    H5WARP_UNROLL
    for (uint32_t i = 0; i < kWords; ++i) all &= words[i];
    uint32_t blocks = 0;
    H5WARP_UNROLL
    for (uint32_t block = 0; block < kUnitBlocks<Rank>; ++block) {
      blocks |= uint32_t{low_bits_or_all(~all >> block * kBlockCells<Rank>, kBlockCells<Rank>) == 0} << block;
    }
    return blocks;
  }
};

}  // namespace h5warp::zfp
