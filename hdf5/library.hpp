// The host program's HDF5 library, found at run time. Linking one would bring in a second copy, in which
// the host's ids mean nothing; and one process may hold several.
#pragma once

#include <hdf5.h>

#include <cstddef>

namespace h5warp::hdf5 {

// Only names that every version from 1.10 on exports with the same signature.
#define H5WARP_HDF5_FUNCTIONS(X) \
  X(H5Pfill_value_defined)       \
  X(H5Pget_chunk)                \
  X(H5Pget_fill_value)           \
  X(H5Pget_filter2)              \
  X(H5Pget_nfilters)             \
  X(H5Pmodify_filter)            \
  X(H5Tclose)                    \
  X(H5Tget_class)                \
  X(H5Tget_ebias)                \
  X(H5Tget_fields)               \
  X(H5Tget_member_name)          \
  X(H5Tget_member_offset)        \
  X(H5Tget_member_type)          \
  X(H5Tget_nmembers)             \
  X(H5Tget_norm)                 \
  X(H5Tget_order)                \
  X(H5Tget_precision)            \
  X(H5Tget_sign)                 \
  X(H5Tget_size)                 \
  X(H5Tget_super)

class Library {
 public:
  // The library whose code is at `address`, as a callback's return address is.
  static const Library& containing(const void* address);

  explicit Library(void* handle);

  // Throws unless the functions below were found. The other members work without any of HDF5's.
  void require_functions() const;

#define H5WARP_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  H5WARP_HDF5_FUNCTIONS(H5WARP_DECLARE)
#undef H5WARP_DECLARE

  // For buffers that the library will free, or has allocated.
  [[nodiscard]] void* allocate(std::size_t bytes) const;
  void release(void* buffer) const;

  // Any other call to the library erases the message, so this must come last.
  void push_error(const char* callback, const char* message) const;

 private:
  void* handle_;
  const char* missing_ = nullptr;
  decltype(&::H5allocate_memory) allocate_;
  decltype(&::H5free_memory) release_;
};

}  // namespace h5warp::hdf5
