// Finding where blocks end without decoding them, for one instruction set. libzfp's streams have no index, so
// one thread must follow them: it reads each plane's tokens (tokens.hpp) only to count their bits.
#include "codec/cpu_codec.hpp"
#include "codec/zfp/block_reader.hpp"

namespace h5warp::zfp::H5WARP_ISA {
namespace {

// The part of a plane that starts with its group bit, if that is short and stops before the block's last
// cell.
struct SearchTable {
  static constexpr uint32_t kBits = 12;
  static constexpr uint8_t kTooLong = 255;

  struct Search {
    uint8_t length;
    uint8_t coefficients;
  } searches[1 << kBits]{};

  constexpr SearchTable() {
    for (uint32_t bits = 0; bits < 1 << kBits; ++bits) {
      uint8_t length = 0;
      uint8_t coefficients = 0;
      while (bits >> length++ & 1) {
        const int passed = std::countr_zero(bits >> length | 1 << kBits) + 1;
        length += passed;
        coefficients += passed;
      }
      searches[bits] = {.length = length, .coefficients = length <= kBits ? coefficients : kTooLong};
    }
  }
};
constexpr SearchTable kSearchTable;

// Only the count of significant coefficients carries over from plane to plane. Each block waits for the one
// before, so all that counts here is latency.
template <uint32_t Cells>
class PlaneSkipper {
 public:
  H5WARP_INLINE PlaneSkipper(WordReader in, uint32_t position) : in_(in), position_(position) {}

  // Returns where the planes end, or some position past `limit` if they go that far.
  H5WARP_INLINE uint32_t skip(uint32_t planes, uint32_t limit) {
    if constexpr (Cells == 4) {
      while (planes > 0 && significant_ < Cells) planes -= look_up_planes(planes);
    } else {
      planes -= skip_top_planes(planes);
      for (; planes > 0 && significant_ < Cells && position_ < limit; --planes)
        Cells == 16 ? look_up_plane() : skip_plane();
    }
    return position_ + planes * Cells;
  }

 private:
  // At least 57 bits.
  [[nodiscard]] H5WARP_INLINE uint64_t window() const {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, in_.data + lesser(position_ / 8, 4 * in_.words), sizeof bits);
    return bits >> position_ % 8;
  }

  // Most blocks start with empty planes, and then some in which only the mean is significant. Returns how
  // many it has passed.
  //
  //   0 0 0   1 1 0   m 0   m 0   m 0      empty planes; the mean's first one; its later bits, each alone
  H5WARP_INLINE uint32_t skip_top_planes(uint32_t planes) {
    constexpr uint32_t kMostEmpty = 16;  // With these two, all lies within the window.
    constexpr uint32_t kMostPairs = 18;
    constexpr uint64_t kFirstOneOfMean = 0b011;
    const uint64_t bits = window();
    const uint32_t empty = lesser(lowest_one(bits | 1 << kMostEmpty), planes);
    const uint64_t rest = bits >> empty;
    const bool mean_alone = low_bits(rest, 3) == kFirstOneOfMean && empty < planes;
    const uint32_t pairs =
        lesser(lowest_one((rest >> 4 & kEvenBits<uint64_t>) | uint64_t{1} << 2 * kMostPairs) / 2,
               planes - empty - 1);
    const uint32_t with_mean = mean_alone ? pairs + 1 : 0;
    significant_ = mean_alone;
    position_ += empty + 2 * with_mean + significant_;
    return empty + with_mean;
  }

  H5WARP_INLINE void look_up_plane() {
    position_ += significant_;
    const auto [length, coefficients] = kSearchTable.searches[low_bits(window(), SearchTable::kBits)];
    if (significant_ + coefficients >= Cells) [[unlikely]]
      return skip_tokens();
    position_ += length;
    significant_ += coefficients;
  }

  // Returns how many of them it has passed.
  H5WARP_INLINE uint32_t look_up_planes(uint32_t planes) {
    constexpr uint32_t kLongest = LineTable::kLongestPlane;
    const uint32_t count = lesser(planes, 56 / kLongest);
    uint64_t bits = window();
    uint32_t entry = significant_ << LineTable::kStateShift;
    for (uint32_t i = 0; i < count; ++i) {
      entry = kLineTable.entries[(entry & LineTable::kStateMask) | 1U << kLongest | low_bits(bits, kLongest)];
      bits >>= entry & LineTable::kFieldMask;
      position_ += entry & LineTable::kFieldMask;
    }
    significant_ = entry >> LineTable::kStateShift;
    return count;
  }

  // The usual plane takes a shorter way than read_tokens. Its group bit counts as following a one.
  H5WARP_INLINE void skip_plane() {
    constexpr uint64_t kEven = kEvenBits<uint64_t>;
    constexpr uint32_t kSpan = 56;
    position_ += significant_;
    const uint64_t followers = window();
    const uint64_t bits = 2 * followers + 1;
    const uint64_t leads = bits & ((bits + (bits & ~(bits << 1) & kEven)) ^ kEven);
    const uint64_t ends = (leads & ~followers) | uint64_t{1} << kSpan;
    const uint32_t length = lowest_one(ends) + 1;
    const uint32_t reached = significant_ + length - count_ones(leads & (ends ^ (ends - 1)));
    if (length > kSpan || reached >= Cells) [[unlikely]]
      return skip_tokens();
    position_ += length;
    significant_ = reached;
  }

  H5WARP_INLINE void skip_tokens() {
    ++position_;
    for (uint32_t open = 1; open != 0;) {
      const auto tokens = read_tokens<31, false>(in_.peek32(position_), 1U, Cells - 1 - significant_, 0U);
      position_ += tokens.bits;
      significant_ += tokens.coefficients;
      open = tokens.open;
    }
  }

  WordReader in_;
  uint32_t position_;
  uint32_t significant_ = 0;
};

template <class UInt, int Rank>
H5WARP_INLINE uint32_t block_length(WordReader in, uint32_t start, const Coding& coding) {
  if (coding.min_bits == coding.max_bits) return coding.max_bits;
  const auto header = parse_header<OneLane<UInt>, Rank>(in.peek32(start), coding);
  const uint32_t end =
      PlaneSkipper<kBlockCells<Rank>>(in, start + header.length).skip(header.planes, start + coding.max_bits);
  return lesser(greater(end - start, coding.min_bits), coding.max_bits);
}

}  // namespace
}  // namespace h5warp::zfp::H5WARP_ISA

uint32_t h5warp::H5WARP_ISA::measure_zfp(const zfp::Plan& plan, WordReader stream, uint32_t bit,
                                         uint32_t blocks, UnitLength* lengths) {
  zfp::with_layout(plan.element_size, plan.grid.rank, [&]<class UInt, int Rank>() {
    const zfp::Coding coding = plan.coding;
    uint32_t position = bit;
    for (uint32_t left = blocks; left > 0; ++lengths) {
      const uint32_t start = position;
      for (uint32_t block = 0; block < zfp::kUnitBlocks<Rank> && left > 0; ++block, --left)
        position += zfp::H5WARP_ISA::block_length<UInt, Rank>(stream, position, coding);
      *lengths = {.bits = position - start, .flagged = false};
    }
    bit = position;
  });
  return bit;
}
