// Which pipelines the kernels can undo:
//
//   [fletcher32] [shuffle] deflate [fletcher32]       [shuffle] lz4 [fletcher32]
//                [shuffle] zstd    [fletcher32]       bitshuffle with LZ4 [fletcher32]
#pragma once

#include "foreign/pipeline.hpp"
#include "kernels/foreign/batch.hpp"

namespace h5warp {

struct GpuRecipe {
  foreign::Step codec;
  kernels::foreign::Recipe rest;
};

inline std::optional<GpuRecipe> recipe_for(const ChunkSpec& spec, const foreign::Pipeline& pipeline) {
  using enum foreign::Step::Kind;
  using kernels::foreign::Shuffle;
  std::span steps = pipeline.steps();
  const auto take = [&](foreign::Step::Kind kind) {
    const bool is_next = !steps.empty() && steps[0].kind == kind &&
                         (kind != shuffle || steps[0].element_size == spec.element_size);
    steps = steps.subspan(is_next ? 1 : 0);
    return is_next;
  };
  const bool sums_values = take(fletcher32);
  Shuffle order = take(shuffle) ? Shuffle::bytes : Shuffle::none;
  if (steps.empty() || raw_bytes(spec) > kernels::foreign::kMostChunkBytes) return std::nullopt;
  const foreign::Step codec = steps[0];
  if (order == Shuffle::none && codec.element_size == spec.element_size && take(bitshuffle_lz4)) {
    order = Shuffle::bits;
  } else if (!take(deflate) && !take(lz4) && !take(zstd)) {
    return std::nullopt;
  }
  const bool sums_stored = take(fletcher32);
  if (!steps.empty() || (sums_values && codec.kind != deflate)) return std::nullopt;
  return GpuRecipe{.codec = codec,
                   .rest = kernels::foreign::Recipe::of(spec, order, sums_values, sums_stored)};
}

}  // namespace h5warp
