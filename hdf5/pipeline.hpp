// The filters of a dataset's creation properties.
#pragma once

#include <string>
#include <vector>

#include "hdf5/library.hpp"

namespace h5warp::hdf5 {

struct PipelineEntry {
  H5Z_filter_t id = 0;
  unsigned flags = 0;
  std::vector<std::uint32_t> words;
  std::string name;
};

std::vector<PipelineEntry> pipeline_of(const Library& library, hid_t properties);

}  // namespace h5warp::hdf5
