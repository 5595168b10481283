// Copies regions out of the chunks that are stored as they were given.
#include "codec/chunk/verbatim.hpp"
#include "kernels/tuning.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels {
namespace {

template <class Word>
__device__ void copy_words(const std::byte* source, std::byte* destination, uint32_t bytes) {
#pragma unroll 8
  for (uint32_t i = lane_id(); i < bytes / sizeof(Word); i += kWarpSize) {
    reinterpret_cast<Word*>(destination)[i] = __ldg(reinterpret_cast<const Word*>(source) + i);
  }
}

// A request's warps take turns with the pieces of its rows.
__global__ void verbatim_kernel(WorkItems items, const __grid_constant__ ChunkSpec spec, Batch batch) {
  items.take([&](uint64_t request, uint32_t item) {
    const Chunk chunk = batch.opened[request].chunk;
    if (chunk.body == nullptr || chunk.codec != Codec::verbatim) return;
    const Region& region = batch.requests[request].region;
    const VerbatimRows rows(spec, region);
    const uint32_t row_pieces = divide_up(rows.bytes(), tuning::kCopyBytes);
    for (uint32_t piece = item; piece < rows.count() * row_pieces; piece += items.per_request.value) {
      const VerbatimRows::Row row = rows.row(piece / row_pieces);
      const uint32_t skipped = piece % row_pieces * tuning::kCopyBytes;
      const uint32_t bytes = lesser(rows.bytes() - skipped, tuning::kCopyBytes);
      const std::byte* source = chunk.body + row.source + skipped;
      std::byte* destination = region.data + row.destination + skipped;
      if ((reinterpret_cast<uintptr_t>(source) | reinterpret_cast<uintptr_t>(destination) | bytes) % 4 == 0) {
        copy_words<uint32_t>(source, destination, bytes);
      } else {
        copy_words<uint8_t>(source, destination, bytes);
      }
    }
  });
}

}  // namespace

cudaError_t copy_verbatim(const ChunkSpec& spec, const Batch& batch, const Launch& launch) {
  const uint32_t pieces = divide_up(raw_bytes(spec), tuning::kCopyBytes);
  const ItemShape shape{
      .requests = batch.count, .per_request = pieces, .block_warps = tuning::kWarpsPerBlock};
  return launch_items(verbatim_kernel, shape, launch, spec, batch);
}

}  // namespace h5warp::kernels
