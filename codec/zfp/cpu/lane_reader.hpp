// Parsing a zfp block in each lane of a vector, into the rows of BlockPlanes: block_reader.hpp without
// branches. Each lane has its own position, budget and count of significant coefficients. The lanes go down
// the planes together, and those that are done take no bits. Conditions are 1 or 0, so `& -condition` keeps
// or clears a lane.
#pragma once

#include "codec/simd/target.hpp"
#include "codec/zfp/block_reader.hpp"

namespace h5warp::zfp::H5WARP_ISA {

template <class UInt>
struct ParsedLanes {
  typename target::Lanes<UInt>::Bits scales;
  typename target::Lanes<UInt>::Bits ends;
};

#ifdef H5WARP_NATIVE_VECTORS

// The next 121 bits of each lane's stream: 16 bytes, less up to 7 bits before its position.
template <class UInt>
class Lookahead {
 public:
  using Vector = typename target::Lanes<UInt>::Bits;

  H5WARP_INLINE Lookahead(WordReader in, Vector position) {
    load_lanes(in.data, lesser(position / 8, Vector{} + 4 * in.words), words_);
    H5WARP_UNROLL
    for (uint32_t i = 0; i < kWords; ++i)
      words_[i] = splice(words_[i], words_[lesser(i + 1, kWords - 1)], position % 8);
  }

  [[nodiscard]] H5WARP_INLINE Vector word(uint32_t number) const { return words_[number]; }

  // Offsets are below 64.
  [[nodiscard]] H5WARP_INLINE Vector from(Vector offset) const {
    if constexpr (kWords == 2) {
      return splice(words_[0], words_[1], offset);
    } else {
      const auto later = (offset & 32) != 0;
      return splice(later ? words_[1] : words_[0], later ? words_[2] : words_[1], offset);
    }
  }

 private:
  static constexpr uint32_t kWords = 16 / sizeof(UInt);

  Vector words_[kWords];
};

template <class UInt, int Rank, bool Bounded>
class LaneReader {
 public:
  using Vector = typename target::Lanes<UInt>::Bits;

  H5WARP_INLINE LaneReader(WordReader in, Vector position, Vector limit, Vector* rows, uint32_t block,
                           Vector count)
      : position_(position),
        limit_(limit),
        lowest_plane_(kWidth - count),
        in_(in),
        rows_(rows + Planes::first_row(block)),
        shift_(Planes::first_bit(block)) {}

  // Returns where the planes end.
  H5WARP_INLINE Vector read() {
    while (any_ones(has_planes())) {
      if constexpr (kCells < 64) {
        read_short_planes();
      } else {
        read_long_plane();
      }
    }
    return Bounded ? lesser(position_, limit_) : position_;
  }

 private:
  using Planes = BlockPlanes<UInt, Rank, target::Lanes<UInt>::kCount>;
  static constexpr uint32_t kWidth = Planes::kWidth;
  static constexpr uint32_t kCells = Planes::kCells;
  static constexpr uint32_t kSpan = kWidth == 32 ? 31 : 56;  // Bits of tokens that are read at once.

  // 1 or 0 in each lane.
  [[nodiscard]] H5WARP_INLINE Vector has_planes() const {
    const Vector above = (lowest_plane_ - plane_) >> (kWidth - 1);  // The sign of the difference.
    if constexpr (!Bounded) return above;
    return position_ < limit_ ? above : Vector{};
  }

  [[nodiscard]] H5WARP_INLINE Vector budget() const { return limit_ - lesser(position_, limit_); }

  [[nodiscard]] H5WARP_INLINE Vector within_budget(Vector bits) const {
    return Bounded ? low_bits(bits, budget()) : bits;
  }

  struct PlaneStart {
    Vector known;      // How many bits are stored as they are.
    Vector searching;  // 1 where a group bit follows them.
  };

  [[nodiscard]] H5WARP_INLINE PlaneStart next_plane() const {
    const Vector reading = has_planes();
    return {.known = significant_ & -reading, .searching = reading & ~(significant_ / kCells)};
  }

  // As many as are sure to lie within one lookahead. A plane takes at most 2 * kCells - 1 bits.
  H5WARP_INLINE void read_short_planes() {
    const Vector start = position_;
    const Lookahead<UInt> lookahead(in_, start);
    for (uint32_t i = 0; i <= 63 / (2 * kCells - 1) && any_ones(has_planes()); ++i) {
      const auto [known, searching] = next_plane();
      const Vector window = within_budget(lookahead.from(position_ - start));
      Vector bits = low_bits(window, known);
      position_ += known;
      if (any_ones(searching)) bits |= start_search(window >> known, searching).ones << known;
      rows_[--plane_] |= bits << shift_;
    }
  }

