// Moving a tile's values between a region and words in the host's byte order.
#pragma once

#include "codec/lattice/cpu/cells.hpp"
#include "codec/lattice/survey.hpp"

namespace h5warp::lattice::H5WARP_ISA {

// Calls body(Part{}) with the unsigned type of that size.
template <class Word, class Body>
H5WARP_INLINE void with_part(uint32_t size, Body body) {
  if constexpr (sizeof(Word) == 4) {
    if (size == 1) return body(uint8_t{});
    if (size == 2) return body(uint16_t{});
  }
  body(Word{});
}

// Calls copy(in the region, cell, count) for the box's part of each row.
template <class Copy>
H5WARP_INLINE void each_row(const Placement& tile, Copy copy) {
  const uint32_t count = tile.end[0] - tile.begin[0];
  for (uint32_t z = tile.begin[2]; z < tile.end[2]; ++z) {
    for (uint32_t y = tile.begin[1]; y < tile.end[1]; ++y) {
      copy(tile.address(tile.begin[0], y, z), (z * tile.extent[1] + y) * tile.extent[0] + tile.begin[0],
           count);
    }
  }
}

template <class Part>
H5WARP_INLINE void copy_row(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                            size_t count) {
  constexpr auto kPiece = lesser<size_t>(kVectorBytes, 16 * sizeof(Part));
  const size_t bytes = count * sizeof(Part);
  if (to_stride != from_stride || bytes < kPiece) {
    for (; count > 0; --count, to += to_stride, from += from_stride) __builtin_memcpy(to, from, sizeof(Part));
    return;
  }
  const auto copy_piece = [&](size_t at) H5WARP_LAMBDA {
    using Piece [[gnu::vector_size(kPiece), gnu::aligned(1), gnu::may_alias]] =
        uint8_t;  // memcpy would split it.
    *reinterpret_cast<Piece*>(to + at) = *reinterpret_cast<const Piece*>(from + at);
  };
  for (size_t at = 0; at + kPiece < bytes; at += kPiece) copy_piece(at);
  copy_piece(bytes - kPiece);
}

template <class Word>
void swap_byte_order(Word* values, uint32_t cells, uint32_t size) {
  const uint32_t unused = kBitsOf<Word> - 8 * size;
  for (uint32_t i = 0; i < cells; ++i) values[i] = swap_bytes(values[i]) >> unused;
}

// The region holds the whole tile. `scratch` is as large as `values`.
template <class Word>
void load_tile(const Placement tile, const Number number, Word* values, Word* scratch) {
  const uint32_t cells = tile.cells();
  with_part<Word>(number.size, [&]<class Part>(Part) H5WARP_LAMBDA {
    auto* parts = reinterpret_cast<std::byte*>(sizeof(Part) == sizeof(Word) ? values : scratch);
    each_row(tile, [&](const std::byte* row, size_t cell, size_t count) H5WARP_LAMBDA {
      copy_row<Part>(parts + cell * sizeof(Part), sizeof(Part), row, tile.strides[0], count);
      prefetch_after(row, count * sizeof(Part));
    });
    if constexpr (sizeof(Part) < sizeof(Word)) {
      each_vector<Word>(cells, [&](size_t i) H5WARP_LAMBDA {
        store(values + i, widen<Word, Part>(parts + i * sizeof(Part)));
      });
    }
  });
  if (number.big_endian) swap_byte_order(values, cells, number.size);
  if (number.is_signed && number.size < sizeof(Word))
    each_vector<Word>(cells, [&](size_t i) H5WARP_LAMBDA {
      store(values + i, extend_sign<Word>(load(values + i), number));
    });
  repeat_last_cell(values, cells);
}

// Whether the box's rows are whole cache lines, which can be written without being read first.
H5WARP_INLINE bool has_whole_lines(const Placement& tile, uint32_t size) {
  const auto first = reinterpret_cast<uintptr_t>(tile.address(tile.begin[0], 0, 0));
  const bool whole = tile.strides[0] == size && (first | size_t{size} * (tile.end[0] - tile.begin[0]) |
                                                 tile.strides[1] | tile.strides[2]) %
                                                        kCacheLine ==
                                                    0;
  return whole && kCanStream;
}

// The processor cannot foresee rows that lie so far apart.
inline void prefetch_rows(const Placement& tile, uint32_t size) {
  if (tile.strides[0] != size) return;
  each_row(tile, [&](const std::byte* row, size_t, size_t count) H5WARP_LAMBDA {
    for (size_t at = 0; at < count * size; at += kCacheLine) __builtin_prefetch(row + at, 0, 2);
    __builtin_prefetch(row + count * size - 1, 0, 2);
  });
}

// Overwrites `values`. Only whole lines can be `streamed`.
template <class Word>
void store_tile(const Placement tile, const Number number, Word* values, bool streamed) {
  if (number.big_endian) swap_byte_order(values, tile.cells(), number.size);
  auto* parts = reinterpret_cast<std::byte*>(values);
  with_part<Word>(number.size, [&]<class Part>(Part) H5WARP_LAMBDA {
    if constexpr (sizeof(Part) < sizeof(Word)) {
      each_vector<Word>(tile.cells(), [&](size_t i) H5WARP_LAMBDA {
        store_narrowed<Part>(parts + i * sizeof(Part), load(values + i));
      });
    }
    if (streamed) {
      return each_row(tile, [&](std::byte* row, size_t cell, size_t count) H5WARP_LAMBDA {
        stream_lines(row, parts + cell * sizeof(Part), count * sizeof(Part));
      });
    }
    each_row(tile, [&](std::byte* row, size_t cell, size_t count) H5WARP_LAMBDA {
      copy_row<Part>(row, tile.strides[0], parts + cell * sizeof(Part), sizeof(Part), count);
    });
  });
}

}  // namespace h5warp::lattice::H5WARP_ISA
