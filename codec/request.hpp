// The one decode operation is a batch of these: a stored chunk, a box within it, a strided destination.
#pragma once

#include <array>

#include "codec/spec.hpp"

namespace h5warp {

// A box within a chunk, and where its elements lie in memory. Axes are those of the folded shape.
struct Region {
  std::byte* data;                     // The element at `begin`.
  std::array<int64_t, kAxes> strides;  // In bytes.
  Shape begin;
  Shape end;
  bool past_cache = false;  // A hint that the elements will not be read soon.

  [[nodiscard]] std::byte* address_of(const Shape& position) const {
    int64_t offset = 0;
    for (int axis = 0; axis < kAxes; ++axis) offset += (position[axis] - begin[axis]) * strides[axis];
    return data + offset;
  }
};

struct DecodeRequest {
  const std::byte* chunk;
  uint64_t chunk_size;
  Region region;
};

// The index's units from `begin` up to `end` include all that touch a box.
struct UnitRange {
  uint32_t begin;
  uint32_t end;
};

// The box with its elements side by side at `data`, fastest axis first.
H5WARP_INLINE Region packed_region(std::byte* data, uint32_t element_size, const Shape& begin,
                                   const Shape& end) {
  Region region{.data = data, .strides = {}, .begin = begin, .end = end};
  int64_t stride = element_size;
  H5WARP_UNROLL
  for (int axis = 0; axis < kAxes; ++axis) {
    region.strides[axis] = stride;
    stride *= end[axis] - begin[axis];
  }
  return region;
}

H5WARP_INLINE Region whole_chunk(const ChunkSpec& spec, std::byte* data) {
  return packed_region(data, spec.element_size, {}, spec.shape);
}

H5WARP_INLINE uint64_t element_count(const Region& region) {
  uint64_t count = 1;
  H5WARP_UNROLL
  for (int axis = 0; axis < kAxes; ++axis) count *= region.end[axis] - region.begin[axis];
  return count;
}

}  // namespace h5warp
