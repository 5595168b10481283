#include "codec/spec.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <string>

#include "codec/error.hpp"
#include "codec/float_environment.hpp"

namespace h5warp {
namespace {

uint64_t checked_product(uint64_t product, uint64_t factor) {
  if (factor == 0) throw Error("a chunk must hold at least one element");
  if (factor > kMaxChunkBytes / product) {
    throw Error("a chunk may hold at most " + std::to_string(kMaxChunkBytes >> 20) +
                " MiB; choose smaller chunks");
  }
  return product * factor;
}

Mode mode_in_effect(const Settings& settings, ElementType type) {
  const bool zfp_type = (type.kind == Kind::ieee_float || type.kind == Kind::signed_integer) &&
                        (type.size == 4 || type.size == 8);
  if (!is_zfp(settings.mode) || !zfp_type) return Mode::lossless;
  return type.kind == Kind::ieee_float || settings.changes_integers ? settings.mode : Mode::zfp_reversible;
}

// The bits of the element nearest to `value`, unless it lies outside an integer type's range.
std::optional<uint64_t> round_to_type(double value, ElementType type) {
  const DefaultFloatEnvironment environment;
  if (type.kind == Kind::ieee_float) {
    return type.size == 4 ? bit_cast<uint32_t>(static_cast<float>(value)) : bit_cast<uint64_t>(value);
  }
  const double nearest = std::nearbyint(value);
  const double limit = std::ldexp(1.0, static_cast<int>(8 * type.size - 1));
  if (std::isnan(nearest) || nearest < -limit || nearest >= limit) return std::nullopt;
  return low_bits_or_all(static_cast<uint64_t>(static_cast<int64_t>(nearest)), 8 * type.size);
}

}  // namespace

Shape fold_shape(std::span<const uint64_t> dims) {
  Shape shape{1, 1, 1, 1, 1};
  int axis = 0;
  for (const uint64_t length : std::views::reverse(dims)) {
    if (length == 1) continue;
    shape[axis] = checked_product(shape[axis], length);
    axis = std::min(axis + 1, kAxes - 1);
  }
  return shape;
}

ChunkSpec make_spec(const Settings& settings, ElementType type, const Shape& shape,
                    std::optional<uint64_t> fill) {
  uint64_t bytes = checked_product(1, type.size);
  for (const uint32_t length : shape) bytes = checked_product(bytes, length);
  if (!std::ranges::is_partitioned(shape, [](uint32_t length) { return length > 1; })) {
    throw Error("the chunk's shape is not folded");
  }

  ChunkSpec spec{};
  spec.kind = type.kind;
  spec.big_endian = type.big_endian ? 1 : 0;
  spec.mode = mode_in_effect(settings, type);
  spec.element_size = type.size;
  spec.shape = shape;
  if (!is_lossy(spec.mode)) return spec;

  spec.parameters = settings.parameters;
  if (fill.value_or(0) != 0) {
    spec.kept_values |= ChunkSpec::kHasFill;
    spec.fill = split_words(fill.value_or(0));
  }
  if (const auto keep = settings.keep ? round_to_type(*settings.keep, type) : std::nullopt) {
    spec.kept_values |= ChunkSpec::kHasKeep;
    spec.keep = split_words(*keep);
  }
  return spec;
}

ChunkSpec make_variable_spec(uint64_t bytes) {
  return make_spec({}, {.kind = Kind::variable}, fold_shape(std::span(&bytes, 1)));
}

}  // namespace h5warp
