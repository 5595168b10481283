// What the encoder's kernels hand to each other, and the kernels in the order in which they run.
#pragma once

#include "codec/chunk/index.hpp"
#include "kernels/encode.hpp"
#include "kernels/encode/scan.hpp"

namespace h5warp::kernels {

struct ChunkHome {
  std::byte* data;  // Null if the chunk does not fit.
  uint32_t body_words;
  bool verbatim;

  [[nodiscard]] H5WARP_INLINE uint32_t* body() const {
    return reinterpret_cast<uint32_t*>(data + body_offset(body_words));
  }
};

// A body is aligned to words only.
template <class Part>
H5WARP_INLINE void store_in_body(uint32_t* body, size_t index, Part part) {
  if constexpr (sizeof(Part) == 8) {
    body[2 * index] = part;
    body[2 * index + 1] = part >> 32;
  } else {
    reinterpret_cast<Part*>(body)[index] = part;
  }
}

struct Encoding {
  static constexpr uint32_t kFlagged = 1U << 31;

  ChunkSpec spec;
  EncodeBatch batch;
  CodedForm coded;
  uint32_t partition_log2;
  uint32_t partitions;  // Of a chunk.
  uint32_t verbatim_words;
  uint32_t slot_words;
  uint32_t* lengths;  // These three have an entry for each unit.
  uint32_t* slots;    // Tiles wait here for their place.
  uint16_t* exact_blocks;
  RunningSums partition_words;
  RunningSums chunk_bytes;
  std::byte* scan_scratch;

  [[nodiscard]] H5WARP_INLINE uint64_t unit_number(uint64_t chunk, uint32_t unit) const {
    return chunk * coded.units + unit;
  }

  // From the start of the body. The partition after the last is the tail.
  [[nodiscard]] H5WARP_INLINE uint64_t partition_offset(uint64_t chunk, uint32_t partition) const {
    return uint64_t{kEntryWords} * partitions +
           partition_words.between(chunk * partitions, chunk * partitions + partition);
  }

  // Without its place.
  [[nodiscard]] H5WARP_INLINE ChunkHome measure(uint64_t chunk) const {
    const uint64_t words = partition_offset(chunk, partitions) + kTailWords;
    return {.data = nullptr,
            .body_words = static_cast<uint32_t>(lesser(words, verbatim_words)),
            .verbatim = words > verbatim_words};
  }

  [[nodiscard]] H5WARP_INLINE ChunkHome home_of(uint64_t chunk) const {
    ChunkHome home = measure(chunk);
    if (chunk_bytes.sums[chunk + 1] <= batch.capacity) home.data = batch.out + chunk_bytes.sums[chunk];
    return home;
  }
};

// These fill in `lengths`. The first leaves a zero for each tile that it cannot take.
bool has_usual_tiles(const lattice::Plan& plan);
cudaError_t encode_lean(const lattice::Plan& plan, const Encoding& encoding, const Launch& launch);
cudaError_t encode_general(const lattice::Plan& plan, const Encoding& encoding, const Launch& launch);
cudaError_t measure_zfp(const zfp::Plan& plan, const Encoding& encoding, const Launch& launch);

cudaError_t find_places(const Encoding& encoding, const Launch& launch);

cudaError_t write_headers(const Encoding& encoding, const Launch& launch);
cudaError_t place_tiles(const Encoding& encoding, const Launch& launch);
cudaError_t write_zfp(const zfp::Plan& plan, const Encoding& encoding, const Launch& launch);
// The first is for lossy zfp, and the second for all else.
cudaError_t write_verbatim_zfp(const zfp::Plan& plan, const Encoding& encoding, const Launch& launch);
cudaError_t write_verbatim(const lattice::Plan& plan, const Encoding& encoding, const Launch& launch);
cudaError_t write_checksums(const Encoding& encoding, const Launch& launch);

}  // namespace h5warp::kernels
