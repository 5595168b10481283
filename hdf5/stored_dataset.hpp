// What readers and writers need to know of how a dataset is stored.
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
  bool is_writable = false;
  bool is_ours = false;  // Whether we can decode its chunks. If not, the layout's are mere boxes.
  bool has_fletcher32 = false;
  // Chunks that overhang the dataset skip the filters, though their masks say not.
  bool has_raw_edges = false;
  uint64_t most_chunk_bytes = 0;  // Without Fletcher's checksum.
  // If its chunks are H5Z-ZFP's streams: the user's words under which ours have the same blocks.
  std::vector<uint32_t> stream_settings;

  [[nodiscard]] bool has_streams() const { return !stream_settings.empty(); }

  // A chunk that is still in HDF5's cache has no address, or an old one.
  void flush() const;
  // With the cause of the last call's failure.
  [[noreturn]] void fail(const std::string& action) const;

  // Zero for a chunk that was never written.
  [[nodiscard]] uint64_t size_of_chunk(uint64_t number) const;
  // Gives its mask of skipped filters. Throws unless it still has that size.
  [[nodiscard]] uint32_t read_chunk(uint64_t number, std::span<std::byte> to) const;

  // Of a chunk with that mask and size. Nothing if only HDF5 can verify it.
  [[nodiscard]] std::optional<StoredChunk> describe_chunk(uint64_t number, unsigned skipped_filters,
                                                          uint64_t size) const;
};

// Empty unless the dataset is chunked.
Coordinates chunk_dims_of(const Library& library, hid_t properties);

enum class Access : uint8_t { read, write };

StoredDataset inspect_dataset(const Library& library, hid_t dataset, hid_t memory_type, Access access);

// Boxes for H5Dread and H5Dwrite. They are whole chunks of the shape `box`, if that is not empty, so that
// HDF5 takes each once.
Coordinates box_dims(const Coordinates& dims, Coordinates box, uint32_t element_size);

// Null unless the chunks' addresses can be listed in linear time and trusted, and the file read directly.
std::unique_ptr<ChunkSource> open_by_address(const StoredDataset& dataset);

// Through H5Dread_chunk, a chunk at a time.
std::unique_ptr<ChunkSource> open_by_chunk(const StoredDataset& dataset);

// Takes either of those two for a dataset that has streams.
std::unique_ptr<ChunkSource> index_streams(const StoredDataset& dataset,
                                           std::unique_ptr<ChunkSource> streams);

// Through H5Dread, with the layout's chunks as mere boxes. It serves any dataset.
std::unique_ptr<ChunkSource> open_by_box(const StoredDataset& dataset);

}  // namespace h5warp::hdf5
