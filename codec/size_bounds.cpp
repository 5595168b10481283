#include "codec/size_bounds.hpp"

#include <algorithm>

#include "codec/plan.hpp"

namespace h5warp {
namespace {

uint64_t most_zfp_words(const zfp::Plan& plan, uint32_t partition_log2) {
  const zfp::Grid& grid = plan.grid;
  const uint32_t partitions = partition_count(grid.units, partition_log2);
  const uint32_t longest_unit = grid.unit_blocks * plan.longest_block;
  const uint32_t width = std::bit_width(grid.unit_blocks * (plan.longest_block - plan.coding.min_bits));
  // The last unit may lack blocks, which widens the lengths of its partition.
  const uint64_t length_bits =
      uint64_t{grid.units} * width + (uint64_t{1} << partition_log2) * std::bit_width(longest_unit);
  const uint64_t payload_bits = uint64_t{grid.blocks} * plan.longest_block;
  constexpr uint64_t kRoundingWords = 2;  // Lengths and payload each end with a whole word.
  return partitions * (kEntryWords + kRoundingWords) + (length_bits + payload_bits) / 32 + kTailWords;
}

}  // namespace

SizeBounds size_bounds(const ChunkSpec& spec, std::optional<uint32_t> partition_log2) {
  const uint32_t log2 = partition_log2.value_or(default_partition_log2(spec.mode));
  const uint64_t verbatim = verbatim_words(spec);
  const uint64_t coded = is_zfp(spec.mode) ? most_zfp_words(zfp::make_plan(spec), log2) : verbatim;
  return {.unpatched = stored_bytes(std::min(coded, verbatim)), .any = stored_bytes(verbatim)};
}

}  // namespace h5warp
