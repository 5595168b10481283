#pragma once

#include "codec/spec.hpp"
#include "hdf5/library.hpp"

namespace h5warp::hdf5 {

// A type counts as a number only if every detail of its format is the usual one. All others are opaque.
ElementType element_type_of(const Library& library, hid_t type);

}  // namespace h5warp::hdf5
