#include "tests/support/chunks.hpp"

#include <cstring>

#include "direct/cpu_encode.hpp"

namespace h5warp {

Bytes encode(const ChunkSpec& spec, std::span<const std::byte> values, const CpuOptions& options,
             std::optional<uint32_t> partition_log2) {
  const EncodedChunk encoded(spec, values, options, partition_log2);
  Bytes chunk(encoded.size(), std::byte{0xcd});  // Not zeros, which would hide a byte that is never written.
  encoded.write(chunk.data());
  return chunk;
}

Header header_of(std::span<const std::byte> chunk) {
  Header header{};
  std::memcpy(&header, chunk.data(), sizeof header);
  return header;
}

}  // namespace h5warp
