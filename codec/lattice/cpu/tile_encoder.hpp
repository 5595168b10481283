// Encoding one tile: deciding, by trial where in doubt, which cells to set aside.
#pragma once

#include "codec/lattice/cpu/tile_writer.hpp"

namespace h5warp::lattice::H5WARP_ISA {

template <class Word>
class TileEncoder {
 public:
  explicit TileEncoder(const Plan& plan)
      : plan_(plan), keys_(plan.number), rounded_(plan), writer_(plan, rounded_) {}

  // Returns the tile's length in words, and writes a little past it.
  uint32_t encode(const Placement& tile, std::byte* out) {
    tile_ = &tile;
    out_ = out;
    rounded_.load(tile);
    if (rounded_.range().width() == 0) return writer_.write(tile, nullptr, false, out).words;

    aside_ = rounded_.special();
    const bool has_special = rounded_.special_count() != 0;
    const Word* ordinary = rounded_.input();
    Range<Word> range = rounded_.range();
    if (has_special) {
      fill_in(ordinary, aside_, tile.cells(), ordinary_.data());
      ordinary = ordinary_.data();
      range = range_of_values(ordinary, tile.cells(), keys_);
    }
    on_lattice_ = is_on_lattice(plan_, range);
    best_ = writer_.write(tile, has_special ? &aside_ : nullptr, on_lattice_, out);

    if (range.width() != 0) try_suspects(ordinary, range);
    if (on_lattice_ && has_huge_values(plan_, range)) try_without_huge_values();
    if (best_.listed_cells > few_cells(tile.cells())) try_writing(nullptr, false);
    return best_.words;
  }

 private:
  void try_suspects(const Word* values, Range<Word> range) {
    const Tally<Word> tally = tally_of(values, tile_->cells(), keys_, range);
    for (uint32_t suspects = suspects_of(values, tile_->cells(), keys_, tally); suspects != 0;
         suspects &= suspects - 1) {
      const Word value = keys_.value(tally.key(lowest_one(suspects)));
      try_setting_aside(CellSet::where_equal(rounded_.input(), tile_->cells(), value));
    }
  }

  void try_without_huge_values() {
    const Word magnitudes = low_bits(~Word{0}, plan_.number.sign_at);
    const auto huge = static_cast<Word>(plan_.lattice.exact_bits);
    const CellSet cells = CellSet::where<Word>(tile_->cells(), [&](size_t i) H5WARP_LAMBDA {
      return (load(rounded_.input() + i) & magnitudes) >= huge;
    });
    if (cells.count() <= aside_.count() + few_cells(tile_->cells())) try_setting_aside(cells);
  }

  void try_setting_aside(CellSet cells) {
    cells.add(aside_);
    if (cells.count() != aside_.count() && try_writing(&cells, on_lattice_)) aside_ = cells;
  }

  bool try_writing(const CellSet* aside, bool on_lattice) {
    const auto trial = writer_.write(*tile_, aside, on_lattice, trial_);
    if (trial.words >= best_.words) return false;
    __builtin_memcpy(out_, trial_, size_t{4} * trial.words);
    best_ = trial;
    return true;
  }

  const Plan& plan_;
  const Keys<Word> keys_;
  const Placement* tile_;
  std::byte* out_;
  CellSet aside_;
  bool on_lattice_;
  typename TileWriter<Word>::Written best_;
  RoundedTile<Word> rounded_;
  TileWriter<Word> writer_;
  Cells<Word> ordinary_;
  std::byte trial_[size_t{4} * most_tile_words(kTileCells, sizeof(Word))];
};

}  // namespace h5warp::lattice::H5WARP_ISA
