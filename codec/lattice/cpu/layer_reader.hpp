// From a stream to a layer's cells, less their base. Lorenzo prediction is undone by a prefix sum along each
// axis, from one buffer into the other: within vectors along x, and from vector to vector along y and z.
#pragma once

#include "codec/lattice/cpu/rice_reader.hpp"
#include "codec/lattice/tiling.hpp"

namespace h5warp::lattice::H5WARP_ISA {

// Both write a little past each row, and later over what they wrote there.
template <int Order>
void integrate_rows(const uint32_t* from, uint32_t* to, size_t length, size_t cells) {
  const Words not_first = lane_numbers<uint32_t>() != 0 ? ~Words{} : Words{};
  for (size_t row = 0; row < cells; row += length) {
    RunningSum slopes;
    RunningSum values(from[row]);
    Words wanted = not_first;
    for (size_t i = row; i < row + length; i += kWordLanes, wanted = ~Words{}) {
      const Words residuals = load(from + i) & wanted;
      store(to + i, values(Order == 2 ? slopes(residuals) : residuals));
    }
  }
}

template <int Order>
void integrate_across_rows(const uint32_t* from, uint32_t* to, size_t length, size_t rows, size_t cells) {
  for (size_t first = 0; first < cells; first += length * rows) {
    for (size_t column = divide_up(length, kWordLanes); column-- > 0;) {
      size_t i = first + column * kWordLanes;
      Words slope{};
      Words value = load(from + i);
      store(to + i, value);
      for (i += length; i < first + length * rows; i += length) {
        slope = Order == 2 ? slope + load(from + i) : load(from + i);
        value += slope;
        store(to + i, value);
      }
    }
  }
}

class LayerReader {
 public:
  // Returns the stream's length in words, or 0 if it is malformed. `absent` is null if no cell is.
  uint32_t read(const std::byte* stream, uint32_t words_left, const Placement& tile, uint32_t orders,
                const CellSet* absent) {
    if (words_left == 0) return 0;
    const auto header = bit_cast<StreamHeader>(load_word(stream, 0));
    const uint32_t present = tile.cells() - (absent != nullptr ? absent->count() : 0);
    if (!header.is_valid(present, words_left)) return 0;
    const uint32_t words = rice_.read(header, stream, words_left, cells());
    if (words == 0 || (header.kind() == Symbols::runs && !spread_runs(header.count, present))) return 0;
    if (absent != nullptr) spread_around(*absent, tile.cells());
    integrate(tile, orders);
    return words;
  }

  uint32_t* cells() { return buffers_[current_].data(); }

 private:
  struct Pass {
    const uint32_t* from;
    uint32_t* to;
  };

  Pass next_pass() {
    const uint32_t* from = cells();
    current_ ^= 1;
    return {.from = from, .to = cells()};
  }

  bool spread_runs(uint32_t count, uint32_t present) {
    const auto [runs, residuals] = next_pass();
    __builtin_memset(residuals, 0, sizeof(uint32_t) * present);
    for (uint32_t i = 0, position = 0; i < count; ++i) {
      position += runs[i] >> 1;
      if (position >= present) return false;
      residuals[position] += run_residual(runs[i]);
    }
    return true;
  }

  // Absent cells have residuals of zero.
  void spread_around(const CellSet& absent, uint32_t count) {
    auto [packed, spread] = next_pass();
    for (uint32_t i = 0; i < count; i += kWordLanes) {
      const uint32_t present = low_bits(~absent.bits_from(i), kWordLanes);
      store(spread + i, expand(packed, present));
      packed += count_ones(present);
    }
  }

  void integrate(const Placement& tile, uint32_t orders) {
    if (const uint32_t order = order_along(orders, 0); order != 0) {
      const auto [from, to] = next_pass();
      (order == 1 ? integrate_rows<1> : integrate_rows<2>)(from, to, tile.extent[0], tile.cells());
    }
    for (int axis = 1; axis < kTileAxes; ++axis) {
      const uint32_t order = order_along(orders, axis);
      if (order == 0) continue;
      const auto [from, to] = next_pass();
      (order == 1 ? integrate_across_rows<1> : integrate_across_rows<2>)(from, to, tile.distance_along(axis),
                                                                         tile.extent[axis], tile.cells());
    }
  }

  RiceReader rice_;
  Cells<uint32_t> buffers_[2];
  uint32_t current_ = 0;
};

}  // namespace h5warp::lattice::H5WARP_ISA
