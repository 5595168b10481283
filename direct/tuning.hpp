// Values that change speed and nothing else. docs/performance.md has the measurements behind them.
#pragma once

#include <cstdint>

#include "codec/simd/isa.hpp"

namespace h5warp::tuning {

// A thread takes this many bytes of values at a time. Less leaves it little beside the overhead; more
// leaves threads idle on a chunk of 1 MiB.
constexpr std::uint32_t kRunBytes = 64 << 10;

// The same for work that only copies and checksums.
constexpr std::uint32_t kCopyBytes = 512 << 10;

// The GPU takes a batch from or to host memory in slices of about this size, which bounds its scratch.
constexpr std::uint64_t kGpuSliceBytes = 128 << 20;

// A direct read's buffers, over all of its threads. A single chunk may exceed it.
constexpr std::uint64_t kReadBytes = 384 << 20;

// What a thread reads before it has that decoded: on the CPU, little enough to stay in the cache; for a GPU,
// enough to hide the launches.
constexpr std::uint64_t kCpuSliceBytes = 256 << 10;
constexpr std::uint64_t kGpuLaneBytes = 4 << 20;

// A result this large is written past the cache, which it would only pass through.
constexpr std::uint64_t kLeastStreamedBytes = 32 << 20;

// The most requests in a slice. A GPU's first slices are smaller, so that it starts while the rest is
// planned.
constexpr std::size_t kSliceRequests = 4096;
constexpr std::size_t kFirstSliceRequests = 400;

// With this many chunks for each, threads take whole ones, up to so many bytes of values in a row.
constexpr unsigned kItemsForEachThread = 4;
constexpr std::uint64_t kCpuStretchBytes = 64 << 20;

// A smaller chunk is read whole. In a larger one, a gap of so many segments is read over.
constexpr std::uint32_t kLeastPartlyReadBytes = 32 << 10;
constexpr std::uint32_t kSegmentsReadOver = 2;

// A selection's gap is decoded and dropped, unless it has this many cells.
constexpr std::uint64_t kLeastSkippedCells = 16 << 10;

// What the fast path cannot serve goes through HDF5 in boxes of about this size, or a chunk's up to the
// largest.
constexpr double kBoxBytes = 2 << 20;
constexpr double kLargestBoxBytes = 256 << 20;

// In one call, HDF5 takes kilobytes for each chunk, and quadratic time for a list of indices.
constexpr double kMostBoxChunks = 1024;
constexpr std::uint64_t kMostListedInBox = 512;

// A slice of a write from the host has this many bytes of values for each thread, and at most so many in all.
constexpr std::uint64_t kCpuWriteBytes = 16 << 20;
constexpr std::uint64_t kMostCpuWriteBytes = 128 << 20;

// A slice of a write from a GPU takes this much of its memory, or one chunk's. Three take at most so much.
constexpr std::uint64_t kGpuWriteBytes = 64 << 20;
constexpr std::uint64_t kMostGpuWriteBytes = 640 << 20;

// Compressing within a GPU waits for each slice, so those are larger: by scratch, by values and by chunks.
constexpr std::uint64_t kCompressScratchBytes = 384 << 20;
constexpr std::uint64_t kMostCompressedBytes = 1024 << 20;
constexpr std::uint64_t kMostCompressedChunks = 64 << 10;

// Listing this many chunks takes as long as reading a small one through HDF5.
constexpr std::uint64_t kChunksListedPerRead = 32;

// Before HDF5 1.10.10, listing chunks takes quadratic time.
constexpr std::uint64_t kMostChunksListedSlowly = 1024;

// H5WARP_DEVICE=auto offloads no direct read that is smaller.
constexpr std::uint64_t kLeastOffloadedReadBytes = 8 << 20;

// Which chunks H5WARP_DEVICE=auto offloads. The GPU's speed is that of the copies, whatever the codec.
struct Offload {
  std::uint64_t least_bytes;  // Below this, the round trip costs as much as decoding.
  std::uint64_t
      least_threaded_bytes;  // Below this, a chunk is over before many threads can repay their waking.
  std::array<unsigned, kAllIsas.size()>
      threads_to_match;  // For each instruction set, from the portable one on.
};
constexpr Offload kZfpOffload{
    .least_bytes = 128 << 10, .least_threaded_bytes = 2 << 20, .threads_to_match = {24, 8, 6}};
constexpr Offload kLatticeOffload{
    .least_bytes = 512 << 10, .least_threaded_bytes = 0, .threads_to_match = {12, 6, 4}};

}  // namespace h5warp::tuning
