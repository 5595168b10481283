// Copying a region out of a chunk that is stored as it was given.
#pragma once

#include "codec/request.hpp"

namespace h5warp {

// The region as rows of equal size that are contiguous in both the chunk and the destination.
class VerbatimRows {
 public:
  struct Row {
    uint64_t source;      // Bytes from the chunk's first element.
    int64_t destination;  // Bytes from `region.data`.
  };

  H5WARP_INLINE VerbatimRows(const ChunkSpec& spec, const Region& region)
      : spec_(spec), region_(region), bytes_(spec.element_size) {
    bool contiguous = true;
    H5WARP_UNROLL
    for (int axis = 0; axis < kAxes; ++axis) {
      const uint32_t length = region.end[axis] - region.begin[axis];
      contiguous = contiguous && (length == 1 || region.strides[axis] == static_cast<int64_t>(bytes_));
      if (contiguous) {
        bytes_ *= length;
        merged_axes_ = axis + 1;
      } else {
        count_ *= length;
      }
      contiguous = contiguous && length == spec.shape[axis];
    }
  }

  [[nodiscard]] H5WARP_INLINE uint32_t count() const { return count_; }
  [[nodiscard]] H5WARP_INLINE uint32_t bytes() const { return bytes_; }

  [[nodiscard]] H5WARP_INLINE Row row(uint32_t number) const {
    Row row{.source = 0, .destination = 0};
    uint64_t source_stride = spec_.element_size;
    H5WARP_UNROLL
    for (int axis = 0; axis < kAxes; ++axis) {
      uint32_t step = 0;
      if (axis >= merged_axes_) {
        const uint32_t length = region_.end[axis] - region_.begin[axis];
        step = number % length;
        number /= length;
      }
      row.source += (region_.begin[axis] + step) * source_stride;
      row.destination += step * region_.strides[axis];
      source_stride *= spec_.shape[axis];
    }
    return row;
  }

  // On the CPU: copies the bytes from `begin` up to `end`, counted through the rows.
  void copy(const std::byte* chunk, uint64_t begin, uint64_t end) const {
    for (uint64_t at = begin; at < end;) {
      const Row located = row(at / bytes_);
      const uint32_t skipped = at % bytes_;
      const uint64_t length = lesser(end - at, bytes_ - skipped);
      __builtin_memcpy(region_.data + located.destination + skipped, chunk + located.source + skipped,
                       length);
      at += length;
    }
  }

 private:
  const ChunkSpec& spec_;
  const Region& region_;
  uint32_t bytes_;
  uint32_t count_ = 1;
  int merged_axes_ = 0;
};

}  // namespace h5warp
