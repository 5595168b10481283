// A NumPy array cut into chunks, as HDF5 would cut it.
#pragma once

#include "bench/native/interface.hpp"
#include "tests/support/chunks.hpp"

namespace h5warp::bench {

class ChunkedArray {
 public:
  explicit ChunkedArray(const Job& job);

  [[nodiscard]] const ChunkSpec& spec() const { return spec_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t chunk_count() const { return chunk_count_; }

  // Where a chunk lies in a copy of the array that starts at `array`.
  [[nodiscard]] Region region(size_t chunk, std::byte* array) const;
  // Padded with zeros where it overhangs the array.
  [[nodiscard]] Bytes values(size_t chunk) const;

 private:
  const Job& job_;
  ChunkSpec spec_;
  size_t size_;
  size_t chunk_count_ = 1;
};

}  // namespace h5warp::bench
