#include "hdf5/h5z_zfp_words.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "codec/bit_reader.hpp"
#include "hdf5/id.hpp"

namespace h5warp::hdf5 {
namespace {

constexpr uint32_t kSignature = 0x70667a;  // "zfp"
constexpr uint32_t kCodecVersion = 5;

// The fields of a stream's header in turn, and zeros after them.
class HeaderFields {
 public:
  // A big-endian host stores the header's bytes as words of its own order.
  explicit HeaderFields(std::span<const uint32_t> words) : big_endian_(low_bits(words[0], 24) != kSignature) {
    std::ranges::transform(words.first(lesser(words.size(), kMostWords)), words_.begin(),
                           [&](uint32_t word) { return big_endian_ ? __builtin_bswap32(word) : word; });
  }

  [[nodiscard]] bool is_big_endian() const { return big_endian_; }

  uint64_t next(uint32_t bits) {
    const WordReader reader{reinterpret_cast<const std::byte*>(words_.data()), kMostWords};
    return low_bits(reader.peek64(std::exchange(position_, position_ + bits)), bits);
  }

 private:
  static constexpr uint32_t kMostWords = 5;

  bool big_endian_;
  std::array<uint32_t, kMostWords + 4> words_{};
  uint32_t position_ = 0;
};

// Before 1.1, H5Z-ZFP stored only zfp's release, whose minor number was its codec's until 1.0.
uint32_t codec_version(uint32_t versions) {
  if (low_bits(versions, 12) >= 0x110) return versions >> 12 & 15;
  return versions >> 24 == 0 ? versions >> 20 : kCodecVersion;
}

struct Limits {
  uint32_t min_bits = 1;
  uint32_t max_bits = kZfpMaxBits;
  uint32_t max_planes = kZfpMaxPrecision;
  int32_t min_exponent = kZfpMinExponent;  // Any less means reversible.
};

Limits read_limits(HeaderFields& fields) {
  constexpr uint32_t kFirstPrecision = 2048;
  constexpr uint32_t kReversible = kFirstPrecision + 128;
  constexpr uint32_t kSpelledOut = 4095;
  const auto next = [&](uint32_t bits) { return static_cast<uint32_t>(fields.next(bits)); };
  const uint32_t mode = next(12);
  if (mode < kFirstPrecision) return {.min_bits = mode + 1, .max_bits = mode + 1};
  if (mode < kReversible) return {.max_planes = mode - kFirstPrecision + 1};
  if (mode < kSpelledOut)
    return {.min_exponent = static_cast<int32_t>(mode - kReversible) - 1 + kZfpMinExponent};
  return {.min_bits = next(15) + 1,
          .max_bits = next(15) + 1,
          .max_planes = next(7) + 1,
          .min_exponent = static_cast<int32_t>(next(15)) - 16495};
}

// The plainest mode with those limits.
std::vector<uint32_t> spell(const Limits& limits, ElementType type, uint32_t cells) {
  const auto& [min_bits, max_bits, max_planes, min_exponent] = limits;
  const bool floating = type.kind == Kind::ieee_float;
  const auto number = [&](Mode mode) { return static_cast<uint32_t>(mode) + (floating ? 0 : kIntegersToo); };
  const auto with_double = [&](Mode mode, double value) {
    return std::vector{number(mode), words_from_double(value)[0], words_from_double(value)[1]};
  };
  const uint32_t exponent_bits = floating ? 8 * type.size - 1 - mantissa_bits(type) : 0;
  if (max_bits <= exponent_bits || min_bits > lesser(max_bits, kZfpMaxBits) ||
      max_planes > kZfpMaxPrecision || min_exponent > 1023)
    return {};

  constexpr uint32_t kLongestHeader = 19;
  const bool any_length = min_bits == 1 && max_bits >= kLongestHeader + (kZfpMaxPrecision + 1) * cells - 1;
  const bool all_planes = max_planes == kZfpMaxPrecision;
  if (min_exponent < kZfpMinExponent)
    return any_length ? std::vector{static_cast<uint32_t>(Mode::zfp_reversible)} : std::vector<uint32_t>{};
  if (any_length && min_exponent == kZfpMinExponent) return {number(Mode::zfp_precision), max_planes};
  if (const double tolerance = std::ldexp(1.0, min_exponent);
      any_length && all_planes && min_exponent >= -1022)
    return with_double(Mode::zfp_accuracy, tolerance);
  if (min_bits == max_bits && max_bits <= 64 * cells && all_planes && min_exponent == kZfpMinExponent)
    return with_double(Mode::zfp_rate, static_cast<double>(max_bits) / cells);
  return {number(Mode::zfp_expert), min_bits, max_bits, max_planes, static_cast<uint32_t>(min_exponent)};
}

}  // namespace

std::vector<uint32_t> settings_of_h5z_zfp(std::span<const uint32_t> stored, ElementType type,
                                          const Shape& shape) {
  if (stored.size() < 4) return {};
  HeaderFields fields(stored.subspan(1));
  if (fields.next(24) != kSignature) return {};
  if (const uint64_t version = greater(fields.next(8), codec_version(stored[0])); version > kCodecVersion) {
    throw LibraryError("H5Z-ZFP wrote the dataset with version " + std::to_string(version) +
                       " of zfp's codec, and h5warp knows only version " + std::to_string(kCodecVersion) +
                       "; it needs a newer H5Z-ZFP");
  }
  const bool floating = type.kind == Kind::ieee_float;
  if ((!floating && !is_integer(type.kind)) || type.parts != 1 || type.big_endian != fields.is_big_endian())
    return {};

  const uint64_t kind = fields.next(2);
  const uint32_t rank = fields.next(2) + 1;
  Shape stream_shape{1, 1, 1, 1, 1};
  for (uint32_t axis = 0; axis < rank; ++axis) stream_shape[axis] = fields.next(48 / rank) + 1;
  if (floating != (kind >= 2) || type.size != 4U << kind % 2 || stream_shape != shape || shape[rank - 1] == 1)
    throw LibraryError("the dataset's H5Z-ZFP parameters are damaged: they have another type or chunk shape");
  return spell(read_limits(fields), type, 1U << 2 * rank);
}

}  // namespace h5warp::hdf5
