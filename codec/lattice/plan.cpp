#include "codec/lattice/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "codec/float_environment.hpp"
#include "codec/simd/lanes.hpp"

namespace h5warp::lattice {
namespace {

// With so few, a multiple of the step needs no rounding, so the bound needs no slack.
constexpr int kStepBits = 7;

// The first stretch of the lattice has codes of at most this many bits.
constexpr int kMostFirstStretchBits = 30;

Number make_number(ElementType type) {
  const uint32_t width = 8 * type.part_size();
  Number number{};
  number.size = type.part_size();
  number.floating = is_float(type.kind);
  number.is_signed = type.kind == Kind::signed_integer;
  number.big_endian = type.big_endian;
  number.sign_at = width - 1;
  number.most_unit_shift = width;
  if (number.floating) {
    const uint32_t mantissa = mantissa_bits(type);
    number.pad = width == 16 ? 23 - mantissa : 0;
    number.least_normal = uint64_t{1} << mantissa;
    number.infinity = low_bits(~uint64_t{0}, width - 1) >> mantissa << mantissa;
    number.most_unit_shift = (number.infinity >> mantissa) - 1 + mantissa;
  }
  return number;
}

// Exponents here are those of the word's float type, in which a 16-bit float is scaled.
template <class Word>
Lattice float_lattice(double tolerance, ElementType type, const Number& number) {
  using Float = FloatOf<Word>;
  using Limits = std::numeric_limits<Float>;
  const auto bits_of = [](double value) { return bit_cast<Word>(static_cast<Float>(value)); };
  const auto mantissa = static_cast<int>(mantissa_bits(type));
  const auto exponents = static_cast<int>(number.infinity >> mantissa);
  const int bias = Limits::max_exponent - 1;
  const int least = 1 - bias - mantissa;                      // Of the least positive value.
  const int most = std::min(exponents - 1 - bias - mantissa,  // Of the widest spacing,
                            bias - (Limits::digits - 1));     // unless the rounder would overflow.

  const double scaled = std::min(std::ldexp(tolerance, exponents / 2 - bias), std::ldexp(0.5, most));
  const int power = std::max(std::ilogb(std::max(2 * scaled, 0x1p-1074)), least);
  const int granule = std::max(power - (kStepBits - 1), least);
  const double step = std::ldexp(std::max(std::floor(std::ldexp(2 * scaled, -granule)), 1.0), granule);
  const int coarse_log2 = std::min(mantissa + 2 - kStepBits, kMostFirstStretchBits);
  const double significand = std::ldexp(step, -power);

  Lattice lattice{};
  lattice.step = bits_of(step);
  lattice.tolerance = bits_of(scaled) - (static_cast<Float>(scaled) > scaled ? 1 : 0);
  lattice.inverse_step = {bits_of(std::ldexp(1.0, -power / 2)),
                          bits_of(std::ldexp(1 / significand, power / 2 - power))};
  lattice.rounder = bits_of(std::ldexp(1.0, power + Limits::digits - 1));
  lattice.coarse_bits = bits_of(std::ldexp(1.0, power + coarse_log2)) >> number.pad;
  lattice.coarse_code = static_cast<uint64_t>(std::ceil(std::ldexp(1.0, coarse_log2) / significand));
  const uint64_t zero_code = lattice.coarse_code - (uint64_t{1} << coarse_log2);
  lattice.rounder_code = zero_code - lattice.rounder;
  lattice.exact_bits = bits_of(std::ldexp(1.0, power + mantissa)) >> number.pad;
  lattice.exact_code = zero_code + number.least_normal;
  return lattice;
}

Lattice make_lattice(double tolerance, ElementType type, const Number& number) {
  if (number.floating)
    return (number.size == 8 ? float_lattice<uint64_t> : float_lattice<uint32_t>)(tolerance, type, number);
  Lattice lattice{};
  lattice.tolerance = static_cast<uint64_t>(std::min(tolerance, std::ldexp(0.25, number.sign_at)));
  lattice.step = 2 * lattice.tolerance + 1;
  if (number.size < 4) lattice.short_step = Divisor::of(lattice.step);
  return lattice;
}

void add_kept_values(const ChunkSpec& spec, Plan& plan) {
  using enum KeptValue::Origin;
  const auto add = [&](std::optional<uint64_t> bits, KeptValue::Origin origin) {
    const std::span known(plan.kept.data(), plan.kept_count);
    // Zero is on every lattice, and what is near it must still round to it.
    if (bits.value_or(0) == 0 || std::ranges::find(known, bits, &KeptValue::bits) != known.end()) return;
    plan.kept[plan.kept_count++] = {.bits = bits.value_or(0), .origin = origin};
  };
  for (const WordPair& words : {spec.fill, spec.imaginary_fill, spec.keep})
    add(join_words(words[0], words[1]), declared);
  for (const double value : kHugeFills) add(round_to_type(value, spec.type()), huge);
  if (!is_lossy(spec.mode)) return;
  for (const double value : kPlausibleFills) add(round_to_type(value, spec.type()), plausible);
}

}  // namespace

Plan make_plan(const ChunkSpec& spec) {
  const DefaultFloatEnvironment environment;
  const ElementType type = spec.type();
  Plan plan{};
  plan.tiling = make_tiling(spec);
  plan.number = make_number(type);
  plan.mode = spec.mode;
  if (spec.mode == Mode::tolerance)
    plan.lattice = make_lattice(double_from_words(spec.parameters[0], spec.parameters[1]), type, plan.number);
  if (spec.mode == Mode::keep_bits) plan.dropped_bits = mantissa_bits(type) - spec.parameters[0];
  add_kept_values(spec, plan);
  return plan;
}

}  // namespace h5warp::lattice
