// Which codec a dataset uses, and what that codec has worked out from its spec.
#pragma once

#include "codec/chunk/container.hpp"
#include "codec/lattice/plan.hpp"
#include "codec/zfp/plan.hpp"

namespace h5warp {

struct Plan {
  CodedForm coded;
  zfp::Plan zfp;  // Only the one that `coded` names is set.
  lattice::Plan lattice;
  lattice::Plan compact;  // The same with other tiles, if the chunks may be compact.
};

// Throws if the settings cannot work.
Plan make_plan(const ChunkSpec& spec);

// zfp's units around a box that is not empty, or the ordinals of the tiles that it touches.
H5WARP_INLINE UnitRange units_around(const Plan& plan, const Region& region) {
  if (plan.coded.codec == Codec::zfp) return zfp::units_around(plan.zfp.grid, region);
  return {.begin = 0, .end = lattice::touched_tile_count(plan.lattice.tiling, region)};
}

// Whether chunks are encoded a second time, from the first result. Only the CPU can, and much of it is one
// thread's work.
inline bool is_recoded(const ChunkSpec& spec) { return spec.is_compact(); }

// The codec that the settings ask for. A chunk has another only if that makes it smaller.
inline Codec preferred_codec(const Plan& plan) {
  return plan.coded.compact_tiles != 0 ? Codec::compact : plan.coded.codec;
}

// A partition is the least that a thread encodes or a reader verifies, and a tile is 64 zfp units.
constexpr uint32_t default_partition_log2(Mode mode) { return is_zfp(mode) ? 5 : 3; }

}  // namespace h5warp
