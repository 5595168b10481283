// The reference implementation, set up through its own calls for each mode.
#pragma once

#include "tests/support/chunks.hpp"

namespace h5warp::libzfp {

// `spec` has a zfp mode and at most four axes. The stream ends with up to 63 bits of zeros.
Bytes compress(const ChunkSpec& spec, std::span<const std::byte> values);
void decompress(const ChunkSpec& spec, std::span<const std::byte> stream, std::span<std::byte> values);

// Into a buffer of the caller's, which has `capacity` bytes. Returns how many it used.
size_t compress(const ChunkSpec& spec, std::span<const std::byte> values, std::span<std::byte> stream);
size_t capacity(const ChunkSpec& spec);

inline Bytes round_trip(const ChunkSpec& spec, std::span<const std::byte> values) {
  Bytes decoded(values.size());
  decompress(spec, compress(spec, values), decoded);
  return decoded;
}

}  // namespace h5warp::libzfp
