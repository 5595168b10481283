// How a compact body is laid out, in words: where each tile begins, the model, the tiles, and a tail.
// docs/format.md is its specification.
#pragma once

#include "codec/chunk/container.hpp"
#include "codec/compact/model.hpp"

namespace h5warp::compact {

// Where the body has them. `tiles` counts the chunk's.
struct Index {
  const Chunk& chunk;
  uint32_t tiles;

  // That of the tail for the tile after the last.
  [[nodiscard]] H5WARP_INLINE uint32_t begin_of(uint32_t tile) const {
    return tile == tiles ? chunk.body_words - kTailWords : load_word(chunk.body, tile);
  }

  // Both return false if the index is damaged.
  H5WARP_INLINE bool find_model(WordReader& words) const { return find(tiles, begin_of(0), words); }
  H5WARP_INLINE bool find_tile(uint32_t tile, WordReader& words) const {
    return find(begin_of(tile), begin_of(tile + 1), words);
  }

 private:
  H5WARP_INLINE bool find(uint32_t begin, uint32_t end, WordReader& words) const {
    if (begin < tiles || begin > end || end > begin_of(tiles)) return false;
    words = {chunk.body + size_t{4} * begin, end - begin};
    return true;
  }
};

// A tile's first word is this, and its one value follows. Otherwise it counts the patches.
constexpr uint32_t kConstantTile = 1U << 31;

constexpr uint32_t kMostRefillsForACell = 5;  // After its symbol, its raw bits and its low bits.

// A patch gives a cell its exact bits. Their cells come first, then their values, the lanes' states, and the
// refills.
struct StoredTile {
  const std::byte* patched_cells;
  const std::byte* values;
  const std::byte* states;
  const std::byte* refills;
  uint32_t patches;
  uint32_t refill_words;
  bool is_constant;

  // Returns false if those do not fit into the words.
  H5WARP_INLINE bool open(WordReader words, const Sheets& sheets, uint32_t size) {
    if (words.words == 0) return false;
    patches = load_word(words.data, 0);
    is_constant = patches == kConstantTile;
    patched_cells = values = words.data + 4;
    if (is_constant) return words.words == 1 + lattice::base_words(size);
    if (patches > sheets.cells) return false;
    const uint32_t values_at = 1 + divide_up(patches, 2);
    const uint32_t states_at = values_at + patches * lattice::base_words(size);
    if (states_at + sheets.lanes > words.words) return false;
    values = words.data + size_t{4} * values_at;
    states = words.data + size_t{4} * states_at;
    refills = states + size_t{4} * sheets.lanes;
    refill_words = words.words - states_at - sheets.lanes;
    return refill_words <= divide_up(sheets.cells * kMostRefillsForACell, 2);
  }

  [[nodiscard]] H5WARP_INLINE uint32_t first_state(uint32_t lane, const Sheets& sheets) const {
    return lane < sheets.lanes ? load_word(states, lane) : kLeastState;
  }
  [[nodiscard]] H5WARP_INLINE uint32_t patched_cell(uint32_t patch) const {
    return lattice::packed_number<uint32_t>(patched_cells, patch, 2) & 0xffff;
  }
  [[nodiscard]] H5WARP_INLINE bool is_sound_patch(uint32_t patch, const Sheets& sheets) const {
    return patched_cell(patch) < sheets.cells &&
           (patch == 0 || patched_cell(patch - 1) < patched_cell(patch));
  }
  template <class Word>
  [[nodiscard]] H5WARP_INLINE Word value(uint32_t number) const {
    return lattice::packed_number<Word>(values, number, sizeof(Word));
  }
};

// Without a dictionary. `cell` has been widened with its sign.
template <class Bits>
H5WARP_INLINE Bits code_of(Bits cell, Bits low, uint32_t low_bits, uint64_t base) {
  return (cell << low_bits) + low + static_cast<ScalarOf<Bits>>(base);
}

}  // namespace h5warp::compact
