// An open dataset as a source of chunks. Nothing here takes a lock, so the caller holds whichever its HDF5
// needs.
#pragma once

#include <memory>

#include "direct/array/source.hpp"
#include "hdf5/library.hpp"

namespace h5warp::hdf5 {

// It borrows the dataset's id and the type's. If the source does not serve any thread, then reading from it
// calls HDF5.
//
// Values arrive as `memory_type`, though maybe in the other byte order. With `only`, no other selection will
// be read, and a few chunks among many are not worth a listing of all.
std::unique_ptr<ChunkSource> open_dataset(const Library& library, hid_t dataset, hid_t memory_type,
                                          const Selection* only = nullptr);

// If a dataset's chunks are H5Z-ZFP's, the user's words for one that can store its source's chunks as they
// are. Otherwise none.
std::vector<uint32_t> settings_to_keep_streams(const Library& library, hid_t dataset);

// For a chunked dataset. With an extensible array for an index, and the unlimited axis not first, HDF5 pairs
// coordinates with the addresses of other chunks.
bool lists_wrong_addresses(const Library& library, hid_t dataset);

// Whether a source stays valid. Otherwise the dataset may change, and needs a new one for each read.
bool is_unchanging(const Library& library, hid_t dataset);

}  // namespace h5warp::hdf5
