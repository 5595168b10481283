// From a layer's cells to a stream.
#pragma once

#include "codec/lattice/cpu/prediction.hpp"
#include "codec/lattice/cpu/rice_writer.hpp"

namespace h5warp::lattice::H5WARP_ISA {

class LayerWriter {
 public:
  // Changes the layer's absent cells. Returns the stream's length in words, and writes a little past it.
  uint32_t write(const Layer& layer, const Prediction& prediction, std::byte* out) {
    difference_rows(layer, prediction);
    uint32_t* symbols = planes_.data();
    difference_cells(layer.tile, prediction, symbols);
    const uint32_t count =
        layer.absent != nullptr ? drop(*layer.absent, layer.tile.cells(), symbols) : layer.tile.cells();

    dense_.prepare(symbols, count, prediction.symbols);
    const RiceWriter* shorter = &dense_;
    if (is_sparse(dense_.words(), count) && prepare_runs(symbols, count, prediction.symbols) &&
        runs_.words() < dense_.words()) {
      shorter = &runs_;
    }
    shorter->write(out);
    return shorter->words();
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
        if (layer.absent == nullptr && y >= y_order) rows = tile.extent[1] - y;
        const uint32_t row = first + y * row_length;
        subtract(planes_.data() + row, rows_.data() + row, size_t{rows} * row_length, row_length,
                 lesser(y, y_order), 0);
        if (layer.absent != nullptr) predict_absent(layer, row, order_along(prediction.orders, 0));
      }
    }
  }

  // The decoder takes an absent cell's residual as zero, so the cell gets the value that is predicted for it.
  H5WARP_INLINE void predict_absent(const Layer& layer, uint32_t row, uint32_t x_order) {
    uint32_t* differences = rows_.data();
    layer.absent->each_cell(row, row + layer.tile.extent[0], [&](uint32_t cell) H5WARP_LAMBDA {
      const uint32_t order = lesser(cell - row, x_order);
      uint32_t predicted = order == 0 ? 0 : differences[cell - 1];
      if (order == 2) predicted += predicted - differences[cell - 2];
      const uint32_t change = predicted - differences[cell];
      differences[cell] = predicted;
      planes_.data()[cell] += change;
      layer.cells[cell] += change;
    });
  }

  // Along x, out of `rows_`.
  void difference_cells(const Placement tile, const Prediction prediction, uint32_t* symbols) {
    const uint32_t* from = rows_.data();
    const uint32_t order = order_along(prediction.orders, 0);
    subtract(from, symbols, tile.cells(), 1, order, 0);
    if (order != 0) {
      for (uint32_t row = 0; row < tile.cells(); row += tile.extent[0]) {
        symbols[row] = from[row];
        symbols[row + 1] = from[row + 1] - from[row];
      }
    }
    if (prediction.symbols == Symbols::folded)
      each_vector<uint32_t>(tile.cells(),
                            [&](size_t i) H5WARP_LAMBDA { store(symbols + i, fold(load(symbols + i))); });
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

  // Gives up on a layer whose runs would be too many to be the shorter.
  bool prepare_runs(const uint32_t* symbols, uint32_t count, Symbols kind) {
    const uint32_t folded = kind == Symbols::folded ? 1 : 0;
    Words units{};
    each_vector<uint32_t>(count,
                          [&](size_t i) H5WARP_LAMBDA { units += runs_for(load(symbols + i), folded); });
    if (!are_few_runs(sum_of(units), dense_.words())) return false;

    uint32_t* runs = rows_.data();
    uint32_t written = 0;
    uint32_t last = 0;
    const auto nonzero =
        CellSet::where<uint32_t>(count, [&](size_t i) H5WARP_LAMBDA { return load(symbols + i) != 0; });
    nonzero.each_cell(0, count, [&](uint32_t position) H5WARP_LAMBDA {
      const uint32_t negative = symbols[position] & folded;
      const uint32_t size = runs_for(symbols[position], folded);
      store(runs + written, Words{} + negative);
      for (uint32_t i = kWordLanes; i < size; ++i) runs[written + i] = negative;
      runs[written] = 2 * (position - last) + negative;
      written += size;
      last = position;
    });
    runs_.prepare(runs, written, Symbols::runs);
    return true;
  }

  Cells<uint32_t> planes_;
  Cells<uint32_t> rows_;
  RiceWriter dense_;
  RiceWriter runs_;
};

}  // namespace h5warp::lattice::H5WARP_ISA
