// Finding units in the index, by a prefix sum in registers. Each lane reads the length of its own unit:
//
//   lane      0    1    2    3
//   length    70   64   90   12
//   end       70   134  224  236      the sum starts anew with each partition
#pragma once

#include "codec/chunk/index.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels {

// Positions count bits from the start of the partition's payload.
struct LocatedUnit {
  WordReader payload;
  uint32_t begin;
  uint32_t end;
  bool flagged;
  bool valid;  // False if the index is damaged, or the chunk has no such unit.
};

__device__ __forceinline__ LocatedUnit unit_ending_at(const Chunk& chunk, const Partition& partition,
                                                      UnitLength length, uint32_t end, bool valid) {
  return {.payload = {chunk.body + size_t{4} * partition.payload_at, partition.payload_words()},
          .begin = end - length.bits,
          .end = end,
          .flagged = length.flagged,
          .valid = valid};
}

// The whole warp calls this, for consecutive units from a multiple of kWarpSize on.
__device__ __forceinline__ LocatedUnit locate_unit(const Chunk& chunk, uint32_t units, uint32_t unit) {
  const uint32_t member = low_bits(unit, chunk.partition_log2);
  Partition partition{};
  // Lanes past the last unit open its partition too, to help with the sum below.
  const bool open = open_partition(chunk, units, lesser(unit, units - 1) >> chunk.partition_log2, partition);
  const bool exists = open && unit < units;
  const UnitLength length = exists ? partition.length(chunk, member) : UnitLength{};

  uint32_t end = warp_prefix_sum(length.bits, member % kWarpSize);

  // In a partition larger than a warp, each warp adds up the lengths before its own. That costs less than
  // waiting for the others, and they need not be in the same thread block.
  if (const uint32_t earlier = member / kWarpSize * kWarpSize; earlier != 0) {
    uint32_t sum = 0;
    for (uint32_t other = lane_id(); other < earlier && open; other += kWarpSize)
      sum += partition.length(chunk, other).bits;
    end += warp_reduce<Reduction::sum>(sum);
  }

  return unit_ending_at(chunk, partition, length, end, exists && partition.admits_end(member, end));
}

// For a thread whose neighbours have units of other chunks. Partitions of such units are short.
__device__ __forceinline__ LocatedUnit locate_unit_alone(const Chunk& chunk, uint32_t units, uint32_t unit) {
  Partition partition{};
  if (!open_partition(chunk, units, unit >> chunk.partition_log2, partition)) return {};
  const uint32_t member = low_bits(unit, chunk.partition_log2);
  const UnitLength length = partition.length(chunk, member);
  uint32_t end = length.bits;
#pragma unroll 2
  for (uint32_t other = 0; other < member; ++other) end += partition.length(chunk, other).bits;
  return unit_ending_at(chunk, partition, length, end, partition.admits_end(member, end));
}

// Parsing is one chain of dependent loads, and would otherwise wait for memory at each new sector.
__device__ __forceinline__ void prefetch(const LocatedUnit& unit) {
  constexpr uint32_t kSectorBytes = 32;
#pragma unroll 1
  for (uint32_t byte = unit.begin / 8; byte < unit.end / 8; byte += kSectorBytes) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(unit.payload.data + byte));
  }
}

}  // namespace h5warp::kernels
