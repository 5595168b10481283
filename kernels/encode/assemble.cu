// Giving each partition its place in its chunk, and each chunk its place in the buffer.
#include "kernels/encode/partition.cuh"
#include "kernels/tuning.hpp"

namespace h5warp::kernels {
namespace {

__global__ void measure_partitions_kernel(WorkItems items, const __grid_constant__ Encoding encoding) {
  items.take([&](uint64_t chunk, uint32_t number) {
    const uint32_t words = NewPartition(encoding, chunk, number).words();
    if (lane_id() == 0) encoding.partition_words.set_length(chunk * encoding.partitions + number, words);
  });
}

__global__ void measure_chunks_kernel(WorkItems items, const __grid_constant__ Encoding encoding) {
  items.take([&](uint64_t group, uint32_t) {
    const uint64_t chunk = group * kWarpSize + lane_id();
    if (chunk >= encoding.batch.count) return;
    const uint64_t size = stored_bytes(encoding.measure(chunk).body_words);
    encoding.batch.sizes[chunk] = size;
    encoding.chunk_bytes.set_length(chunk, padded_size(size));
  });
}

// And the zeros at the chunk's end, which a verbatim body may then overwrite.
__global__ void header_kernel(WorkItems items, const __grid_constant__ Encoding encoding) {
  items.take([&](uint64_t group, uint32_t) {
    const uint64_t chunk = group * kWarpSize + lane_id();
    const ChunkHome home = chunk < encoding.batch.count ? encoding.home_of(chunk) : ChunkHome{};
    if (home.data == nullptr) return;
    *reinterpret_cast<Header*>(home.data) =
        make_header(encoding.spec, home.verbatim ? Codec::verbatim : encoding.coded.codec,
                    home.verbatim ? 0 : encoding.partition_log2, home.body_words);
    const uint64_t size = stored_bytes(home.body_words);
    for (uint64_t word = size / 4 - (home.verbatim ? 1 : kTailWords); word < padded_size(size) / 4; ++word)
      reinterpret_cast<uint32_t*>(home.data)[word] = 0;
  });
}

// The whole warp calls this.
__device__ __forceinline__ void move_words(const uint32_t* from, uint32_t words, uint32_t* to) {
  for (uint32_t first = lane_id(); first < words; first += tuning::kPlacedWords * kWarpSize) {
    uint32_t held[tuning::kPlacedWords];
#pragma unroll
    for (uint32_t i = 0; i < tuning::kPlacedWords; ++i)
      held[i] = first + i * kWarpSize < words ? __ldg(from + first + size_t{i} * kWarpSize) : 0;
#pragma unroll
    for (uint32_t i = 0; i < tuning::kPlacedWords; ++i) {
      if (first + i * kWarpSize < words) (to + first)[size_t{i} * kWarpSize] = held[i];
    }
  }
}

__global__ void place_tiles_kernel(WorkItems items, const __grid_constant__ Encoding encoding) {
  items.take([&](uint64_t chunk, uint32_t number) {
    const ChunkHome home = encoding.home_of(chunk);
    if (home.data == nullptr || home.verbatim) return;
    const NewPartition partition(encoding, chunk, number);
    uint32_t* to = partition.write_index(encoding, chunk, home.body());
    const uint32_t* slot =
        encoding.slots + encoding.unit_number(chunk, partition.first_unit) * encoding.slot_words;
    for (uint32_t unit = 0; unit < partition.units; ++unit, slot += encoding.slot_words) {
      const uint32_t words = __shfl_sync(kAllLanes, partition.length.bits, static_cast<int>(unit)) / 32;
      move_words(slot, words, to);
      to += words;
    }
  });
}

ItemShape chunk_items(const Encoding& encoding) {
  return {.requests = divide_up(encoding.batch.count, kWarpSize), .per_request = 1, .block_warps = 1};
}

}  // namespace

cudaError_t find_places(const Encoding& encoding, const Launch& launch) {
  const uint64_t chunks = encoding.batch.count;
  cudaError_t status = launch_items(measure_partitions_kernel,
                                    partition_items(encoding, tuning::kWarpsPerBlock), launch, encoding);
  if (status == cudaSuccess)
    status = scan(encoding.partition_words, chunks * encoding.partitions, encoding.scan_scratch, launch);
  if (status == cudaSuccess)
    status = launch_items(measure_chunks_kernel, chunk_items(encoding), launch, encoding);
  return status == cudaSuccess ? scan(encoding.chunk_bytes, chunks, encoding.scan_scratch, launch) : status;
}

cudaError_t write_headers(const Encoding& encoding, const Launch& launch) {
  return launch_items(header_kernel, chunk_items(encoding), launch, encoding);
}

cudaError_t place_tiles(const Encoding& encoding, const Launch& launch) {
  return launch_items(place_tiles_kernel, partition_items(encoding, tuning::kWarpsPerBlock), launch,
                      encoding);
}

}  // namespace h5warp::kernels
