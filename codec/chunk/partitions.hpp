// Packing and finding a run of consecutive partitions, on the CPU. Neither knows what a unit holds.
#pragma once

#include <span>
#include <vector>

#include "codec/chunk/index.hpp"

namespace h5warp {

// The CPU takes a chunk in runs of at most this many units, which start and end with a partition.
constexpr uint32_t kMaxRunUnits = 1U << kMaxPartitionLog2;

struct PackedRun {
  std::vector<uint32_t> entries;  // Their offsets count from the start of `words`.
  std::vector<uint32_t> words;
};

// `stream` holds the units one after another from `first_bit` on, with the readers' look-ahead after them.
PackedRun pack_run(const std::byte* stream, uint32_t first_bit, std::span<const UnitLength> lengths,
                   uint32_t partition_log2);

// Copies a run into a chunk's body, its words starting at word `offset`.
void place_run(const PackedRun& run, uint32_t first_partition, uint32_t offset, std::byte* body);

// Positions count bits from the start of the run.
struct UnitSpan {
  uint32_t begin;
  uint32_t end;
  bool flagged;
};

// Positions count words from the start of the body.
struct WordRange {
  uint32_t begin;
  uint32_t end;
};

// Fills `spans` for the units from `first_unit` on, out of the chunk's `units`. Returns false if the index is
// damaged.
[[nodiscard]] bool locate_run(const Chunk& chunk, uint32_t units, uint32_t first_unit,
                              std::span<UnitSpan> spans, WordRange& run);

}  // namespace h5warp
