#include "codec/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

#include "codec/error.hpp"
#include "codec/float_environment.hpp"

namespace h5warp {
namespace {

// Through text, so that 1,1,3 is the same double as 0.001. What no double can hold gives zero.
ModeWords from_decimal(const ModeWords& words) {
  const int64_t exponent = -int64_t{static_cast<int32_t>(words[1])};
  const std::string text = std::to_string(words[0]) + "e" + std::to_string(exponent);
  // Apple's library lacks from_chars for doubles. Without a decimal point, the locale does not matter.
  const double value = std::strtod(text.c_str(), nullptr);
  const auto [low, high] = words_from_double(std::isinf(value) ? 0 : value);
  return {low, high};
}

struct Spelling {
  uint32_t number;
  Mode mode;
  size_t words;  // After the mode.
  const char* name;
  const char* example;
  ModeWords (*translate)(const ModeWords& words) = nullptr;  // If it is another spelling of that mode.
};

constexpr Spelling kSpellings[] = {
    {0, Mode::lossless, 0, "lossless", "it is spelled 0"},
    {1, Mode::tolerance, 2, "absolute error m x 10^-e", "0.001 is spelled 1,1,3", from_decimal},
    {2, Mode::tolerance, 2, "absolute error as a double",
     "0.001 is spelled 2,3539053052,1062232653 (a double is two words, low word first), or 2,0.001d in "
     "netCDF"},
    {3, Mode::keep_bits, 1, "kept mantissa bits", "10 bits are spelled 3,10"},
    {11, Mode::zfp_rate, 2, "zfp rate",
     "8 bits a value are spelled 11,0,1075838976 (a double is two words, low word first), or 11,8.0d in "
     "netCDF"},
    {12, Mode::zfp_precision, 1, "zfp precision", "16 bit planes are spelled 12,16"},
    {13, Mode::zfp_accuracy, 2, "zfp accuracy",
     "0.001 is spelled 13,3539053052,1062232653 (a double is two words, low word first), or 13,0.001d in "
     "netCDF"},
    {14, Mode::zfp_expert, 4, "zfp expert",
     "minbits 1, maxbits 512, maxprec 32 and minexp -10 are spelled 14,1,512,32,4294967286"},
    {15, Mode::zfp_reversible, 0, "zfp reversible", "it is spelled 15"},
};

[[noreturn]] void refuse(const Spelling& spelling, const std::string& cause) {
  throw Error("mode " + std::to_string(spelling.number) + " (" + spelling.name + "): " + cause + "; " +
              spelling.example);
}

const Spelling& find_spelling(uint32_t first_word) {
  std::string known;
  for (const Spelling& spelling : kSpellings) {
    if (first_word % kIntegersToo == spelling.number && first_word < 2 * kCompact) return spelling;
    known += std::to_string(spelling.number) + " (" + spelling.name + "), ";
  }
  throw Error("unknown mode " + std::to_string(first_word) + "; the modes are " + known +
              "each plus 100 to change integers too, and those below 11 plus 200 to be compact");
}

std::string print(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

void check_count(const Spelling& spelling, size_t count) {
  const bool may_keep = is_lossy(spelling.mode);
  if (count == spelling.words || (may_keep && count == spelling.words + 2)) return;
  std::string cause = "it takes " + std::to_string(spelling.words) + " more words";
  if (may_keep) cause += " (" + std::to_string(spelling.words + 2) + " with a value to keep)";
  cause += ", not " + std::to_string(count);
  if (spelling.mode == Mode::lossless) cause += " (a typed 0.001 becomes 0; that tolerance is 1,1,3)";
  refuse(spelling, cause);
}

void check_positive(const Spelling& spelling, const char* name, double value) {
  if (std::isnormal(value) && value > 0) return;
  std::string cause =
      std::string("the ") + name + " must be positive, finite and not subnormal, but is " + print(value);
  if (value == 0) cause += " (the tools turn a typed fraction into 0)";
  refuse(spelling, cause);
}

void check_range(const Spelling& spelling, const char* name, int64_t value, int64_t least, int64_t most) {
  if (value >= least && value <= most) return;
  refuse(spelling, std::string(name) + " must be from " + std::to_string(least) + " to " +
                       std::to_string(most) + ", but is " + std::to_string(value));
}

void check_parameters(const Spelling& spelling, const ModeWords& words) {
  const double real = double_from_words(words[0], words[1]);
  switch (spelling.mode) {
    case Mode::tolerance:
    case Mode::zfp_accuracy: check_positive(spelling, "tolerance", real); break;
    case Mode::keep_bits: check_range(spelling, "the number of bits", words[0], 1, 52); break;
    case Mode::zfp_precision: check_range(spelling, "the precision", words[0], 1, kZfpMaxPrecision); break;
    case Mode::zfp_rate:
      check_positive(spelling, "rate", real);
      if (real > 64) refuse(spelling, "the rate must be at most 64 bits a value, but is " + print(real));
      break;
    case Mode::zfp_expert:
      check_range(spelling, "minbits", words[0], 0, kZfpMaxBits);
      check_range(spelling, "maxbits", words[1], std::max(words[0], 1U), UINT32_MAX);
      check_range(spelling, "maxprec", words[2], 1, kZfpMaxPrecision);
      check_range(spelling, "minexp", static_cast<int32_t>(words[3]), kZfpMinExponent, 1023);
      break;
    case Mode::lossless:
    case Mode::zfp_reversible: break;
  }
}

}  // namespace

size_t parameter_count(Mode mode) { return find_spelling(static_cast<uint32_t>(mode)).words; }

Settings parse_settings(std::span<const uint32_t> words) {
  if (words.empty()) return {};
  const DefaultFloatEnvironment environment;
  const Spelling& spelling = find_spelling(words[0]);
  const std::span<const uint32_t> rest = words.subspan(1);
  check_count(spelling, rest.size());

  Settings settings;
  settings.mode = spelling.mode;
  settings.changes_integers = changes_integers(words[0]);
  settings.is_compact = is_compact(words[0]);
  if (settings.is_compact && is_zfp(settings.mode))
    refuse(spelling, "200 may be added only to the lattice's modes, since zfp has no compact coding");
  std::ranges::copy(rest.first(spelling.words), settings.parameters.begin());
  if (spelling.translate != nullptr) settings.parameters = spelling.translate(settings.parameters);
  check_parameters(spelling, settings.parameters);
  if (rest.size() > spelling.words)
    settings.keep = double_from_words(rest[spelling.words], rest[spelling.words + 1]);
  return settings;
}

}  // namespace h5warp
