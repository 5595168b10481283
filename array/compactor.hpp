// A GPU writes only fast chunks. Those of a compact array pass through here, where all cores recode them.
#pragma once

#include "array/batcher.hpp"

namespace h5warp {

class Compactor {
 public:
  Compactor(const ChunkSpec& spec, const Store& store, const CpuOptions& cpu)
      : spec_(spec), store_(store), cpu_(cpu) {}

  void add(uint64_t number, std::span<const std::byte> fast);
  // Stores those that are left.
  void flush();

 private:
  const ChunkSpec& spec_;
  const Store& store_;
  const CpuOptions cpu_;
  std::vector<uint64_t> numbers_;
  std::vector<std::vector<std::byte>> chunks_;
};

}  // namespace h5warp
