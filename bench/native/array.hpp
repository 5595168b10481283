// A NumPy array cut into chunks, as HDF5 would cut it.
#pragma once

#include <exception>
#include <string>

#include "tests/support/chunks.hpp"

namespace h5warp::bench {

// Mirrored in native.py. The array is in C order, and the chunks have at most kAxes axes.
struct Job {
  std::byte* values;
  std::byte* decoded;  // As large as the values.
  const uint64_t* dims;
  const uint64_t* chunk_dims;
  const uint32_t* words;
  uint32_t rank;
  uint32_t word_count;
  uint32_t floating;
  uint32_t element_size;
};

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

// Gives null, or what went wrong.
template <class Body>
const char* reporting_errors(Body body) {
  static std::string message;
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

}  // namespace h5warp::bench