  H5WARP_INLINE void read_long_plane() {
    const auto [known, searching] = next_plane();
    const Vector stored = Bounded ? lesser(known, budget()) : known;
    Vector words[kCells / kWidth];
    Lookahead<UInt> lookahead(in_, position_);
    H5WARP_UNROLL
    for (uint32_t first = 0; first < kCells; first += kWidth) {
      if (first % 64 == 0 && first != 0) lookahead = Lookahead<UInt>(in_, position_ + first);
      words[first / kWidth] =
          low_bits(lookahead.word(first % 64 / kWidth), greater(stored, Vector{} + first) - first);
    }
    position_ += known;

    if (any_ones(searching)) {
      Vector before = significant_;
      auto tokens = start_search(kCells == 64 ? within_budget(lookahead.from(known)) : window(), searching);
      for (;;) {
        H5WARP_UNROLL
        for (uint32_t first = 0; first < kCells; first += kWidth) {
          // A count that would be negative wraps to one that leaves nothing.
          words[first / kWidth] |=
              shift_left(tokens.ones, before - first) | shift_right(tokens.ones, first - before);
        }
        if (!any_ones(tokens.open)) break;
        before = significant_;
        tokens = take_tokens(window(), tokens.open);
      }
    }
    --plane_;
    H5WARP_UNROLL
    for (uint32_t first = 0; first < kCells; first += kWidth) rows_[first + plane_] = words[first / kWidth];
  }

  [[nodiscard]] H5WARP_INLINE Vector window() const {
    return within_budget(Lookahead<UInt>(in_, position_).word(0));
  }

  H5WARP_INLINE Tokens<Vector> take_tokens(Vector bits, Vector open) {
    const auto tokens = read_tokens<kSpan, Bounded>(bits, open, kCells - 1 - significant_, budget());
    position_ += tokens.bits;
    significant_ += tokens.coefficients;
    return tokens;
  }

  // `bits` starts with the group bit.
  H5WARP_INLINE Tokens<Vector> start_search(Vector bits, Vector searching) {
    position_ += searching;
    return take_tokens(bits >> 1, bits & searching);
  }

  Vector position_;
  const Vector limit_;
  Vector significant_{};
  const Vector lowest_plane_;
  const WordReader in_;
  Vector* const rows_;
  const uint32_t shift_;
  uint32_t plane_ = kWidth;
};

// Lanes that are not `present` keep their position.
template <class UInt, int Rank, bool Bounded, class Vector>
H5WARP_INLINE ParsedLanes<UInt> read_lanes(WordReader in, Vector starts, Vector present, Vector* rows,
                                           uint32_t block, const Coding& coding) {
  const auto header = parse_header<target::Lanes<UInt>, Rank>(Lookahead<UInt>(in, starts).word(0), coding);
  LaneReader<UInt, Rank, Bounded> reader(in, starts + header.length, starts + coding.max_bits, rows, block,
                                         header.planes & -present);
  const Vector ends = greater(reader.read(), starts + coding.min_bits);
  return {.scales = header.scale & -present, .ends = present != 0 ? ends : starts};
}

#else

// One lane after another with the GPU's parser, which machines without a GPU thereby test.
template <class UInt, int Rank, bool Bounded, class Vector>
H5WARP_INLINE ParsedLanes<UInt> read_lanes(WordReader in, Vector starts, Vector present, Vector* rows,
                                           uint32_t block, const Coding& coding) {
  constexpr uint32_t kLanes = target::Lanes<UInt>::kCount;
  ParsedLanes<UInt> lanes{.scales = {}, .ends = starts};
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    if (present[lane] == 0) continue;
    const BlockPlanes<UInt, Rank, kLanes> planes(reinterpret_cast<UInt*>(rows) + lane, block);
    const auto parsed = read_block<UInt, Rank, Bounded>(in, starts[lane], planes, coding);
    lanes.scales[lane] = parsed.scale;
    lanes.ends[lane] = parsed.end;
  }
  return lanes;
}

#endif

}  // namespace h5warp::zfp::H5WARP_ISA
