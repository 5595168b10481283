// Sources that ask HDF5 for each chunk.
#include <algorithm>
#include <cstring>

#include "codec/chunk/container.hpp"
#include "hdf5/id.hpp"
#include "hdf5/stored_dataset.hpp"

namespace h5warp::hdf5 {
namespace {

class BoxSource final : public ChunkSource {
 public:
  explicit BoxSource(const StoredDataset& dataset) : ChunkSource(dataset.layout), dataset_(dataset) {}

  [[nodiscard]] StoredChunk find(uint64_t number) const override {
    return {.number = number,
            .size = static_cast<uint32_t>(raw_bytes(layout().spec)),
            .form = StoredChunk::Form::raw};
  }

  StoredChunk load(StoredChunk chunk, const ChunkBoxes* wanted, std::byte* to,
                   unsigned /*threads*/) const override {
    const Library& library = dataset_.library;
    const size_t rank = layout().rank();
    Sizes start = to_sizes(layout().corner_of(chunk.number));
    const Sizes skipped = wanted != nullptr ? to_sizes(wanted->begin) : Sizes(rank);
    Sizes count(rank);
    for (size_t axis = 0; axis < rank; ++axis) {
      count[axis] = wanted != nullptr
                        ? wanted->end[axis] - skipped[axis]
                        : std::min<uint64_t>(layout().chunk_dims[axis], layout().dims[axis] - start[axis]);
      start[axis] += skipped[axis];
    }
    const Id in_file(library, library.H5Dget_space(dataset_.id), "reading the dataset's shape");
    const Id in_memory(
        library,
        library.H5Screate_simple(static_cast<int>(rank), to_sizes(layout().chunk_dims).data(), nullptr),
        "selecting");
    if (rank != 0) {
      check(
          library.H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr),
          "selecting");
      check(library.H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, skipped.data(), nullptr, count.data(),
                                        nullptr),
            "selecting");
    }
    std::memset(to, 0, chunk.size);  // HDF5 skips what has neither been written nor has a fill value.
    if (library.H5Dread(dataset_.id, dataset_.memory_type, in_memory, in_file, H5P_DEFAULT, to) < 0)
      dataset_.fail("reading the " + layout().describe(chunk.number));
    return chunk;
  }

  [[nodiscard]] bool serves_any_thread() const override { return false; }

 private:
  StoredDataset dataset_;
};

class StoredChunkSource final : public ChunkSource {
 public:
  explicit StoredChunkSource(const StoredDataset& dataset) : ChunkSource(dataset.layout), dataset_(dataset) {}

  [[nodiscard]] StoredChunk find(uint64_t number) const override {
    const uint64_t size = dataset_.size_of_chunk(number);
    if (size > dataset_.most_chunk_bytes + 4) report_damage(layout(), number, Fault::size);
    return {.number = number,
            .size = static_cast<uint32_t>(size),
            .form = size == 0 ? StoredChunk::Form::missing : StoredChunk::Form::coded};
  }

  StoredChunk load(StoredChunk chunk, const ChunkBoxes* /*wanted*/, std::byte* to,
                   unsigned /*threads*/) const override {
    const uint32_t mask = dataset_.read_chunk(chunk.number, {to, chunk.size});
    if (const auto described = dataset_.describe_chunk(chunk.number, mask, chunk.size)) return *described;
    if ((mask & 1) == 0 || chunk.size != raw_bytes(layout().spec) + 4)
      report_damage(layout(), chunk.number, Fault::size);
    // Unfiltered but for Fletcher's checksum.
    const Id type(dataset_.library, dataset_.library.H5Dget_type(dataset_.id), "reading the dataset's type");
    StoredDataset as_stored = dataset_;
    as_stored.memory_type = type;
    const BoxSource boxes(as_stored);
    return boxes.load(boxes.find(chunk.number), nullptr, to, 1);
  }

  [[nodiscard]] bool serves_any_thread() const override { return false; }

 private:
  StoredDataset dataset_;
};

}  // namespace

std::unique_ptr<ChunkSource> open_by_chunk(const StoredDataset& dataset) {
  return std::make_unique<StoredChunkSource>(dataset);
}

std::unique_ptr<ChunkSource> open_by_box(const StoredDataset& dataset) {
  return std::make_unique<BoxSource>(dataset);
}

}  // namespace h5warp::hdf5
