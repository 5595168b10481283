// A batch of other filters' chunks on a GPU. Each is first *unpacked* into scratch, where its bytes are still
// shuffled, and then *placed*: unshuffled straight into its box.
#pragma once

#include "codec/chunk/fault.hpp"
#include "codec/divisor.hpp"
#include "codec/request.hpp"

namespace h5warp::kernels::foreign {

// Stored or unpacked. Positions in a stream are bits, in 32 of them.
constexpr uint32_t kMostChunkBytes = 500 << 20;

constexpr uint32_t kFletcherBytes = 4;

// Elements are placed eight at a time, since one byte of bitshuffle's has a bit of each.
constexpr uint32_t kOctet = 8;

// One warp unpacks the LZ4 blocks that begin within a stretch of the unpacked bytes.
constexpr uint32_t kStretchBytes = 8192;

enum class Shuffle : uint8_t { none, bytes, bits };

// What all chunks of a dataset share.
struct Recipe {
  uint32_t element_size;
  uint32_t elements;
  std::array<Divisor, kAxes - 1> lengths;  // Of the chunk, fastest axis first.
  Shuffle shuffle;
  bool sums_values;  // Fletcher's checksum follows the values, and is shuffled and packed with them.
  bool sums_stored;  // It follows the packed bytes.

  static Recipe of(const ChunkSpec& spec, Shuffle shuffle, bool sums_values, bool sums_stored) {
    Recipe recipe{spec.element_size,
                  static_cast<uint32_t>(raw_bytes(spec) / spec.element_size),
                  {},
                  shuffle,
                  sums_values,
                  sums_stored};
    for (int axis = 0; axis < kAxes - 1; ++axis) recipe.lengths[axis] = Divisor::of(spec.shape[axis]);
    return recipe;
  }

  [[nodiscard]] H5WARP_INLINE uint32_t value_bytes() const { return elements * element_size; }
  [[nodiscard]] H5WARP_INLINE uint32_t unpacked_bytes() const {
    return value_bytes() + (sums_values ? kFletcherBytes : 0);
  }
  // Of each of the byte shuffle's planes.
  [[nodiscard]] H5WARP_INLINE uint32_t plane_bytes() const { return unpacked_bytes() / element_size; }
  [[nodiscard]] H5WARP_INLINE uint32_t stretches() const { return divide_up(value_bytes(), kStretchBytes); }
};

// What one kernel tells the next about a request.
struct Opened {
  uint32_t block_bytes;  // Unpacked, of LZ4's and bitshuffle's blocks.
  bool is_sound;
};

struct ForeignBatch {
  Recipe recipe;
  const DecodeRequest* requests;  // Chunks are aligned to 8 bytes, and padded to that.
  uint32_t count;
  std::byte* scratch;  // Aligned to 16 bytes, with `scratch_bytes` for each request.
  Verdict* verdict;

  // The unpacked bytes, room to read a whole last octet, an `Opened`, and where each stretch's input begins.
  static H5WARP_INLINE uint32_t opened_offset(const Recipe& recipe) {
    return divide_up(recipe.unpacked_bytes() + sizeof(uint64_t) * 2 * kOctet, 16) * 16;
  }
  static H5WARP_INLINE uint64_t scratch_bytes(const Recipe& recipe) {
    return divide_up(opened_offset(recipe) + sizeof(Opened) + sizeof(uint32_t) * recipe.stretches(), 128) *
           128;
  }

  [[nodiscard]] H5WARP_INLINE uint8_t* unpacked(uint32_t request) const {
    return reinterpret_cast<uint8_t*>(scratch) + request * scratch_bytes(recipe);
  }
  [[nodiscard]] H5WARP_INLINE Opened& opened(uint32_t request) const {
    return *reinterpret_cast<Opened*>(unpacked(request) + opened_offset(recipe));
  }
  [[nodiscard]] H5WARP_INLINE uint32_t* stretch_starts(uint32_t request) const {
    return reinterpret_cast<uint32_t*>(&opened(request) + 1);
  }
  [[nodiscard]] H5WARP_INLINE const uint8_t* packed(uint32_t request) const {
    return reinterpret_cast<const uint8_t*>(requests[request].chunk);
  }
  [[nodiscard]] H5WARP_INLINE uint32_t packed_bytes(uint32_t request) const {
    const auto stored = static_cast<uint32_t>(requests[request].chunk_size);
    return stored - lesser(stored, recipe.sums_stored ? kFletcherBytes : 0);
  }
};

}  // namespace h5warp::kernels::foreign
