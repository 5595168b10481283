// Encoding one tile: deciding which cells to set aside.
#pragma once

#include "codec/lattice/cpu/tile_writer.hpp"

namespace h5warp::lattice::H5WARP_ISA {

template <class Word>
class TileEncoder {
 public:
  explicit TileEncoder(const Plan& plan)
      : plan_(plan), keys_(plan.number), values_(plan), writer_(plan, values_) {}

  // Returns the tile's length in words, and writes a little past it.
  uint32_t encode(const Placement& tile, std::byte* out) {
    tile_ = &tile;
    out_ = out;
    values_.load(tile);
    if (values_.is_constant()) {
      values_.round();
      return writer_.write(tile, nullptr, false, out).words;
    }

    const Range<Word> range = values_.range();
    on_lattice_ = is_on_lattice(plan_, range);
    has_aside_ = values_.special() != nullptr;
    aside_ = has_aside_ ? *values_.special() : CellSet{};
    const bool has_huge = on_lattice_ && has_huge_values(plan_, range);
    if (has_huge) find_huge_values();
    if (range.width() != 0) mask_suspects(range);
    if (!on_lattice_) values_.round();
    best_ = writer_.write(tile, has_aside_ ? &aside_ : nullptr, on_lattice_, out);

    // These two are rare, and settled by trial.
    if (has_huge) try_without_huge_values();
    if (best_.listed_cells > few_cells(tile.cells())) try_writing(nullptr, false);
    return best_.words;
  }

 private:
  void mask_suspects(Range<Word> range) {
    const uint32_t cells = tile_->cells();
    const Word* ordinary = values_.without(values_.special());
    if (Tally<Word>::may_be_small_counts(range) && has_a_one(ordinary, cells)) return;
    const Tally<Word> tally = tally_of(ordinary, cells, keys_, range);
    const uint32_t suspects = suspects_of(ordinary, cells, keys_, tally);
    if (suspects == 0) return;
    CellSet sets[Tally<Word>::kSuspects];
    for (uint32_t left = suspects; left != 0; left &= left - 1)
      sets[lowest_one(left)] =
          CellSet::where_equal(values_.all(), cells, keys_.value(tally.key(lowest_one(left))));

    MappingChoice mapping{};
    if (!on_lattice_) {
      values_.round();
      mapping = exact_mappings(values_.without(values_.special()), cells, plan_.number).likeliest();
    }
    for (uint32_t left = suspects; left != 0; left &= left - 1) {
      if (!is_worth_masking(sets[lowest_one(left)], mapping)) continue;
      aside_.add(sets[lowest_one(left)]);
      has_aside_ = true;
      if (lowest_one(left) != 0) values_.round();  // For the patch's value, unless that is zero.
    }
  }

  // The set is of one value's cells.
  bool is_worth_masking(const CellSet& set, MappingChoice mapping) {
    const Word* values = values_.all();
    const uint32_t cells = tile_->cells();
    MaskEvidence evidence{};
    with_codes_of<Word>(plan_, on_lattice_, mapping, [&](auto code_of) H5WARP_LAMBDA {
      const Word code = code_of(values[set.first()]);
      for (uint32_t word = 0; 32 * word < cells; ++word) {
        const uint32_t ordinary = first_cells(cells, word) & ~set.words[word] & ~aside_.words[word];
        evidence.add(MaskEvidence::of_word(set.words[word], ordinary, code, [&](uint32_t i) H5WARP_LAMBDA {
          return code_of(values[32 * word + i]);
        }));
      }
    });
    return is_mask_smaller(evidence, cells, [&] { return Marks(set, *tile_).count(); });
  }

  void find_huge_values() {
    const Word magnitudes = low_bits(~Word{0}, plan_.number.sign_at);
    const auto huge = static_cast<Word>(plan_.lattice.exact_bits);
    huge_ = CellSet::where<Word>(tile_->cells(), [&](size_t i) H5WARP_LAMBDA {
      return (load(values_.all() + i) & magnitudes) >= huge;
    });
  }

  void try_without_huge_values() {
    if (huge_.count() > aside_.count() + few_cells(tile_->cells())) return;
    huge_.add(aside_);
    if (huge_ != aside_) try_writing(&huge_, on_lattice_);
  }

  void try_writing(const CellSet* aside, bool on_lattice) {
    values_.round();
    const auto trial = writer_.write(*tile_, aside, on_lattice, trial_);
    if (trial.words >= best_.words) return;
    __builtin_memcpy(out_, trial_, size_t{4} * trial.words);
    best_ = trial;
  }

  const Plan& plan_;
  const Keys<Word> keys_;
  const Placement* tile_;
  std::byte* out_;
  CellSet aside_;
  CellSet huge_;
  bool has_aside_;
  bool on_lattice_;
  typename TileWriter<Word>::Written best_;
  TileValues<Word> values_;
  TileWriter<Word> writer_;
  std::byte trial_[size_t{4} * most_tile_words(kTileCells, sizeof(Word))];
};

}  // namespace h5warp::lattice::H5WARP_ISA
