// Writing a tile, once it is known which cells to set aside.
#pragma once

#include "codec/lattice/cpu/layer_writer.hpp"
#include "codec/lattice/cpu/patch_writer.hpp"
#include "codec/lattice/cpu/tile_values.hpp"

namespace h5warp::lattice::H5WARP_ISA {

template <class Word>
class TileWriter {
 public:
  struct Written {
    uint32_t words;
    uint32_t listed_cells;
  };

  TileWriter(const Plan& plan, TileValues<Word>& values) : plan_(plan), values_(values) {}

  // `aside` is null for no cells. With `on_lattice`, all others are on the dataset's lattice. Writes a little
  // past the tile's end.
  Written write(const Placement& tile, const CellSet* aside, bool on_lattice, std::byte* out) {
    tile_ = &tile;
    aside_ = aside;
    header_ = {};
    Written written{.words = 1 + base_words(plan_.number.size), .listed_cells = 0};
    if (aside != nullptr) {
      const PatchWriter<Word> patches(values_.all(), *aside, tile, plan_.number.size,
                                      out + size_t{4} * written.words);
      header_.patches = patches.patches();
      written = {.words = written.words + patches.words(), .listed_cells = patches.listed()};
    }
    const Word* source = values_.without(aside);
    on_lattice ? take_lattice_codes(source) : take_exact_codes(source);

    for (uint32_t i = 0; i <= header_.wide; ++i) {
      written.words += layer_writer_.write(layer(i), predictions_[i], out + size_t{4} * written.words);
      header_.orders = header_.orders | predictions_[i].orders << kOrderBits * i;
    }
    __builtin_memcpy(out, &header_, sizeof header_);
    __builtin_memcpy(out + sizeof header_, &base_, sizeof base_);
    return written;
  }

 private:
  static constexpr bool kWide = sizeof(Word) == 8;

  [[nodiscard]] Layer layer(uint32_t i) const {
    return {.cells = layers_[i], .tile = *tile_, .absent = aside_};
  }

  void take_lattice_codes(const Word* values) {
    Word* codes = codes_.data();
    values_.each_rounded(values,
                         [=](size_t i, auto rounded) H5WARP_LAMBDA { store(codes + i, rounded.code); });
    // Rounding keeps the order of floats' keys. An unsigned integer's key may wrap.
    const Range<Word> range = plan_.number.floating && values_.are_special(aside_)
                                  ? values_.range_on_lattice()
                                  : range_of_codes(codes, tile_->cells());
    take({.mapping = lattice_mapping(plan_, range), .shift = 0}, codes, range);
  }

  void take_exact_codes(const Word* values) {
    const uint32_t cells = tile_->cells();
    const ExactMappings exact = exact_mappings(values, cells, plan_.number);
    if (!plan_.number.floating && exact.first.shift == 1 && aside_ == nullptr && values_.are_as_loaded()) {
      take(exact.first, values_.all(), values_.range());  // They are their own codes.
      return;
    }
    const auto take_choice = [&, codes = codes_.data()](uint32_t number) {
      ExactCodes<Lanes<Word>>(plan_.number).with_codes(exact[number], [=](auto code_of) H5WARP_LAMBDA {
        each_vector<Word>(cells,
                          [&](size_t i) H5WARP_LAMBDA { store(codes + i, code_of(load(values + i))); });
      });
      return take(exact[number], codes, range_of_codes(codes, cells));
    };
    uint32_t best = 0;
    uint32_t least_cost = ~0U;
    for (uint32_t i = 0; i < exact.count; ++i) {
      const uint32_t cost = take_choice(i);
      if (cost >= least_cost) continue;
      least_cost = cost;
      best = i;
    }
    if (best + 1 != exact.count) take_choice(best);
  }

  // Splits the codes into layers and chooses their predictions. Returns the cost.
  uint32_t take(MappingChoice choice, Word* codes, Range<Word> range) {
    header_.mapping = static_cast<uint32_t>(choice.mapping);
    header_.shift = choice.shift;
    if constexpr (kWide) {
      header_.wide = range.width() >> 31 != 0;
      const Word least = header_.wide ? 0 : range.least;
      for (uint32_t i = 0; i <= header_.wide; ++i) {
        uint32_t* cells = layers_[i] = halves_[i].data();
        each_vector<Word>(tile_->cells(), [&](size_t cell) H5WARP_LAMBDA {
          store_narrowed<uint32_t>(cells + cell, (load(codes + cell) - least) >> 32 * i);
        });
        predictions_[i] = PredictionChooser::choose(layer(i), range_of_codes(cells, tile_->cells()));
      }
      if (!header_.wide) {
        base_ = least + predictions_[0].base;
        return predictions_[0].cost;
      }
      base_ = join_words(predictions_[0].base, predictions_[1].base);
      return predictions_[0].cost + predictions_[1].cost;
    } else {
      layers_[0] = codes;
      predictions_[0] = PredictionChooser::choose(layer(0), range);
      base_ = predictions_[0].base;
      return predictions_[0].cost;
    }
  }

  const Plan& plan_;
  TileValues<Word>& values_;
  const Placement* tile_;
  const CellSet* aside_;
  TileHeader header_;
  Word base_;
  uint32_t* layers_[2];
  Prediction predictions_[2];
  LayerWriter layer_writer_;
  Cells<Word> codes_;
  Cells<uint32_t> halves_[kWide ? 2 : 1];
};

}  // namespace h5warp::lattice::H5WARP_ISA
