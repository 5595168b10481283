// The filter's parameters as a dataset stores them: the user's words, then what the callback needs to
// know about the dataset. docs/format.md gives the layout.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codec/spec.hpp"

namespace h5warp::hdf5 {

constexpr int kFilterId = 43217;

// As many as h5repack can carry.
constexpr size_t kStoredWords = 20;

struct FilterWords {
  std::vector<uint32_t> user;
  ElementType type;
  Shape shape{};
  std::optional<uint64_t> fill;
  uint64_t imaginary_fill = 0;

  // Gives nothing for words that are only the user's. Throws if they are damaged, or of a newer version.
  static std::optional<FilterWords> from_stored(std::span<const uint32_t> words);

  // There are at most kMaxUserWords of the user's.
  [[nodiscard]] std::array<uint32_t, kStoredWords> to_stored() const;

  // Throws if the settings are bad.
  [[nodiscard]] ChunkSpec spec() const {
    return make_spec(parse_settings(user), type, shape, fill, imaginary_fill);
  }
};

}  // namespace h5warp::hdf5
