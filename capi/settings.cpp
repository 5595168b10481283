#include <algorithm>

#include "capi/status.hpp"

namespace {

using h5warp::Mode;

// A count beyond the array is refused later.
h5warp_settings with_words(h5warp_settings settings, std::span<const uint32_t> words) {
  for (const uint32_t word : words) {
    if (settings.count < h5warp::kMaxUserWords) settings.words[settings.count] = word;
    ++settings.count;
  }
  return settings;
}

h5warp_settings settings_of(Mode mode, std::span<const uint32_t> words = {}) {
  return with_words({.count = 1, .words = {static_cast<uint32_t>(mode)}}, words);
}

}  // namespace

h5warp::Settings h5warp::capi::parse(const h5warp_settings& settings) {
  if (settings.count > kMaxUserWords)
    throw Error("the settings have more than 7 words; only one value can be kept");
  return parse_settings({settings.words, settings.count});
}

h5warp_settings h5warp_lossless() { return settings_of(Mode::lossless); }
h5warp_settings h5warp_tolerance(double absolute_error) {
  return settings_of(Mode::tolerance, h5warp::words_from_double(absolute_error));
}
h5warp_settings h5warp_keepbits(uint32_t mantissa_bits) {
  return settings_of(Mode::keep_bits, {&mantissa_bits, 1});
}
h5warp_settings h5warp_zfp_rate(double bits) {
  return settings_of(Mode::zfp_rate, h5warp::words_from_double(bits));
}
h5warp_settings h5warp_zfp_precision(uint32_t planes) {
  return settings_of(Mode::zfp_precision, {&planes, 1});
}
h5warp_settings h5warp_zfp_accuracy(double absolute_error) {
  return settings_of(Mode::zfp_accuracy, h5warp::words_from_double(absolute_error));
}
h5warp_settings h5warp_zfp_reversible() { return settings_of(Mode::zfp_reversible); }

h5warp_settings h5warp_zfp_expert(uint32_t minbits, uint32_t maxbits, uint32_t maxprec, int32_t minexp) {
  return settings_of(Mode::zfp_expert, std::array{minbits, maxbits, maxprec, static_cast<uint32_t>(minexp)});
}

h5warp_settings h5warp_keeping(h5warp_settings settings, double value) {
  return with_words(settings, h5warp::words_from_double(value));
}

h5warp_settings h5warp_with_integers(h5warp_settings settings) {
  if (settings.words[0] < h5warp::kIntegersToo) settings.words[0] += h5warp::kIntegersToo;
  return settings;
}
