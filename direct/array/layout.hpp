// An array that is cut into chunks, what is wanted of it, and where that goes. Axes are slowest first here.
#pragma once

#include <string>
#include <vector>

#include "codec/spec.hpp"

struct CUstream_st;

namespace h5warp {

using Coordinates = std::vector<uint64_t>;

// Chunks are numbered in C order.
struct ArrayLayout {
  Coordinates dims;
  Coordinates chunk_dims;
  ChunkSpec spec;
  std::vector<std::byte> fill;  // One element, for chunks that were never written.

  [[nodiscard]] size_t rank() const { return dims.size(); }
  [[nodiscard]] uint64_t chunks_along(size_t axis) const { return divide_up(dims[axis], chunk_dims[axis]); }
  // Throws if there are too many to number.
  [[nodiscard]] uint64_t chunk_count() const;
  [[nodiscard]] Coordinates corner_of(uint64_t chunk) const;
  // As a message names it.
  [[nodiscard]] std::string describe(uint64_t chunk) const;
};

// Ascending positions along one axis: `count` of them in steps, or those in `list` if that is not empty.
struct AxisSelection {
  uint64_t start = 0;
  uint64_t step = 1;
  uint64_t count = 0;
  std::vector<uint64_t> list;

  [[nodiscard]] uint64_t operator[](uint64_t i) const { return list.empty() ? start + i * step : list[i]; }
};

// At most one axis has a list.
using Selection = std::vector<AxisSelection>;

// Throws unless the selection lies within the array.
void check_selection(const ArrayLayout& layout, const Selection& selection);

uint64_t element_count(const Selection& selection);

struct Destination {
  std::byte* data = nullptr;
  std::vector<int64_t> strides;  // In bytes, along each axis of the selection.
  std::optional<int> device;     // None for host memory.
  CUstream_st* stream = nullptr;
  bool swaps_bytes = false;  // Whether the parts go in the other byte order than they are stored in.
};

// Those of an array in C order.
std::vector<int64_t> packed_strides(std::span<const uint64_t> dims, uint32_t element_size);

}  // namespace h5warp
