#include "hdf5/element_type.hpp"

#include "codec/error.hpp"

namespace h5warp::hdf5 {
namespace {

// Class and size do not tell: bfloat16 and float16 share both.
bool is_ieee(const Library& library, hid_t type, size_t size) {
  if (size == 1) return false;
  const size_t exponent_bits = 2 + 3 * std::countr_zero(size);  // 5, 8 or 11.
  const size_t mantissa_bits = 8 * size - 1 - exponent_bits;
  struct Fields {
    size_t sign_at, exponent_at, exponent_bits, mantissa_at, mantissa_bits;
    bool operator==(const Fields&) const = default;
  } fields{};
  return library.H5Tget_fields(type, &fields.sign_at, &fields.exponent_at, &fields.exponent_bits,
                               &fields.mantissa_at, &fields.mantissa_bits) >= 0 &&
         fields == Fields{8 * size - 1, mantissa_bits, exponent_bits, 0, mantissa_bits} &&
         library.H5Tget_ebias(type) == (size_t{1} << (exponent_bits - 1)) - 1 &&
         library.H5Tget_norm(type) == H5T_NORM_IMPLIED;
}

}  // namespace

ElementType element_type_of(const Library& library, hid_t type) {
  const size_t size = library.H5Tget_size(type);
  if (size == 0 || size > kMaxChunkBytes)
    throw Error("the element type's size is unknown, or larger than a chunk may be");
  const ElementType opaque{.kind = Kind::opaque, .size = static_cast<uint32_t>(size)};

  const H5T_class_t type_class = library.H5Tget_class(type);
  if ((type_class != H5T_INTEGER && type_class != H5T_FLOAT) || size > 8 || !std::has_single_bit(size))
    return opaque;
  const H5T_order_t order = library.H5Tget_order(type);
  if ((order != H5T_ORDER_LE && order != H5T_ORDER_BE) || library.H5Tget_precision(type) != 8 * size)
    return opaque;
  if (type_class == H5T_FLOAT && !is_ieee(library, type, size)) return opaque;

  Kind kind = Kind::ieee_float;
  if (type_class == H5T_INTEGER)
    kind = library.H5Tget_sign(type) == H5T_SGN_NONE ? Kind::unsigned_integer : Kind::signed_integer;
  return {.kind = kind, .size = opaque.size, .big_endian = order == H5T_ORDER_BE && size > 1};
}

}  // namespace h5warp::hdf5
