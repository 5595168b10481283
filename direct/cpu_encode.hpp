#pragma once

#include <span>
#include <vector>

#include "codec/chunk/partitions.hpp"
#include "codec/plan.hpp"
#include "direct/cpu_options.hpp"

namespace h5warp {

// A chunk, encoded in two steps so that the caller can choose its buffer once the size is known.
class EncodedChunk {
 public:
  // `values` is the whole chunk, and must last until `write`.
  EncodedChunk(const ChunkSpec& spec, const Region& values, const CpuOptions& options,
               std::optional<uint32_t> partition_log2 = std::nullopt);
  EncodedChunk(const ChunkSpec& spec, std::span<const std::byte> values, const CpuOptions& options,
               std::optional<uint32_t> partition_log2 = std::nullopt);

  [[nodiscard]] Codec codec() const { return header_.codec; }
  [[nodiscard]] size_t size() const { return stored_bytes(header_.body_words); }

  // Unless the codec is verbatim, `out` may be the values' own memory, and nothing is thrown.
  void write(std::byte* out) const;

 private:
  [[nodiscard]] bool encode_runs();
  void write_runs(std::byte* body) const;
  void write_verbatim(std::byte* body) const;

  ChunkSpec spec_;
  Plan plan_;
  Region values_;
  CpuOptions options_;
  uint32_t partition_log2_;
  uint32_t run_units_ = 0;
  uint32_t run_count_ = 0;
  std::vector<PackedRun> runs_;
  std::vector<uint32_t> run_offsets_;
  Header header_{};
};

}  // namespace h5warp
