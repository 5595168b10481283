// Writing one zfp block from its header and bit planes, to a BitWriter or its like.
#pragma once

#include "codec/zfp/block_header.hpp"
#include "codec/zfp/line_table.hpp"
#include "codec/zfp/planes.hpp"
#include "codec/zfp/tokens.hpp"

namespace h5warp::zfp {

// Writes the group bit and the tokens of `count` coefficients. The last is a one, which is implied if it
// `ends_block`. peek(i) gives the coefficients' bits from the i-th on.
template <class Writer, class Peek>
H5WARP_INLINE void write_tokens(Writer& out, uint32_t count, bool ends_block, Peek peek) {
  constexpr uint32_t kAtOnce = (Writer::kMaxPut - 1) / 2;
  uint32_t done = 0;
  // The bit before a stretch of tokens goes out with them, so that the last bit is always ours to clear.
  uint64_t carry = 1;
  for (; count - done > kAtOnce; done += kAtOnce) [[unlikely]] {
    const uint64_t coefficients = low_bits(peek(done), kAtOnce);
    const uint64_t tokens = make_tokens(coefficients) << 1 | carry;
    const uint32_t length = kAtOnce + count_ones(coefficients);
    out.put(low_bits(tokens, length), length);
    carry = tokens >> length;
  }
  const uint64_t coefficients = peek(done);
  const uint32_t before_last_bit = count - done + count_ones(coefficients);
  const uint32_t length = before_last_bit + 1 - 2 * uint32_t{ends_block};
  out.put(low_bits(make_tokens(coefficients) << 1 | carry, lesser(before_last_bit, length)), length);
}

// Writes the bits of the first `count` coefficients as they are.
template <class Writer, class Planes>
H5WARP_INLINE void write_significant(Writer& out, const Planes& planes, uint32_t plane, uint32_t count) {
  if constexpr (Planes::kCells < 64) {
    out.put(low_bits(planes.get(plane, 0), count), count);
  } else if constexpr (Planes::kCells == 64) {
    out.put_wide(low_bits_or_all(planes.get(plane, 0), count), count);
  } else {
    for (uint32_t first = 0; first < count; first += 64) {
      out.put_wide(low_bits_or_all(planes.get(plane, first), count - first), lesser(count - first, 64));
    }
  }
}

// Returns the number of significant coefficients after this plane. Before it, some are not.
template <class Writer, class Planes>
H5WARP_INLINE uint32_t write_plane(Writer& out, const Planes& planes, uint32_t plane, uint32_t significant) {
  constexpr uint32_t kCells = Planes::kCells;
  const uint64_t first_piece = planes.get(plane, 0);
  uint32_t end = greater(significant, bit_length(first_piece));
  H5WARP_UNROLL
  for (uint32_t first = 64; first < kCells; first += 64) {
    const uint32_t width = bit_length(planes.get(plane, first));
    end = greater(end, width != 0 ? first + width : 0);
  }
  write_significant(out, planes, plane, significant);
  write_tokens(out, end - significant, end == kCells, [&](uint32_t skipped) H5WARP_LAMBDA {
    const uint32_t first = significant + skipped;
    if constexpr (kCells <= 64) {
      return first_piece >> first;
    } else {
      const uint32_t piece = first / 64 * 64;
      const uint64_t next = piece + 64 < kCells ? planes.get(plane, piece + 64) : 0;
      return planes.get(plane, piece) >> first % 64 | next << 1 << (63 - first % 64);
    }
  });
  return end;
}

// Both stop at `lowest_plane`, or soon after the stream passes `limit`.
template <class Writer, class Planes>
H5WARP_INLINE void write_planes(Writer& out, const Planes& planes, uint32_t lowest_plane, uint32_t limit) {
  uint32_t plane = Planes::kWidth;
  const auto has_planes = [&]() H5WARP_LAMBDA { return plane > lowest_plane && out.position() < limit; };
  for (uint32_t significant = 0; significant < Planes::kCells && has_planes();) {
    significant = write_plane(out, planes, --plane, significant);
  }
  while (has_planes()) write_significant(out, planes, --plane, Planes::kCells);
}

template <class Writer, class Planes>
H5WARP_INLINE void write_line(Writer& out, const Planes& planes, uint32_t lowest_plane, uint32_t limit) {
  uint32_t ones_so_far = 0;
  for (uint32_t plane = Planes::kWidth; plane > lowest_plane && out.position() < limit;) {
    uint64_t bits = 0;
    uint32_t length = 0;
    H5WARP_UNROLL
    for (uint32_t i = 0; i < Writer::kMaxPut / LineTable::kLongestPlane; ++i) {
      const uint32_t ones = planes.get(--plane, 0);
      const LineTable::Code code = kLineTable.codes[bit_length(ones_so_far)][ones];
      bits |= uint64_t{code.bits} << length;
      length += code.length;
      ones_so_far |= ones;
      if (plane == lowest_plane) break;
    }
    out.put(bits, length);
  }
}

template <class Writer, class Planes>
H5WARP_INLINE void write_block(Writer& out, const BlockHeader& header, const Planes& planes,
                               const Coding& coding) {
  const uint32_t start = out.position();
  const uint32_t limit = start + coding.max_bits;
  out.put(header.bits, header.length);
  if constexpr (Planes::kCells == 4) {
    write_line(out, planes, Planes::kWidth - header.planes, limit);
  } else {
    write_planes(out, planes, Planes::kWidth - header.planes, limit);
  }
  out.cut_to(limit);
  out.pad_to(start + coding.min_bits);
}

}  // namespace h5warp::zfp
