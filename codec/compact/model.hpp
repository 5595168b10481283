// What all tiles of a chunk share: how cells become values, the weights, and the code tables.
#pragma once

#include "codec/compact/code_table.hpp"
#include "codec/compact/mapping.hpp"
#include "codec/compact/prediction.hpp"

namespace h5warp::compact {

// The masks' values follow, then the dictionary, and then bits: the tables' lengths, weights and tables.
struct ModelHeader {
  uint32_t mapping : 3;
  uint32_t shift : 12;
  uint32_t low_bits : 6;  // Of a 64-bit code, which are stored raw.
  uint32_t masks : 3;
  uint32_t reserved : 8;
  uint32_t entries;  // Of the dictionary, if there is one.
  uint32_t dictionary_words;
  uint32_t fitted_borders;   // A bit for each that has weights,
  WordPair tabled_contexts;  // and for each that has a table. The others share that before.
  WordPair base;
};
constexpr uint32_t kModelHeaderWords = sizeof(ModelHeader) / 4;

// A dictionary lists the codes that occur, and cells are then ranks in it. A page of it has a word that
// places its fields and a code to which they add, so an entry is found without the others.
constexpr uint32_t kMostEntries = 1 << 16;
constexpr uint32_t kPageEntries = 32;
constexpr uint32_t kFieldWidthBits = 7;

// The next 16 bytes after its end are readable.
class Model {
 public:
  // Returns false if the header is malformed.
  H5WARP_INLINE bool open(const Plan& plan, WordReader words) {
    if (words.words < kModelHeaderWords) return false;
    std::array<uint32_t, kModelHeaderWords> stored{};
    H5WARP_UNROLL
    for (uint32_t i = 0; i < kModelHeaderWords; ++i) stored[i] = load_word(words.data, i);
    header_ = h5warp::bit_cast<ModelHeader>(stored);
    value_words_ = lattice::base_words(plan.number.size);
    masks_ = words.data + sizeof(ModelHeader);
    const uint32_t before = kModelHeaderWords + header_.masks * value_words_;
    if (before > words.words || header_.dictionary_words > words.words - before) return false;
    dictionary_ = {words.data + size_t{4} * before, header_.dictionary_words};
    bits_ = {dictionary_.data + size_t{4} * dictionary_.words, words.words - before - dictionary_.words};

    const bool may_split = plan.number.size == 8 && header_.entries == 0;
    return is_valid(mapping(), plan) && header_.low_bits <= (may_split ? 32 : 0) &&
           header_.masks <= kMostMasks && header_.reserved == 0 && header_.entries <= kMostEntries &&
           pages() * (1 + value_words_) <= dictionary_.words &&
           dictionary_.words <= 4 * header_.entries + 64 && header_.fitted_borders >> Border::kCount == 0 &&
           tabled() >> kContexts == 0 && (tabled() >> kIdleContext & 1) == 0 &&
           divide_up(table_at(count_ones(tabled())), 32) == bits_.words;
  }

  [[nodiscard]] H5WARP_INLINE Mapping mapping() const {
    return {.kind = static_cast<Mapping::Kind>(header_.mapping), .shift = header_.shift};
  }
  [[nodiscard]] H5WARP_INLINE bool has_masks() const { return header_.masks != 0; }
  [[nodiscard]] H5WARP_INLINE uint32_t low_bits() const { return header_.low_bits; }
  [[nodiscard]] H5WARP_INLINE uint32_t entries() const { return header_.entries; }
  [[nodiscard]] H5WARP_INLINE uint32_t pages() const { return divide_up(header_.entries, kPageEntries); }
  [[nodiscard]] H5WARP_INLINE uint64_t base() const { return join_words(header_.base[0], header_.base[1]); }

  // Zero for one that the chunk does not have.
  template <class Word>
  [[nodiscard]] H5WARP_INLINE Word mask_value(uint32_t number) const {
    return number < header_.masks ? lattice::packed_number<Word>(masks_, number, sizeof(Word)) : 0;
  }

  H5WARP_INLINE void read_weights(Border border, Weights& weights) const {
    const bool is_fitted = (header_.fitted_borders >> border.number & 1) != 0;
    uint32_t bit = weights_at(border.number);
    weights.set(border, [&](uint32_t tap) H5WARP_LAMBDA {
      if (!is_fitted || !border.has(tap)) return lorenzo_weight(border, tap);
      bit += kWeightBits;
      // Up and down again, to extend the sign.
      return static_cast<int32_t>(bits_.peek32(bit - kWeightBits) << (32 - kWeightBits)) >>
             (32 - kWeightBits);
    });
  }

  [[nodiscard]] H5WARP_INLINE bool has_own_table(uint32_t context) const {
    return (tabled() >> context & 1) != 0;
  }

  // Returns false if it is malformed.
  H5WARP_INLINE bool read_table(uint32_t context, Bucket* buckets) const {
    const uint32_t count = count_ones(h5warp::low_bits(tabled(), context + 1));
    if (count == 0) return make_idle_table(buckets), true;
    const uint32_t begin = table_at(count - 1);
    return TableReader(bits_, begin, buckets).read(begin + table_length(count - 1), has_masks());
  }

  [[nodiscard]] H5WARP_INLINE bool is_sound_page(uint32_t page) const {
    const uint32_t place = load_word(dictionary_.data, size_t{page} * (1 + value_words_));
    const uint32_t width = h5warp::low_bits(place, kFieldWidthBits);
    return width <= 32 * value_words_ && (place >> kFieldWidthBits) + width <= dictionary_.words;
  }

  [[nodiscard]] H5WARP_INLINE uint32_t rank_of(uint32_t cell) const {
    return lesser(cell + header_.base[0], header_.entries - 1);
  }

  // Of a sound page.
  template <class Word>
  [[nodiscard]] H5WARP_INLINE Word entry(uint32_t rank) const {
    const std::byte* page = dictionary_.data + size_t{rank / kPageEntries} * (4 + sizeof(Word));
    const uint32_t place = load_word(page, 0);
    const uint32_t width = h5warp::low_bits(place, kFieldWidthBits);
    const uint32_t bit = 32 * (place >> kFieldWidthBits) + rank % kPageEntries * width;
    return lattice::packed_number<Word>(page + 4, 0, sizeof(Word)) +
           low_bits_or_all(peek<Word>(dictionary_, bit), width);
  }

 private:
  [[nodiscard]] H5WARP_INLINE uint64_t tabled() const {
    return join_words(header_.tabled_contexts[0], header_.tabled_contexts[1]);
  }
  [[nodiscard]] H5WARP_INLINE uint32_t table_length(uint32_t table) const {
    return h5warp::low_bits(bits_.peek32(table * kTableLengthBits), kTableLengthBits);
  }

  [[nodiscard]] H5WARP_INLINE uint32_t weights_at(uint32_t border) const {
    uint32_t bit = count_ones(tabled()) * kTableLengthBits;
    for (uint32_t rest = h5warp::low_bits(header_.fitted_borders, border); rest != 0; rest &= rest - 1)
      bit += Border{lowest_one(rest)}.taps() * kWeightBits;
    return bit;
  }

  [[nodiscard]] H5WARP_INLINE uint32_t table_at(uint32_t table) const {
    uint32_t bit = weights_at(Border::kCount);
    for (uint32_t i = 0; i < table; ++i) bit += table_length(i);
    return bit;
  }

  ModelHeader header_;
  uint32_t value_words_;
  const std::byte* masks_;
  WordReader dictionary_;
  WordReader bits_;
};

}  // namespace h5warp::compact
