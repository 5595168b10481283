// Parsing one zfp block into its scale and bit planes, as a GPU thread does. A plane has the bits of the
// *significant* coefficients as they are, and then searches the others for ones (tokens.hpp):
//
//   coefficient   0 1 2 3 4 5 6 7
//   plane 31      1|. . . . . . .      left of the bar is significant in the next plane
//   plane 30      0 0 0 1|. . . .
//   plane 29      1 1 0 1 0 1|. .
//
// Once all are significant, planes are only copied. `Bounded` says that the budget may end anywhere.
#pragma once

#include "codec/bit_reader.hpp"
#include "codec/zfp/block_header.hpp"
#include "codec/zfp/line_table.hpp"
#include "codec/zfp/planes.hpp"
#include "codec/zfp/tokens.hpp"

namespace h5warp::zfp {

template <class Reader, class Planes, bool Bounded>
class PlaneReader {
 public:
  H5WARP_INLINE PlaneReader(Reader in, uint32_t position, uint32_t limit, Planes planes, uint32_t count)
      : in_(in), planes_(planes), position_(position), limit_(limit), lowest_plane_(Planes::kWidth - count) {}

  // Returns where the planes end.
  H5WARP_INLINE uint32_t read() {
    while (has_planes() & (significant_ < kCells)) search_plane();
    H5WARP_GPU_UNROLL((kCells == 64 && !Bounded ? 4 : 1))
    while (has_planes()) copy_plane();
    return Bounded ? lesser(position_, limit_) : position_;
  }

 private:
  static constexpr uint32_t kCells = Planes::kCells;

  [[nodiscard]] H5WARP_INLINE bool has_planes() const {
    return (plane_ > lowest_plane_) & (!Bounded | (position_ < limit_));
  }

  [[nodiscard]] H5WARP_INLINE uint32_t budget() const { return limit_ - lesser(position_, limit_); }

  // The next bits, and zeros beyond the budget.
  template <class Word = uint32_t>
  [[nodiscard]] H5WARP_INLINE Word window() {
    const auto bits = peek<Word>(in_, position_);
    return Bounded ? low_bits_or_all(bits, budget()) : bits;
  }

  // Reads at least one plane, in which some coefficient has had no one yet.
  H5WARP_INLINE void search_plane() {
    if constexpr (kCells == 4) {
      look_up_planes();
    } else if constexpr (kCells == 16) {  // The whole plane takes at most 31 bits.
      const uint32_t bits = window();
      const uint32_t known = significant_;
      position_ += known;
      planes_.set(--plane_, 0, low_bits(bits, known) | start_search(bits >> known).ones << known);
    } else if constexpr (kCells == 64) {
      uint64_t bits = low_bits(window<uint64_t>(), significant_);
      position_ += significant_;
      search([&](uint32_t first, uint64_t ones) H5WARP_LAMBDA { bits |= ones << first; });
      planes_.set(--plane_, 0, bits);
    } else {
      copy_significant();
      search([&](uint32_t first, uint32_t ones) H5WARP_LAMBDA { planes_.add(plane_, first, ones); });
    }
  }

  H5WARP_INLINE void look_up_planes() {
    uint32_t bits = in_.peek32(position_);
    uint32_t entry = significant_ << LineTable::kStateShift;
    H5WARP_UNROLL
    for (uint32_t i = 0; i < 32 / LineTable::kLongestPlane; ++i) {
      if (i != 0 && plane_ == lowest_plane_) break;
      const uint32_t length =
          Bounded ? lesser(limit_ - position_, LineTable::kLongestPlane) : LineTable::kLongestPlane;
      entry = kLineTable.entries[(entry & LineTable::kStateMask) | 1U << length | low_bits(bits, length)];
      planes_.set(--plane_, 0, entry >> LineTable::kPlaneShift & LineTable::kFieldMask);
      bits >>= entry & LineTable::kFieldMask;
      position_ += entry & LineTable::kFieldMask;
    }
    significant_ = entry >> LineTable::kStateShift;
  }

  // Reads at least one plane of a block whose coefficients are all significant.
  H5WARP_INLINE void copy_plane() {
    if constexpr (kCells < 32) {
      const uint32_t bits = window();
      const uint32_t count = lesser(plane_ - lowest_plane_, 32 / kCells);
      H5WARP_UNROLL
      for (uint32_t i = 0; i < 32 / kCells; ++i) {
        if (i == 0 || i < count) planes_.set(plane_ - 1 - i, 0, low_bits(bits >> i * kCells, kCells));
      }
      plane_ -= count;
      position_ += count * kCells;
    } else {
      significant_ = kCells;  // Tells the compiler.
      copy_significant();
    }
  }

  H5WARP_INLINE void copy_significant() {
    --plane_;
    for (uint32_t first = 0; first < significant_; first += 64) {
      const uint32_t piece = lesser(significant_ - first, 64);
      planes_.set(plane_, first, low_bits_or_all(window<uint64_t>(), piece));
      position_ += piece;
    }
  }

  H5WARP_INLINE Tokens<uint32_t> take_tokens(uint32_t bits, uint32_t open) {
    const auto tokens = read_tokens<31, Bounded>(bits, open, kCells - 1 - significant_, budget());
    position_ += tokens.bits;
    significant_ += tokens.coefficients;
    return tokens;
  }

  // `bits` starts with the group bit.
  H5WARP_INLINE Tokens<uint32_t> start_search(uint32_t bits) {
    ++position_;
    return take_tokens(bits >> 1, bits & 1);
  }

  // Calls add(first coefficient, ones) for each window of tokens.
  template <class Add>
  H5WARP_INLINE void search(Add add) {
    uint32_t first = significant_;
    auto tokens = start_search(window());
    add(first, tokens.ones);
    while (tokens.open != 0) [[unlikely]] {
      first = significant_;
      tokens = take_tokens(window(), 1);
      add(first, tokens.ones);
    }
  }

  Reader in_;
  const Planes planes_;
  uint32_t position_;
  const uint32_t limit_;
  // The coefficients up to the last one so far. Their bits are stored as they are.
  uint32_t significant_ = 0;
  uint32_t plane_ = Planes::kWidth;  // The plane read last; they go from the most significant down.
  const uint32_t lowest_plane_;
};

// In 1-D and 2-D no step is longer than a word.
template <int Rank>
H5WARP_INLINE auto reader_for(WordReader in, uint32_t start) {
  if constexpr (Rank < 3) {
    return SteppingReader(in, start);
  } else {
    return in;
  }
}

template <class UInt>
struct ParsedBlock {
  UInt scale;
  uint32_t end;
};

template <class UInt, int Rank, bool Bounded, class Planes>
H5WARP_INLINE ParsedBlock<UInt> read_block(WordReader in, uint32_t start, Planes planes,
                                           const Coding& coding) {
  auto bits = reader_for<Rank>(in, start);
  const auto header = parse_header<OneLane<UInt>, Rank>(bits.peek32(start), coding);
  PlaneReader<decltype(bits), Planes, Bounded> reader(bits, start + header.length, start + coding.max_bits,
                                                      planes, header.planes);
  return {.scale = header.scale, .end = greater(reader.read(), start + coding.min_bits)};
}

}  // namespace h5warp::zfp
