// A new partition, with a unit in each lane of a warp.
#pragma once

#include "kernels/encode/encoding.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels {

static_assert(1U << default_partition_log2(Mode::zfp_rate) == kWarpSize &&
              1U << default_partition_log2(Mode::lossless) <= kWarpSize);

// The whole warp calls all of it.
struct NewPartition {
  __device__ __forceinline__ NewPartition(const Encoding& encoding, uint64_t chunk, uint32_t number)
      : first_unit(number << encoding.partition_log2),
        units(lesser(encoding.coded.units - first_unit, 1U << encoding.partition_log2)) {
    const bool exists = lane_id() < units;
    const uint32_t entry = exists ? encoding.lengths[encoding.unit_number(chunk, first_unit + lane_id())] : 0;
    length = {.bits = entry & ~Encoding::kFlagged, .flagged = entry >= Encoding::kFlagged};
    code =
        LengthCode::between(warp_reduce<Reduction::least>(exists ? length.bits : ~0U),
                            warp_reduce<Reduction::most>(length.bits), __any_sync(kAllLanes, length.flagged));
    payload_words = divide_up(warp_reduce<Reduction::sum>(length.bits), 32);
  }

  [[nodiscard]] __device__ uint32_t words() const { return code.table_words(units) + payload_words; }
  // Of this lane's unit, in the payload.
  [[nodiscard]] __device__ uint32_t first_bit() const {
    return warp_prefix_sum(length.bits, lane_id()) - length.bits;
  }

  // Writes its entry and its lengths. Returns where its payload goes.
  [[nodiscard]] __device__ __forceinline__ uint32_t* write_index(const Encoding& encoding, uint64_t chunk,
                                                                 uint32_t* body) const {
    const uint32_t number = first_unit >> encoding.partition_log2;
    const auto offset = static_cast<uint32_t>(encoding.partition_offset(chunk, number));
    if (lane_id() < kEntryWords)
      body[kEntryWords * number + lane_id()] = lane_id() == 0 ? offset : code.to_word();

    const uint32_t bit = lane_id() * code.field_bits();
    const uint64_t field = uint64_t{lane_id() < units ? code.field(length) : 0} << bit % 32;
    for (uint32_t word = 0; word < code.table_words(units); ++word) {
      const uint32_t half = word - bit / 32;
      const uint32_t bits =
          warp_reduce<Reduction::ones>(half < 2 ? static_cast<uint32_t>(field >> 32 * half) : 0);
      if (lane_id() == 0) body[offset + word] = bits;
    }
    return body + offset + code.table_words(units);
  }

  uint32_t first_unit;
  uint32_t units;
  UnitLength length;
  LengthCode code;
  uint32_t payload_words;
};

// A warp for each partition.
inline ItemShape partition_items(const Encoding& encoding, uint32_t block_warps, size_t warp_bytes = 0) {
  return {.requests = encoding.batch.count,
          .per_request = encoding.partitions,
          .block_warps = block_warps,
          .shared_bytes = block_warps * warp_bytes};
}

}  // namespace h5warp::kernels
