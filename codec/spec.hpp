// What all chunks of a dataset share: element type, shape and settings.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "codec/element.hpp"
#include "codec/settings.hpp"

namespace h5warp {

// Four axes for the codec, and one that counts a batch of such arrays.
constexpr int kAxes = 5;

// A chunk's folded shape, fastest axis first, padded with ones.
using Shape = std::array<uint32_t, kAxes>;

// Leaves room for header and checksums under the 4 GiB that HDF5 1.x can store.
constexpr uint64_t kMaxChunkBytes = uint64_t{4000} << 20;

// Drops axes of length 1 and merges those beyond the fourth. `dims` is slowest first, as in HDF5.
Shape fold_shape(std::span<const uint64_t> dims);

// Stored as it stands in every chunk's header.
struct ChunkSpec {
  static constexpr uint8_t kHasFill = 1;
  static constexpr uint8_t kHasKeep = 2;
  static constexpr uint8_t kIsCompact = 4;  // Such a dataset may have fast chunks too, which lack the flag.

  Kind kind;
  uint8_t big_endian;
  Mode mode;  // The mode in effect, which is lossless where the user's does not suit the type.
  uint8_t flags;
  uint32_t element_size;
  uint32_t parts;
  Shape shape;
  ModeWords parameters;
  WordPair fill;  // A part's bits.
  WordPair imaginary_fill;
  WordPair keep;

  [[nodiscard]] ElementType type() const {
    return {.kind = kind, .size = element_size, .big_endian = big_endian != 0, .parts = parts};
  }
  [[nodiscard]] H5WARP_INLINE bool is_compact() const { return (flags & kIsCompact) != 0; }
  [[nodiscard]] H5WARP_INLINE ChunkSpec as_fast() const {
    ChunkSpec fast = *this;
    fast.flags &= ~kIsCompact;
    return fast;
  }
  bool operator==(const ChunkSpec&) const = default;
};
static_assert(sizeof(ChunkSpec) == 72 && std::has_unique_object_representations_v<ChunkSpec>);

// The size of a decoded chunk.
H5WARP_INLINE uint64_t raw_bytes(const ChunkSpec& spec) {
  uint64_t bytes = spec.element_size;
  H5WARP_UNROLL
  for (int axis = 0; axis < kAxes; ++axis) bytes *= spec.shape[axis];
  return bytes;
}

// `fill` and `imaginary_fill` hold the bits of the dataset's fill value. Throws if the chunk is empty or too
// large.
ChunkSpec make_spec(const Settings& settings, ElementType type, const Shape& shape,
                    std::optional<uint64_t> fill = std::nullopt, uint64_t imaginary_fill = 0);

// For data about which only its size is known.
ChunkSpec make_variable_spec(uint64_t bytes);

}  // namespace h5warp
