// What the user asked for: the filter's parameters, checked.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "codec/portable.hpp"

namespace h5warp {

// The values are those of the first parameter, and of the chunk header's mode field. The lattice's come
// before zfp's.
enum class Mode : uint8_t {
  lossless = 0,
  tolerance = 2,
  keep_bits = 3,
  zfp_rate = 11,
  zfp_precision = 12,
  zfp_accuracy = 13,
  zfp_expert = 14,
  zfp_reversible = 15,
};

constexpr bool is_zfp(Mode mode) { return mode >= Mode::zfp_rate; }
constexpr bool is_lossy(Mode mode) { return mode != Mode::lossless && mode != Mode::zfp_reversible; }

constexpr size_t kMaxUserWords = 7;
// Either or both are added to a mode.
constexpr uint32_t kIntegersToo = 100;
constexpr uint32_t kCompact = 200;

constexpr bool changes_integers(uint32_t first_word) { return first_word % kCompact >= kIntegersToo; }
constexpr bool is_compact(uint32_t first_word) { return first_word / kCompact == 1; }

// zfp's own limits on its four parameters.
constexpr uint32_t kZfpMaxBits = 16658;
constexpr uint32_t kZfpMaxPrecision = 64;
constexpr int32_t kZfpMinExponent = -1074;

// 64 bits as two words, low word first: HDF5's parameters and the chunk header have no wider field.
using WordPair = std::array<uint32_t, 2>;

constexpr uint64_t join_words(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }
constexpr WordPair split_words(uint64_t bits) {
  return {static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)};
}
constexpr double double_from_words(uint32_t low, uint32_t high) {
  return std::bit_cast<double>(join_words(low, high));
}
constexpr WordPair words_from_double(double value) { return split_words(std::bit_cast<uint64_t>(value)); }

using ModeWords = std::array<uint32_t, 4>;  // A mode's own parameters, padded with zeros.

struct Settings {
  Mode mode = Mode::lossless;
  ModeWords parameters{};
  bool changes_integers = false;
  bool is_compact = false;
  std::optional<double> keep;  // One more value that stays exact.
};

// How many of the parameters are the mode's own. Throws if there is no such mode.
size_t parameter_count(Mode mode);

// Throws an Error that shows the right spelling.
Settings parse_settings(std::span<const uint32_t> words);

}  // namespace h5warp
