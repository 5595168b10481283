// Storing coded chunks in a dataset, around its filters.
#pragma once

#include "hdf5/stored_dataset.hpp"

namespace h5warp::hdf5 {

class ChunkWriter {
 public:
  static bool suits(const StoredDataset& dataset);

  explicit ChunkWriter(const StoredDataset& dataset) : dataset_(dataset) {}

  void operator()(uint64_t number, std::span<const std::byte> chunk);

 private:
  void clear_mask(uint64_t number) const;
  void write(uint64_t number, std::span<const std::byte> bytes) const;

  const StoredDataset& dataset_;
  std::vector<std::byte> summed_;
};

}  // namespace h5warp::hdf5
