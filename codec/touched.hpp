// Which of a chunk's units a box needs.
#pragma once

#include <vector>

#include "codec/plan.hpp"

namespace h5warp {

// Ascending ranges of whole partitions, with gaps between them. The box is not empty.
std::vector<UnitRange> touched_units(const Plan& plan, const Region& region, uint32_t partition_log2);

// The extents of what is decoded as a whole: a zfp block, or a tile.
Shape block_shape(const Plan& plan);

}  // namespace h5warp
