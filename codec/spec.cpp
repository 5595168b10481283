#include "codec/spec.hpp"

#include <algorithm>
#include <ranges>
#include <string>

#include "codec/error.hpp"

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

Mode zfp_mode_in_effect(const Settings& settings, ElementType type) {
  if ((type.kind != Kind::ieee_float && type.kind != Kind::signed_integer) || type.parts != 1 ||
      type.size < 4)
    return Mode::lossless;
  return type.kind == Kind::ieee_float || settings.changes_integers ? settings.mode : Mode::zfp_reversible;
}

Mode mode_in_effect(const Settings& settings, ElementType type) {
  const ModeWords& words = settings.parameters;
  const auto if_it_suits = [&](bool suits) { return suits ? settings.mode : Mode::lossless; };
  switch (settings.mode) {
    case Mode::lossless: break;
    case Mode::tolerance:
      return if_it_suits(is_float(type.kind) || (is_integer(type.kind) && settings.changes_integers &&
                                                 double_from_words(words[0], words[1]) >= 1));
    case Mode::keep_bits: return if_it_suits(is_float(type.kind) && words[0] < mantissa_bits(type));
    case Mode::zfp_rate:
    case Mode::zfp_precision:
    case Mode::zfp_accuracy:
    case Mode::zfp_expert:
    case Mode::zfp_reversible: return zfp_mode_in_effect(settings, type);
  }
  return Mode::lossless;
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
                    std::optional<uint64_t> fill, uint64_t imaginary_fill) {
  if (!is_valid(type)) throw Error("the element type's kind, size and parts do not fit together");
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
  spec.parts = type.parts;
  spec.shape = shape;
  spec.flags = settings.is_compact && type.kind != Kind::variable ? ChunkSpec::kIsCompact : 0;
  if (!is_lossy(spec.mode)) return spec;

  spec.parameters = settings.parameters;
  if (fill.value_or(0) != 0) {
    spec.flags |= ChunkSpec::kHasFill;
    spec.fill = split_words(fill.value_or(0));
  }
  spec.imaginary_fill = split_words(imaginary_fill);
  if (const auto keep = settings.keep ? round_to_type(*settings.keep, type) : std::nullopt) {
    spec.flags |= ChunkSpec::kHasKeep;
    spec.keep = split_words(*keep);
  }
  return spec;
}

ChunkSpec make_variable_spec(uint64_t bytes) {
  return make_spec({}, {.kind = Kind::variable}, fold_shape(std::span(&bytes, 1)));
}

}  // namespace h5warp
