#include "kernels/decode.hpp"

#include <algorithm>

#include "kernels/codecs.hpp"
#include "kernels/stages.hpp"

namespace h5warp::kernels {

BatchExtent measure_batch(const ChunkSpec& spec, const Plan& plan, std::span<const DecodeRequest> requests) {
  const uint64_t verbatim_size = stored_bytes(verbatim_words(spec));
  const GpuCodec& codec = gpu_codec(plan);
  BatchExtent extent{};
  const Region* last = nullptr;
  for (const DecodeRequest& request : requests) {
    extent.segments =
        std::max(extent.segments, segment_count(std::min(request.chunk_size, verbatim_size) / 4));
    extent.may_be_verbatim |= request.chunk_size == verbatim_size;
    // Most boxes of a large read are the same.
    if (last != nullptr && last->begin == request.region.begin && last->end == request.region.end) continue;
    last = &request.region;
    if (plan.coded.units == 0 || element_count(request.region) == 0) continue;
    if (plan.coded.compact_tiles != 0)
      extent.compact_tiles =
          std::max(extent.compact_tiles, touched_tile_count(plan.compact.tiling, request.region));
    extent.unit_items = std::max(extent.unit_items, codec.decoders_for(units_around(plan, request.region)));
  }
  return extent;
}

cudaError_t decode_batch(const ChunkSpec& spec, const Plan& plan, const Batch& batch, const Launch& launch) {
  if (batch.count == 0) return cudaSuccess;
  cudaError_t status = open_requests(spec, plan, batch, launch);
  if (status == cudaSuccess && launch.verify && batch.extent.segments != 0)
    status = verify_checksums(batch, launch);
  if (status == cudaSuccess && batch.extent.may_be_verbatim) status = copy_verbatim(spec, batch, launch);
  if (status == cudaSuccess && batch.extent.compact_tiles != 0)
    status = decode_compact(plan.compact, batch, launch);
  if (status != cudaSuccess || batch.extent.unit_items == 0) return status;
  return gpu_codec(plan).decode(plan, batch, launch);
}

}  // namespace h5warp::kernels
