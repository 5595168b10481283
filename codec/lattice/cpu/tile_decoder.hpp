// Decoding one tile into a region.
#pragma once

#include "codec/lattice/cpu/layer_reader.hpp"
#include "codec/lattice/cpu/patch_reader.hpp"
#include "codec/lattice/cpu/tile_copy.hpp"
#include "codec/lattice/mapping.hpp"

namespace h5warp::lattice::H5WARP_ISA {

template <class Word>
class TileDecoder {
 public:
  TileDecoder(const Plan& plan, bool past_cache) : plan_(plan), past_cache_(past_cache) {}
  ~TileDecoder() {
    if (past_cache_) finish_streaming();
  }
  TileDecoder(const TileDecoder&) = delete;
  TileDecoder& operator=(const TileDecoder&) = delete;

  // Returns false if the tile is malformed, or does not take exactly that many words.
  bool decode(const std::byte* data, uint32_t words, const Placement& tile) {
    const uint32_t size = plan_.number.size;
    uint32_t at = 1 + base_words(size);
    if (words < at) return false;
    const auto header = bit_cast<TileHeader>(load_word(data, 0));
    if (!is_valid(header, plan_)) return false;

    const bool streamed = past_cache_ && has_whole_lines(tile, size);
    if (past_cache_ && !streamed) prefetch_rows(tile, size);

    CellSet absent{};
    for (uint32_t i = 0; i < header.patches; ++i) {
      const uint32_t length = patches_[i].read(data + size_t{4} * at, words - at, tile, size);
      if (length == 0) return false;
      absent.add(patches_[i].cells());
      at += length;
    }
    for (uint32_t i = 0; i <= header.wide; ++i) {
      const uint32_t length = layers_[i].read(data + size_t{4} * at, words - at, tile, header.layer_orders(i),
                                              header.patches != 0 ? &absent : nullptr);
      if (length == 0) return false;
      at += length;
    }
    if (at != words) return false;

    Word* values = map_codes(header, packed_number<Word>(data + 4, 0, sizeof(Word)), tile.cells());
    for (uint32_t i = 0; i < header.patches; ++i) patches_[i].apply(values, tile.cells(), size);
    store_tile(tile, plan_.number, values, streamed);
    return true;
  }

 private:
  static constexpr bool kWide = sizeof(Word) == 8;

  Word* map_codes(TileHeader header, Word base, uint32_t cells) {
    uint32_t* low = layers_[0].cells();
    Word* values = nullptr;
    if constexpr (kWide) {
      values = wide_values_.data();
    } else {
      values = low;
    }
    const Mapper<Lanes<Word>> mapper(plan_, plan_.number.size, header.shift);
    with_mapping(mapper, header.kind(), plan_.number.floating, [&](auto map) H5WARP_LAMBDA {
      if constexpr (kWide) {
        if (header.wide) {
          const uint32_t* high = layers_[1].cells();
          return each_vector<Word>(cells, [&](size_t i) H5WARP_LAMBDA {
            store(values + i,
                  map(join_layers(widen<Word, uint32_t>(low + i), widen<Word, uint32_t>(high + i), base)));
          });
        }
      }
      each_vector<Word>(cells, [&](size_t i) H5WARP_LAMBDA {
        store(values + i, map(widen<Word, int32_t>(low + i) + base));
      });
    });
    return values;
  }

  struct Nothing {};

  const Plan& plan_;
  bool past_cache_;
  Patch patches_[kMaxPatches];
  LayerReader layers_[kWide ? 2 : 1];
  std::conditional_t<kWide, Cells<Word>, Nothing> wide_values_;
};

}  // namespace h5warp::lattice::H5WARP_ISA
