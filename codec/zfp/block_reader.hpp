// Parsing one zfp block into its scale and bit planes.
#pragma once

#include "codec/chunk/bit_reader.hpp"
#include "codec/zfp/plan.hpp"
#include "codec/zfp/planes.hpp"
#include "codec/zfp/tokens.hpp"

namespace h5warp::zfp {

// Call read_header, then read_plane while is_searching, then finish. The caller owns the loop because a
// GPU thread parses one block, and a CPU interleaves several to hide each step's latency.
template <class UInt, int Rank, bool Bounded>
class BlockReader {
 public:
  // Returns the block's scale, which integer types ignore.
  template <class Reader>
  H5WARP_INLINE UInt read_header(const Reader& in, uint32_t start, const Coding& coding) {
    using Format = Ieee<UInt>;
    const uint32_t bits = in.peek32(start);
    uint32_t used = 0;
    uint32_t planes = coding.max_planes;
    UInt scale = kReinterpreted<UInt>;
    if (coding.floating) {
      used = coding.reversible ? 2 : 1;
      if (!coding.reversible || !(bits & 2)) {
        const int exponent = static_cast<int>(low_bits(bits >> used, Format::kExponentBits)) - Format::kBias;
        used += Format::kExponentBits;
        scale = Format::power_of_two(exponent - kIntegerBits<UInt>);
        planes = coding.planes_for<Rank>(exponent);
      }
    }
    if (coding.reversible) {
      planes = low_bits(bits >> used, kPlaneCountBits<UInt>) + 1;
      used += kPlaneCountBits<UInt>;
    }
    if (coding.floating && !(bits & 1)) {  // All zeros.
      used = 1;
      planes = 0;
      scale = 0;
    }
    start_ = start;
    position_ = start + used;
    limit_ = start + coding.max_bits;
    significant_ = 0;
    plane_ = kBitsOf<UInt>;
    lowest_plane_ = kBitsOf<UInt> - planes;
    return scale;
  }

  // Whether another plane follows in which some coefficient has had no one yet.
  [[nodiscard]] H5WARP_INLINE bool is_searching() const { return has_planes() & (significant_ < kCells); }

  template <class Reader, class Planes>
  H5WARP_INLINE void read_plane(const Reader& in, const Planes& planes) {
    --plane_;
    if constexpr (kCells <= 16) {  // The whole plane takes at most 31 bits.
      const uint32_t window = within_budget(in.peek32(position_));
      const uint32_t known = significant_;
      position_ += known;
      const uint32_t found = start_search<31>(window >> known).ones;
      planes.set(plane_, 0, low_bits(window, known) | found << known);
    } else if constexpr (kCells == 64) {
      uint64_t bits = low_bits(within_budget(in.peek64(position_)), significant_);
      position_ += significant_;
      search(in, [&](uint32_t first, uint64_t ones) H5WARP_LAMBDA { bits |= ones << first; });
      planes.set(plane_, 0, bits);
    } else {
      read_significant(in, planes, significant_);
      search(in, [&](uint32_t first, uint64_t ones) H5WARP_LAMBDA { planes.add(plane_, first, ones); });
    }
  }

  // Reads the planes that are left, which are stored as they are. Returns where the block ends.
  template <class Reader, class Planes>
  H5WARP_INLINE uint32_t finish(const Reader& in, const Planes& planes, const Coding& coding) {
    H5WARP_GPU_UNROLL(2)
    while (has_planes()) {
      --plane_;
      read_significant(in, planes, kCells);
    }
    return greater(Bounded ? lesser(position_, limit_) : position_, start_ + coding.min_bits);
  }

 private:
  static constexpr uint32_t kCells = kBlockCells<Rank>;

  [[nodiscard]] H5WARP_INLINE bool has_planes() const {
    return (plane_ > lowest_plane_) & (!Bounded | (position_ < limit_));
  }

  [[nodiscard]] H5WARP_INLINE uint32_t budget() const { return limit_ - lesser(position_, limit_); }

  template <class Word>
  [[nodiscard]] H5WARP_INLINE Word within_budget(Word bits) const {
    return Bounded ? low_bits_or_all(bits, budget()) : bits;
  }

  template <class Reader, class Planes>
  H5WARP_INLINE void read_significant(const Reader& in, const Planes& planes, uint32_t count) {
    for (uint32_t first = 0; first < count; first += Planes::kPieceCells) {
      const uint32_t piece = lesser(count - first, Planes::kPieceCells);
      planes.set(plane_, first,
                 low_bits_or_all(within_budget(peek<typename Planes::Piece>(in, position_)), piece));
      position_ += piece;
    }
  }

  template <uint32_t Span, class Word>
  H5WARP_INLINE Tokens<Word> take_tokens(Word window, bool open) {
    const Tokens<Word> tokens = read_tokens<Span, Bounded>(window, open, kCells - 1 - significant_, budget());
    position_ += tokens.bits;
    significant_ += tokens.coefficients;
    return tokens;
  }

  // The window starts with the group bit.
  template <uint32_t Span, class Word>
  H5WARP_INLINE Tokens<Word> start_search(Word window) {
    ++position_;
    return take_tokens<Span>(window >> 1, (window & 1) != 0);
  }

  // Calls add(first coefficient, ones) for each window of tokens.
  template <class Reader, class Add>
  H5WARP_INLINE void search(const Reader& in, Add add) {
    constexpr uint32_t kSpan = Reader::kWindowBits - 1;
    uint32_t first = significant_;
    auto tokens = start_search<kSpan>(within_budget(in.window(position_)));
    add(first, tokens.ones);
    while (!tokens.finished) [[unlikely]] {
      first = significant_;
      tokens = take_tokens<kSpan>(within_budget(in.window(position_)), true);
      add(first, tokens.ones);
    }
  }

  uint32_t start_;
  uint32_t position_;
  uint32_t limit_;
  uint32_t significant_;  // The coefficients up to the last one so far. Their bits are stored as they are.
  uint32_t plane_;        // The plane read last; they go from the most significant down.
  uint32_t lowest_plane_;
};

template <class UInt>
struct ParsedBlock {
  UInt scale;
  uint32_t end;
};

template <class UInt, int Rank, bool Bounded, class Reader, class Planes>
H5WARP_INLINE ParsedBlock<UInt> read_block(const Reader& in, uint32_t start, const Planes& planes,
                                           const Coding& coding) {
  BlockReader<UInt, Rank, Bounded> reader;
  const UInt scale = reader.read_header(in, start, coding);
  while (reader.is_searching()) reader.read_plane(in, planes);
  return {.scale = scale, .end = reader.finish(in, planes, coding)};
}

}  // namespace h5warp::zfp
