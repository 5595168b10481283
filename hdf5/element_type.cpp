#include "hdf5/element_type.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <string>

#include "hdf5/id.hpp"

// NOLINTBEGIN(misc-no-recursion): types nest.
namespace h5warp::hdf5 {
namespace {

constexpr int kComplexClass = 11;  // H5T_COMPLEX, which the headers before HDF5 2 lack.

ElementType element_type_of_new(const Library& library, hid_t type) {
  return element_type_of(library, Id(library, type, "describing the element type"));
}

// Class and size do not tell: bfloat16 and float16 share both.
bool has_layout(const Library& library, hid_t type, ElementType element) {
  if (!is_valid(element)) return false;
  const size_t sign_at = 8 * element.size - 1;
  const size_t mantissa = mantissa_bits(element);
  struct Fields {
    size_t sign_at, exponent_at, exponent_bits, mantissa_at, mantissa_bits;
    bool operator==(const Fields&) const = default;
  } fields{};
  return library.H5Tget_fields(type, &fields.sign_at, &fields.exponent_at, &fields.exponent_bits,
                               &fields.mantissa_at, &fields.mantissa_bits) >= 0 &&
         fields == Fields{sign_at, mantissa, sign_at - mantissa, 0, mantissa} &&
         library.H5Tget_ebias(type) == (size_t{1} << (fields.exponent_bits - 1)) - 1 &&
         library.H5Tget_norm(type) == H5T_NORM_IMPLIED;
}

ElementType number_type(const Library& library, hid_t type, uint32_t size, bool floating) {
  const H5T_order_t order = library.H5Tget_order(type);
  ElementType element{.kind = Kind::opaque, .size = size, .big_endian = order == H5T_ORDER_BE && size > 1};
  if (!is_valid(element) || (order != H5T_ORDER_LE && order != H5T_ORDER_BE)) return opaque_bytes(size);
  if (library.H5Tget_precision(type) != size_t{8} * size) return element;
  if (!floating) {
    element.kind = library.H5Tget_sign(type) == H5T_SGN_NONE ? Kind::unsigned_integer : Kind::signed_integer;
    return element;
  }
  for (const Kind kind : {Kind::ieee_float, Kind::bfloat16}) {
    ElementType candidate = element;
    candidate.kind = kind;
    if (has_layout(library, type, candidate)) return candidate;
  }
  return element;
}

// `size` bytes of `base`'s parts.
ElementType repeated(ElementType base, uint32_t size, Kind kind) {
  const ElementType element{
      .kind = kind, .size = size, .big_endian = base.big_endian, .parts = size / base.part_size()};
  return is_valid(element) && element.part_size() == base.part_size() ? element : opaque_bytes(size);
}

std::string member_name(const Library& library, hid_t type, unsigned member) {
  char* text = library.H5Tget_member_name(type, member);
  std::string name = text == nullptr ? "" : text;
  library.release(text);
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return name;
}

// As h5py, netCDF, MATLAB and others write them. Any other pair, such as a position, must stay exact.
// The real part must lie first. The members' numbers do not tell, and change when HDF5 converts the type.
bool names_complex_parts(const Library& library, hid_t type) {
  const unsigned first = library.H5Tget_member_offset(type, 0) == 0 ? 0 : 1;
  const std::string names = member_name(library, type, first) + " " + member_name(library, type, 1 - first);
  return names == "r i" || names == "re im" || names == "real imag" || names == "real imaginary";
}

// Its parts are the largest that straddle no member, so that each varies like a number.
ElementType compound_type(const Library& library, hid_t type, uint32_t size) {
  const int members = library.H5Tget_nmembers(type);
  if (members <= 0) return opaque_bytes(size);
  const ElementType first = element_type_of_new(library, library.H5Tget_member_type(type, 0));
  size_t part_size = size;
  bool alike = true;
  for (int i = 0; i < members; ++i) {
    const ElementType member = element_type_of_new(library, library.H5Tget_member_type(type, i));
    if (member.big_endian != first.big_endian) return opaque_bytes(size);
    part_size = std::gcd(std::gcd(part_size, member.part_size()), library.H5Tget_member_offset(type, i));
    alike = alike && member == first;
  }
  const bool complex = members == 2 && alike && is_float(first.kind) && size == 2 * first.part_size() &&
                       names_complex_parts(library, type);
  const ElementType part{.size = static_cast<uint32_t>(part_size),
                         .big_endian = first.big_endian && part_size > 1};
  return repeated(part, size, complex ? first.kind : Kind::opaque);
}

}  // namespace

ElementType element_type_of(const Library& library, hid_t type) {
  const size_t size = library.H5Tget_size(type);
  if (size == 0 || size > kMaxChunkBytes)
    throw Error("the element type's size is unknown, or larger than a chunk may be");

  switch (const int type_class = library.H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_FLOAT: return number_type(library, type, size, type_class == H5T_FLOAT);
    case H5T_COMPOUND: return compound_type(library, type, size);
    case H5T_ENUM:
    case H5T_ARRAY:
      return repeated(element_type_of_new(library, library.H5Tget_super(type)), size, Kind::opaque);
    case kComplexClass: {
      const ElementType part = element_type_of_new(library, library.H5Tget_super(type));
      return repeated(part, size, part.kind);
    }
    default: return opaque_bytes(size);
  }
}

}  // namespace h5warp::hdf5
// NOLINTEND(misc-no-recursion)
