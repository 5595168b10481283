// The filter as HDF5 sees it. No exception leaves its callbacks.
#pragma once

#include "hdf5/library.hpp"

namespace h5warp {

extern const H5Z_class2_t kFilterClass;

// For a program that has this code already, and so needs no plugin.
void register_filter(const hdf5::Library& library);

}  // namespace h5warp
