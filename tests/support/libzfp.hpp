// The reference implementation, set up through its own calls for each mode.
#pragma once

#include "tests/support/chunks.hpp"

namespace h5warp::libzfp {

// If not, the others throw.
bool is_available();

// `spec` has a zfp mode and at most four axes.
size_t capacity(const ChunkSpec& spec);
// Returns the stream's size. It ends with up to 63 bits of zeros.
size_t compress(const ChunkSpec& spec, std::span<const std::byte> values, std::span<std::byte> stream);
void decompress(const ChunkSpec& spec, std::span<const std::byte> stream, std::span<std::byte> values);

inline Bytes compress(const ChunkSpec& spec, std::span<const std::byte> values) {
  Bytes stream(capacity(spec));
  stream.resize(compress(spec, values, stream));
  return stream;
}

inline Bytes round_trip(const ChunkSpec& spec, std::span<const std::byte> values) {
  Bytes decoded(values.size());
  decompress(spec, compress(spec, values), decoded);
  return decoded;
}

}  // namespace h5warp::libzfp
