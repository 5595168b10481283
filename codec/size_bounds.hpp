// The largest that a stored chunk can be, known before there is any data.
#pragma once

#include "codec/chunk/container.hpp"

namespace h5warp {

struct SizeBounds {
  uint64_t unpatched;  // For data that zfp takes as it is: no kept values, no block stored exactly.
  uint64_t any;
};

SizeBounds size_bounds(const ChunkSpec& spec, std::optional<uint32_t> partition_log2 = std::nullopt);

}  // namespace h5warp
