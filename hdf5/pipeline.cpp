#include "hdf5/pipeline.hpp"

#include <algorithm>
#include <array>

#include "hdf5/id.hpp"

namespace h5warp::hdf5 {

std::vector<PipelineEntry> pipeline_of(const Library& library, hid_t properties) {
  std::vector<PipelineEntry> entries(check(library.H5Pget_nfilters(properties), "counting the filters"));
  for (unsigned position = 0; position < entries.size(); ++position) {
    PipelineEntry& entry = entries[position];
    entry.words.resize(256);  // The most that HDF5 hands out.
    size_t count = entry.words.size();
    std::array<char, 64> name{};
    entry.id = check(library.H5Pget_filter2(properties, position, &entry.flags, &count, entry.words.data(),
                                            name.size() - 1, name.data(), nullptr),
                     "listing the filters");
    entry.words.resize(std::min(count, entry.words.size()));
    entry.name = name.data();
  }
  return entries;
}

}  // namespace h5warp::hdf5
