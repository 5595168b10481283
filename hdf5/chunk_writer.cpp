#include "hdf5/chunk_writer.hpp"

#include <algorithm>

#include "hdf5/fletcher32.hpp"

namespace h5warp::hdf5 {

bool ChunkWriter::suits(const StoredDataset& dataset) {
  const Library& library = dataset.library;
  return dataset.is_ours && !dataset.has_raw_edges && library.write_chunk != nullptr &&
         !library.uses_mpi(dataset.id);  // Whose ranks must allocate together.
}

void ChunkWriter::operator()(uint64_t number, std::span<const std::byte> chunk) {
  if (dataset_.has_fletcher32) {
    const auto sum = std::bit_cast<std::array<std::byte, 4>>(fletcher32(chunk));
    summed_.assign(chunk.begin(), chunk.end());
    summed_.insert(summed_.end(), sum.begin(), sum.end());
    chunk = summed_;
  }
  // Where a chunk keeps its size, HDF5 keeps the mask too, and would go on skipping the filter for one that
  // was stored unfiltered.
  if (chunk.size() - raw_bytes(dataset_.layout.spec) <= 4) write(number, chunk.first(chunk.size() - 8));
  write(number, chunk);
}

void ChunkWriter::write(uint64_t number, std::span<const std::byte> bytes) const {
  const Sizes corner = to_sizes(dataset_.layout.corner_of(number));
  if (dataset_.library.write_chunk(dataset_.id, H5P_DEFAULT, 0, corner.data(), bytes.size(), bytes.data()) <
      0)
    dataset_.fail("writing the " + dataset_.layout.describe(number));
}

}  // namespace h5warp::hdf5
