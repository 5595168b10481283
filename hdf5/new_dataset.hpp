#pragma once

#include "hdf5/filter_words.hpp"
#include "hdf5/library.hpp"

namespace h5warp::hdf5 {

// All but the user's words.
FilterWords describe_dataset(const Library& library, hid_t properties, hid_t type);

// Checks the filter's settings in a new dataset's creation property list, and completes its parameters.
// They may be another dataset's completed ones, as when a tool copies it into other chunks.
void prepare_dataset(const Library& library, hid_t properties, hid_t type);

}  // namespace h5warp::hdf5
