#include "codec/element.hpp"

#include <algorithm>
#include <cmath>

#include "codec/float_environment.hpp"

namespace h5warp {
namespace {

// To float16 or bfloat16. The significand's leading one, and any carry, add to the exponent.
uint64_t round_to_half(double value, int mantissa) {
  const int least_exponent = 2 - (1 << (14 - mantissa));
  const uint32_t infinity = 0x7fff >> mantissa << mantissa;
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | infinity | 1U << (mantissa - 1);
  const double magnitude = std::min(std::abs(value), 0x1p200);
  const int exponent = std::max(std::ilogb(std::max(magnitude, 0x1p-200)), least_exponent);
  const auto significand = static_cast<uint32_t>(std::nearbyint(std::ldexp(magnitude, mantissa - exponent)));
  return sign | std::min(((exponent - least_exponent) << mantissa) + significand, infinity);
}

std::optional<uint64_t> round_to_integer(double value, int width, bool is_signed) {
  const double nearest = std::nearbyint(value);
  const double end = std::ldexp(1.0, is_signed ? width - 1 : width);
  if (std::isnan(nearest) || nearest < (is_signed ? -end : 0) || nearest >= end) return std::nullopt;
  if (!is_signed) return static_cast<uint64_t>(nearest);
  return low_bits_or_all(static_cast<uint64_t>(static_cast<int64_t>(nearest)), width);
}

}  // namespace

bool is_valid(ElementType type) {
  if (type.parts == 0 || type.size % type.parts != 0) return false;
  const uint32_t size = type.part_size();
  if (!std::has_single_bit(size) || size > 8) return false;
  switch (type.kind) {
    case Kind::opaque: return true;
    case Kind::variable: return type.size == 1;
    case Kind::unsigned_integer:
    case Kind::signed_integer: return type.parts == 1;
    case Kind::ieee_float: return type.parts <= 2 && size >= 2;
    case Kind::bfloat16: return type.parts <= 2 && size == 2;
  }
  return false;
}

uint32_t mantissa_bits(ElementType type) {
  switch (type.part_size()) {
    case 2: return type.kind == Kind::bfloat16 ? 7 : 10;
    case 4: return 23;
    default: return 52;
  }
}

std::optional<uint64_t> round_to_type(double value, ElementType type) {
  const DefaultFloatEnvironment environment;
  const auto width = static_cast<int>(8 * type.part_size());
  if (!is_float(type.kind)) return round_to_integer(value, width, type.kind == Kind::signed_integer);
  if (width == 16) return round_to_half(value, static_cast<int>(mantissa_bits(type)));
  return width == 32 ? bit_cast<uint32_t>(static_cast<float>(value)) : bit_cast<uint64_t>(value);
}

uint64_t part_of(const std::byte* element, ElementType type, uint32_t number) {
  const size_t size = type.part_size();
  uint64_t bits = 0;
  if (number < type.parts) __builtin_memcpy(&bits, element + number * size, size);
  return type.big_endian ? swap_bytes(bits) >> (64 - 8 * size) : bits;
}

}  // namespace h5warp
