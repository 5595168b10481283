// Making a resident array of values in memory, on the host or on their device.
#pragma once

#include "array/batcher.hpp"
#include "codec/error.hpp"

namespace h5warp {

// The caller's memory, where the values are, and aligned to kChunkAlignment. What is missing is allocated.
struct Budget {
  std::optional<std::span<std::byte>> out;      // It must outlast the array.
  std::optional<std::span<std::byte>> scratch;  // Only a GPU uses it.
};

struct BudgetSizes {
  uint64_t any;
  uint64_t unpatched;  // As in SizeBounds.
  uint64_t scratch;    // For full speed. Less will do, down to one chunk's.
};

BudgetSizes budget_sizes(const ArrayLayout& layout);

// `values` is the whole array. Returns once it is encoded.
std::shared_ptr<const ListedArray> compress(const ArrayLayout& layout, const StridedArray& values,
                                            const Budget& budget = {}, const Interrupt& interrupt = {});

// Chunks one after another, each padded, in memory that is theirs or the caller's.
struct PackedChunks {
  std::vector<StoredChunk> chunks;
  uint64_t bytes = 0;
  std::shared_ptr<std::byte[]> memory;

  void add(uint64_t number, uint32_t size);
};

// The GPU's halves of the above. The second lists chunks that do not fit the budget too.
uint64_t gpu_scratch_bytes(const ArrayLayout& layout);
PackedChunks compress_on_gpu(const Batcher& batcher, const Budget& budget, const Interrupt& interrupt);

}  // namespace h5warp
