// From a layer's cells to a stream. Lorenzo prediction's residuals are differences along z, y and x in turn,
// each of which subtracts vectors that lie a plane, a row or a cell apart.
#pragma once

#include "codec/lattice/cpu/fill_in.hpp"
#include "codec/lattice/cpu/prediction.hpp"
#include "codec/lattice/cpu/rice_writer.hpp"

namespace h5warp::lattice::H5WARP_ISA {

class LayerWriter {
 public:
  // Ruins the layer. Returns the stream's length in words, and writes a little past it.
  uint32_t write(const Layer& layer, const Prediction& prediction, std::byte* out) {
    uint32_t* symbols = planes_.data();
    if (prediction.symbols == Symbols::plain && prediction.base == 0) {
      symbols = layer.cells;
    } else if (prediction.orders == 0) {
      make_symbols(layer.tile.cells(), prediction.symbols,
                   [cells = layer.cells, base = prediction.base](size_t i)
                       H5WARP_LAMBDA { return load(cells + i) - base; });
    } else {
      difference_rows(layer, prediction);
      difference_cells(layer.tile, order_along(prediction.orders, 0));
    }
    const uint32_t count =
        layer.absent != nullptr ? drop(*layer.absent, layer.tile.cells(), symbols) : layer.tile.cells();

    const RiceWriter& shorter = prepare_shorter(symbols, count, prediction);
    shorter.write(out);
    return shorter.words();
  }

 private:
  // Writes whole vectors.
  static H5WARP_INLINE void subtract(const uint32_t* from, uint32_t* to, size_t count, size_t distance,
                                     uint32_t order, uint32_t base) {
    const auto write_each = [&](auto predicted) H5WARP_LAMBDA {
      for (size_t i = 0; i < count; i += kWordLanes) store(to + i, load(from + i) - predicted(from + i));
    };
    if (order == 0) return write_each([&](const uint32_t*) H5WARP_LAMBDA { return base; });
    if (order == 1) return write_each([&](const uint32_t* at) H5WARP_LAMBDA { return load(at - distance); });
    write_each([&](const uint32_t* at)
                   H5WARP_LAMBDA { return 2 * load(at - distance) - load(at - 2 * distance); });
  }

  // Along z into `planes_`, then along y into `rows_`.
  void difference_rows(const Layer& layer, const Prediction prediction) {
    const Placement tile = layer.tile;
    const uint32_t row_length = tile.extent[0];
    const uint32_t y_order = order_along(prediction.orders, 1);
    for (uint32_t z = 0, first = 0; z < tile.extent[2]; ++z, first += tile.plane()) {
      subtract(layer.cells + first, planes_.data() + first, tile.plane(), tile.plane(),
               lesser(z, order_along(prediction.orders, 2)), prediction.base);
      for (uint32_t y = 0, rows = 1; y < tile.extent[1]; y += rows) {
        const uint32_t row = first + y * row_length;
        if (layer.absent != nullptr) {
          difference_around_absent(layer, row, lesser(y, y_order), order_along(prediction.orders, 0));
          continue;
        }
        if (y >= y_order) rows = tile.extent[1] - y;
        subtract(planes_.data() + row, rows_.data() + row, size_t{rows} * row_length, row_length,
                 lesser(y, y_order), 0);
      }
    }
  }

  // One row along y. Later rows and planes are predicted from what its absent cells become.
  H5WARP_INLINE void difference_around_absent(const Layer& layer, uint32_t row, uint32_t y_order,
                                              uint32_t x_order) {
    const uint32_t length = layer.tile.extent[0];
    uint32_t* cells = layer.cells;
    uint32_t* planes = planes_.data();
    const auto difference_at = [&](uint32_t cell) H5WARP_LAMBDA {
      const uint32_t* at = planes + cell;
      if (y_order == 0) return load(at);
      return load(at) -
             (y_order == 1 ? load(at - length) : 2 * load(at - length) - load(at - size_t{2} * length));
    };
    AbsentRuns runs(x_order, (layer.absent->bits_at(row) & 1) != 0 ? 0 : difference_at(row)[0]);
    for (uint32_t cell = row, end = row + length; cell < end; cell += kWordLanes) {
      const Words actual = difference_at(cell);
      const Words wanted =
          runs(actual, low_bits(layer.absent->bits_at(cell), lesser(end - cell, kWordLanes)));
      store(rows_.data() + cell, wanted);
      store(planes + cell, load(planes + cell) + (wanted - actual));
      store(cells + cell, load(cells + cell) + (wanted - actual));
    }
  }

  // Into `planes_`.
  template <class ResidualsAt>
  H5WARP_INLINE void make_symbols(uint32_t cells, Symbols kind, ResidualsAt residuals_at) {
    uint32_t* symbols = planes_.data();
    if (kind == Symbols::plain)
      return each_vector<uint32_t>(cells,
                                   [&](size_t i) H5WARP_LAMBDA { store(symbols + i, residuals_at(i)); });
    each_vector<uint32_t>(cells,
                          [&](size_t i) H5WARP_LAMBDA { store(symbols + i, to_zigzag(residuals_at(i))); });
  }

