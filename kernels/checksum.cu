// CRC-32C, a warp for each segment. A CRC is linear, so each lane takes every 32nd word as if the others
// were zero, and the results add up. Loads are then coalesced:
//
//            lane 0   lane 1   ...   lane 31
//   row 0    word 0   word 1         word 31      state = state * x^1024 + word, down each column
//   row 1    word 32  word 33        word 63
//   ...      then each state moves past the words to its right, and all are xored
//
// Multiplying by x^1024 is linear too: a sum of table entries, one for each digit of the state.
#include "kernels/encode/encoding.hpp"
#include "kernels/tuning.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels {
namespace {

constexpr uint32_t kRows = kSegmentWords / kWarpSize;
constexpr uint32_t kDigitBits = 5;  // A table with an entry in each lane is looked up by one shuffle.
constexpr uint32_t kDigits = divide_up(32U, kDigitBits);

struct Tables {
  uint32_t next_row[kDigits][kWarpSize];  // What each digit of a state becomes, a row of words later.
  uint32_t to_row_end[kWarpSize];         // The factor that moves a lane's state past the row's last word.
};

constexpr Tables make_tables() {
  Tables tables{};
  const uint32_t row_factor = crc32c::advance(crc32c::kOne, 32 * kWarpSize);
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    for (uint32_t digit = 0; digit < kDigits; ++digit)
      tables.next_row[digit][lane] = crc32c::multiply(lane << kDigitBits * digit, row_factor);
    tables.to_row_end[lane] = crc32c::advance(crc32c::kOne, 32 * (kWarpSize - lane));
  }
  return tables;
}

__device__ constexpr Tables kTables = make_tables();

__device__ uint32_t segment_checksum(const Chunk& chunk, uint32_t segment) {
  const uint32_t lane = lane_id();
  const std::byte* data = chunk.body + size_t{4} * kSegmentWords * segment;
  // A short segment is put at the end of a whole one, since leading zeros leave a state of zero as it is.
  const uint32_t length = lesser(chunk.body_words - segment * kSegmentWords, kSegmentWords);
  const int first = static_cast<int>(lane + length - kSegmentWords);
  uint32_t words[kRows];
#pragma unroll
  for (uint32_t row = 0; row < kRows; ++row) {
    const int index = first + static_cast<int>(row * kWarpSize);
    words[row] = index < 0 ? 0 : load_word(data + int64_t{4} * first, size_t{row} * kWarpSize);
  }
  uint32_t next_row[kDigits];
#pragma unroll
  for (uint32_t digit = 0; digit < kDigits; ++digit) next_row[digit] = kTables.next_row[digit][lane];

  uint32_t state = 0;
#pragma unroll
  for (uint32_t row = 0; row < kRows; ++row) {
    uint32_t next = words[row];
    if (first + static_cast<int>(row * kWarpSize) == 0) next ^= chunk.initial_state(segment);
#pragma unroll
    for (uint32_t digit = 0; digit < kDigits; ++digit)
      next ^= __shfl_sync(kAllLanes, next_row[digit], static_cast<int>(state >> kDigitBits * digit));
    state = next;
  }
  state = crc32c::multiply(state, kTables.to_row_end[lane]);
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2)
    state ^= __shfl_xor_sync(kAllLanes, state, distance);
  return ~state;
}

__global__ void checksum_kernel(WorkItems items, Batch batch) {
  items.take([&](uint64_t request, uint32_t segment) {
    const Chunk chunk = batch.opened[request].chunk;
    if (segment >= segment_count(chunk.body_words)) return;
    const uint32_t stored = load_word(chunk.checksums, segment);
    if (segment_checksum(chunk, segment) != stored && lane_id() == 0)
      report(batch, request, Fault::body_checksum);
  });
}

// A chunk's warps take turns with its segments.
__global__ void seal_kernel(WorkItems items, const __grid_constant__ Encoding encoding) {
  items.take([&](uint64_t number, uint32_t item) {
    const ChunkHome home = encoding.home_of(number);
    if (home.data == nullptr) return;
    const Chunk chunk = view_chunk(home.data, *reinterpret_cast<const Header*>(home.data));
    for (uint32_t segment = item; segment < segment_count(home.body_words);
         segment += items.per_request.value) {
      const uint32_t checksum = segment_checksum(chunk, segment);
      if (lane_id() == 0) reinterpret_cast<uint32_t*>(home.data)[kHeaderWords + segment] = checksum;
    }
  });
}

}  // namespace

cudaError_t write_checksums(const Encoding& encoding, const Launch& launch) {
  const ItemShape shape{
      .requests = encoding.batch.count,
      .per_request = divide_up(segment_count(encoding.verbatim_words), tuning::kSegmentsPerWarp),
      .block_warps = tuning::kWarpsPerBlock};
  return launch_items(seal_kernel, shape, launch, encoding);
}

cudaError_t verify_checksums(const Batch& batch, const Launch& launch) {
  const ItemShape shape{
      .requests = batch.count, .per_request = batch.extent.segments, .block_warps = tuning::kWarpsPerBlock};
  return launch_items(checksum_kernel, shape, launch, batch);
}

}  // namespace h5warp::kernels
