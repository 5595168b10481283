#include "hdf5/chunk_writer.hpp"

#include <algorithm>

namespace h5warp::hdf5 {
namespace {

// As HDF5 has it: over big-endian pairs of bytes, and with 65535 in place of 0 unless all of them are zeros.
uint32_t fletcher32(std::span<const std::byte> chunk) {
  constexpr uint64_t kModulus = 65535;
  constexpr size_t kPiece = 1 << 20;  // Within which the sums cannot overflow.
  uint64_t sum = 0;
  uint64_t sum_of_sums = 0;
  for (size_t first = 0; first < chunk.size(); first += kPiece) {
    for (size_t i = first; i < std::min(first + kPiece, chunk.size()); i += 2)
      sum_of_sums += sum +=
          std::to_integer<uint32_t>(chunk[i]) << 8 | std::to_integer<uint32_t>(chunk[i + 1]);
    sum = (sum - 1) % kModulus + 1;
    sum_of_sums = (sum_of_sums - 1) % kModulus + 1;
  }
  return sum_of_sums << 16 | sum;
}

}  // namespace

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
