// All that is the same for a tile's threads. One thread works it out, beside others that do the same for the
// block's later tiles, so the chain of loads and checks is paid once for all of them.
#pragma once

#include "kernels/index.cuh"
#include "kernels/lattice/shared_memory.cuh"

namespace h5warp::kernels::tiles {

// How the threads go through a tile that is wanted whole, as it is: in steps of whole planes, or rows.
struct alignas(16) Walk {
  uint32_t cells;  // In a step, or 0 if the tile needs more.
  uint32_t order;
  int64_t bytes;
};

// The default has no groups, and is safe to decode.
struct alignas(16) Stream {
  uint32_t groups;
  uint32_t class_bits;
  uint32_t least_class;
  uint32_t unary_words;
  uint32_t unary_at;
  uint32_t remainders_at;
  Symbols kind;
  StreamHeader header;
  const std::byte* data;
  uint32_t words_left;  // In the tile.
  uint32_t orders[kTileAxes];
};

struct Job {
  Geometry tile;
  Walk walk;
  Stream stream;
  uint64_t base;
  uint64_t request;
  const std::byte* patches[kMaxPatches];
  uint32_t patch_count;
  uint32_t shift;
  TileHeader header;
  Mapping mapping;
  bool wide;
  bool in_pairs;  // Whether it is stored so.
  bool wanted;
};

// Returns false, and leaves a stream with no groups, if it is malformed. Its count is checked later.
__device__ __forceinline__ bool open_stream(const std::byte* data, uint32_t words_left, uint32_t orders,
                                            Stream& stream) {
  const auto header = bit_cast<StreamHeader>(load_word(data, 0));
  stream = {};
  stream.data = data;
  if (!header.is_valid(lesser<uint32_t>(header.count, kTileCells), words_left)) return false;
  stream = {.groups = header.groups(),
            .class_bits = header.class_bits,
            .least_class = header.least_class,
            .unary_words = header.unary_words,
            .unary_at = header.unary_at(),
            .remainders_at = header.remainders_at(),
            .kind = header.kind(),
            .header = header,
            .data = data,
            .words_left = words_left,
            .orders = {order_along(orders, 0), order_along(orders, 1), order_along(orders, 2)}};
  return true;
}

__device__ __forceinline__ bool open_tile(const lattice::Plan& plan, const std::byte* data, uint32_t words,
                                          Job& job) {
  const uint32_t size = plan.number.size;
  uint32_t at = 1 + base_words(size);
  const auto header = bit_cast<TileHeader>(load_word(data, 0));
  if (words < at || !is_valid(header, plan)) return false;
  job.base = packed_number<uint64_t>(data + 4, 0, 8);
  job.header = header;
  job.mapping = header.kind();
  job.shift = header.shift;
  job.wide = header.wide;
  job.patch_count = header.patches;
  for (uint32_t i = 0; i < header.patches; ++i) {
    const auto patch = bit_cast<PatchHeader>(load_word(data, at));
    job.patches[i] = data + size_t{4} * at;
    at += patch.words(size);
    if (!patch.is_valid() || at > words) return false;
  }
  return open_stream(data + size_t{4} * at, words - at, header.layer_orders(0), job.stream);
}

template <class Part>
__device__ __forceinline__ Walk plan_walk(const Geometry& tile, uint32_t z_order, bool in_pairs) {
  const uint32_t at_once = (tile.aligned ? kVectorCells<Part> : 1 + in_pairs) * kThreads;
  bool whole = true;
#pragma unroll
  for (int axis = 0; axis < kTileAxes; ++axis)
    whole &= tile.end[axis] - tile.begin[axis] == tile.extent[axis];
  if (!whole) return {};
  if (tile.extent[2] > 1) return {.cells = tile.plane(), .order = z_order, .bytes = tile.strides[2]};
  const Step step = tile.step_of_about(at_once);
  return {.cells = step.cells, .order = 0, .bytes = step.bytes};
}

// Leaves the job unwanted if there is nothing to do, or the tile is damaged.
template <class Part>
__device__ __forceinline__ void prepare_job(const lattice::Plan& plan, const Batch& batch, uint64_t request,
                                            uint32_t item, Job& job) {
  const OpenRequest& opened = batch.opened[request];
  if (item >= opened.units.end) return;
  const Region& region = batch.requests[request].region;
  const uint32_t number =
      opened.units.end == plan.tiling.tiles ? item : touched_tile(plan.tiling, region, item);
  const Geometry tile = measure<Part>(place_tile(plan.tiling, region, number));
  job.tile = tile;
  job.request = request;

  const LocatedUnit unit = locate_unit_alone(opened.chunk, plan.tiling.tiles, number);
  if (!unit.valid) return report(batch, request, Fault::index);
  if (!is_tile_span(unit.begin, unit.end, unit.flagged) ||
      !open_tile(plan, unit.payload.data + unit.begin / 8, (unit.end - unit.begin) / 32, job)) {
    return report(batch, request, Fault::payload);
  }
  const bool plain = !job.wide && !plan.number.big_endian;
  job.in_pairs =
      kMovesPairs<Part> && job.patch_count == 0 && !tile.aligned && has_aligned_rows<Part, 2>(tile);
  job.walk = plain ? plan_walk<Part>(tile, job.stream.orders[2], job.in_pairs) : Walk{};
  job.wanted = true;
}

}  // namespace h5warp::kernels::tiles
