// What the sources need to know of how a dataset is stored.
#pragma once

#include <memory>

#include "direct/array/source.hpp"
#include "hdf5/library.hpp"

namespace h5warp::hdf5 {

static_assert(sizeof(hsize_t) == sizeof(uint64_t));
using Sizes = std::vector<hsize_t>;

inline Sizes to_sizes(const Coordinates& coordinates) { return {coordinates.begin(), coordinates.end()}; }

struct StoredDataset {
  const Library& library;
  hid_t id;
  hid_t memory_type;
  ArrayLayout layout;
  // These are for a dataset whose chunks are h5warp's.
  bool has_fletcher32 = false;
  bool has_raw_edges =
      false;  // Chunks that overhang the dataset skip the filters, though their masks say not.

  // Of a chunk with that mask and size. Nothing if only HDF5 can verify it.
  [[nodiscard]] std::optional<StoredChunk> describe_chunk(uint64_t number, unsigned skipped_filters,
                                                          uint64_t size) const;
};

// Null unless the chunks' addresses can be listed in linear time and trusted, and the file read directly.
std::unique_ptr<ChunkSource> open_by_address(const StoredDataset& dataset);

// Through H5Dread_chunk, a chunk at a time.
std::unique_ptr<ChunkSource> open_by_chunk(const StoredDataset& dataset);

// Through H5Dread, with the layout's chunks as mere boxes. It serves any dataset.
std::unique_ptr<ChunkSource> open_by_box(const StoredDataset& dataset);

}  // namespace h5warp::hdf5
