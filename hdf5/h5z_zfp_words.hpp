// The parameters that H5Z-ZFP stores with a dataset: its versions, and then the header of a libzfp stream.
#pragma once

#include "hdf5/filter_words.hpp"

namespace h5warp::hdf5 {

constexpr int kH5zZfpId = 32013;

// The user's words under which our zfp codec has the same blocks. Empty if there are none, and only H5Z-ZFP
// can tell the values. Throws if the parameters are of a newer zfp, or of another dataset.
std::vector<uint32_t> settings_of_h5z_zfp(std::span<const uint32_t> stored, ElementType type,
                                          const Shape& shape);

}  // namespace h5warp::hdf5
