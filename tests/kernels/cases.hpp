// Chunks for the kernels of other filters, as zlib, libdeflate and lz4 write them, and what the kernels must
// make of any bytes. A case is bytes too, so that a fuzzer can mutate it: a `Layout`, then the stored chunk.
#pragma once

#include "tests/kernels/runs.hpp"

namespace h5warp {

struct Layout {
  enum Codec : uint8_t {
    deflate,
    lz4,
    bitshuffle_lz4,
    bare_deflate,  // It is given the size, prefix and Adler-32 that fit it, so that mutations stay valid.
  };

  uint8_t codec;
  uint8_t element_size;
  uint8_t shuffles;
  uint8_t sums_values;
  uint8_t sums_stored;
  uint8_t box_seed;  // 0 is the whole chunk, packed.
  std::array<uint16_t, 3> shape;

  [[nodiscard]] size_t bytes() const { return size_t{element_size} * shape[0] * shape[1] * shape[2]; }
};

// Of values that are noise, runs, text or numbers, in parts.
Bytes mixed_bytes(Random& random, size_t size);

struct ZlibOptions {
  int level = 6;
  int strategy = 0;
  int memory_level = 8;
  size_t flushed_bytes = 0;  // After each so many, it flushes in some way.
};
Bytes zlib_stream(std::span<const std::byte> values, const ZlibOptions& options);
Bytes libdeflate_stream(std::span<const std::byte> values, int level);

Bytes case_of(const Layout& layout, std::span<const std::byte> stored);
// A valid one, with any codec, of up to about that many bytes.
Bytes random_case(Random& random, uint32_t most_bytes);
std::vector<Bytes> kernel_seeds();

// The kernels' fault. Throws std::logic_error if they accept what the CPU's decoders or zlib refuse, refuse
// what zlib accepts, give other values, or write outside the box.
Fault try_case(KernelRun run, std::span<const std::byte> input);
// The same for any pipeline. Both give Fault::no_header for what no kernel of ours would be given.
Fault try_chunk(KernelRun run, const ChunkSpec& spec, const foreign::Pipeline& pipeline,
                std::span<const std::byte> stored, uint8_t box_seed);

}  // namespace h5warp
