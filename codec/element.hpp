// What a dataset's elements are made of.
#pragma once

#include <optional>

#include "codec/portable.hpp"

namespace h5warp {

enum class Kind : uint8_t {
  opaque = 0,    // Bits that must not change, whatever they mean.
  variable = 1,  // The bytes of a chunk whose size the dataset does not fix.
  unsigned_integer = 2,
  signed_integer = 3,
  ieee_float = 4,
  bfloat16 = 5,
};

constexpr bool is_float(Kind kind) { return kind == Kind::ieee_float || kind == Kind::bfloat16; }
constexpr bool is_integer(Kind kind) {
  return kind == Kind::unsigned_integer || kind == Kind::signed_integer;
}

// An element is `parts` numbers of one kind and size: two for a complex number, any number if it is opaque.
struct ElementType {
  Kind kind = Kind::opaque;
  uint32_t size = 1;
  bool big_endian = false;
  uint32_t parts = 1;

  [[nodiscard]] uint32_t part_size() const { return size / parts; }
  bool operator==(const ElementType&) const = default;
};

inline ElementType opaque_bytes(uint32_t size) { return {.kind = Kind::opaque, .size = size, .parts = size}; }

// Whether the format can describe such a type.
bool is_valid(ElementType type);

// Of a floating-point type, without the implied bit.
uint32_t mantissa_bits(ElementType type);

// The bits of the part nearest to `value`, unless it lies outside an integer type's range.
std::optional<uint64_t> round_to_type(double value, ElementType type);

// The bits of an element's part, whatever its byte order, or zero if it has no such part.
uint64_t part_of(const std::byte* element, ElementType type, uint32_t number);

}  // namespace h5warp