  // Along x, out of `rows_`.
  void difference_cells(const Placement tile, uint32_t order) {
    const uint32_t* from = rows_.data();
    const auto code_each = [&](auto predicted) H5WARP_LAMBDA {
      make_symbols(tile.cells(), Symbols::zigzag,
                   [&](size_t i) H5WARP_LAMBDA { return load(from + i) - predicted(from + i); });
    };
    if (order == 0) return code_each([](const uint32_t*) H5WARP_LAMBDA { return 0; });
    order == 1 ? code_each([](const uint32_t* at) H5WARP_LAMBDA { return load(at - 1); })
               : code_each([](const uint32_t* at) H5WARP_LAMBDA { return 2 * load(at - 1) - load(at - 2); });
    uint32_t* symbols = planes_.data();
    for (uint32_t row = 0; row < tile.cells(); row += tile.extent[0]) {
      symbols[row] = to_zigzag(from[row]);
      symbols[row + 1] = to_zigzag(from[row + 1] - from[row]);
    }
  }

  static uint32_t drop(const CellSet& absent, uint32_t cells, uint32_t* symbols) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < cells; i += kWordLanes) {
      const uint32_t present = low_bits(~absent.bits_from(i), lesser(cells - i, kWordLanes));
      store(symbols + count, compress(load(symbols + i), present));
      count += count_ones(present);
    }
    return count;
  }

  const RiceWriter& prepare_shorter(uint32_t* symbols, uint32_t count, const Prediction& prediction) {
    // Where runs are likely, they go first: bounds on the dense stream often spare making it.
    std::optional<Runs> runs;
    if (prediction.cost < kCostOfBit / 2) {
      runs = prepare_runs(symbols, count, prediction.symbols, count / 16);
      if (runs->are_ready && runs_.words() < runs->least_dense_words() &&
          is_sparse(runs->most_dense_words(count), count) &&
          are_few_runs(runs->count, runs->least_dense_words())) {
        return runs_;
      }
    }
    dense_.prepare(symbols, count, prediction.symbols);
    if (!is_sparse(dense_.words(), count)) return dense_;
    if (!runs) runs = prepare_runs(symbols, count, prediction.symbols, dense_.words());
    return runs->are_ready && are_few_runs(runs->count, dense_.words()) && runs_.words() < dense_.words()
               ? runs_
               : dense_;
  }

  struct Runs {
    bool are_ready = false;
    uint32_t count = 0;
    uint32_t nonzero_symbols = 0;
    uint32_t nonzero_groups = 0;

    // Such a group takes a bit for each symbol, and at most one more for each unit of them.
    [[nodiscard]] uint32_t least_dense_words() const {
      return 1 + (kGroupSymbols * nonzero_groups + nonzero_symbols) / 32;
    }
    [[nodiscard]] uint32_t most_dense_words(uint32_t symbols) const {
      const uint32_t classes = kMaxClassBits * divide_up(symbols, kGroupSymbols);
      return 4 + (classes + kGroupSymbols * nonzero_groups + 2 * count) / 32;
    }
  };

  // Leaves the positions of the symbols that are not zero in `positions_`. A loop over a set's bits would
  // mispredict the end of each word.
  Runs list_nonzero(uint32_t* symbols, uint32_t count) {
    for (uint32_t i = count; i < padded(count); ++i) symbols[i] = 0;
    uint32_t* positions = positions_.data();
    size_t listed = 0;
    uint32_t groups = 0;
    Words here = lane_numbers<uint32_t>();
    for (size_t first = 0; first < count; first += kGroupSymbols) {
      const size_t before = listed;
      H5WARP_UNROLL
      for (size_t i = 0; i < kGroupSymbols; i += kWordLanes, here += kWordLanes) {
        const uint32_t nonzero = low_bits(~where<uint32_t>(load(symbols + first + i) == 0), kWordLanes);
        store(positions + listed, compress(here, nonzero));
        listed += count_ones(nonzero);
      }
      groups += listed != before;
    }
    return {.nonzero_symbols = static_cast<uint32_t>(listed), .nonzero_groups = groups};
  }

  // Gives up if they are too many to be shorter than a dense stream of that many words.
  Runs prepare_runs(uint32_t* symbols, uint32_t count, Symbols kind, uint32_t dense_words) {
    Runs found = list_nonzero(symbols, count);
    if (!are_few_runs(found.nonzero_symbols, dense_words)) return {};
    const std::span positions(positions_.data(), found.nonzero_symbols);
    found.count =
        kind == Symbols::zigzag ? make_runs<1>(symbols, positions) : make_runs<0>(symbols, positions);
    if (!are_few_runs(found.count, dense_words)) return {};
    runs_.prepare(rows_.data(), found.count, Symbols::runs);
    found.are_ready = true;
    return found;
  }

  // Into `rows_`. Returns their number, or one too many for a tile.
  template <uint32_t Signed>
  uint32_t make_runs(const uint32_t* symbols, std::span<const uint32_t> positions) {
    constexpr size_t kUsual = 4;  // Few have more units, so the inner loop is seldom entered.
    uint32_t* runs = rows_.data();
    size_t written = 0;
    uint32_t last = 0;
    for (const uint32_t position : positions) {
      const uint32_t negative = symbols[position] & Signed;
      const size_t units = runs_for(symbols[position], Signed);
      if (written + units > kTileCells) return kTileCells + 1;
      for (size_t i = 1; i < kUsual; ++i) runs[written + i] = negative;
      for (size_t i = kUsual; i < units; ++i) runs[written + i] = negative;
      runs[written] = 2 * (position - std::exchange(last, position)) + negative;
      written += units;
    }
    return written;
  }

  Cells<uint32_t> planes_;
  Cells<uint32_t> rows_;
  Cells<uint32_t> positions_;
  RiceWriter dense_;
  RiceWriter runs_;
};

}  // namespace h5warp::lattice::H5WARP_ISA
