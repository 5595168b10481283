// Values that change speed and nothing else. docs/performance.md has the measurements behind them.
#pragma once

#include <cstdint>

#include "codec/simd/isa.hpp"
#include "engine/pace.hpp"

namespace h5warp::tuning {

// A thread takes this many bytes of values at a time. Less leaves it little beside the overhead; more
// leaves threads idle on a chunk of 1 MiB.
constexpr std::uint32_t kRunBytes = 64 << 10;

// The same for work that only copies and checksums.
constexpr std::uint32_t kCopyBytes = 512 << 10;

// A direct read's buffers, over all of its threads. A single chunk may exceed it.
constexpr std::uint64_t kReadBytes = 384 << 20;

// What a thread stages before it decodes that, which is little enough to stay in its cache.
constexpr std::uint64_t kCpuBatchBytes = 256 << 10;

// Threads that stage one batch take pieces of this size, or smaller ones of a small read to a GPU.
constexpr std::uint64_t kPieceBytes = 512 << 10;
constexpr std::uint64_t kLeastPieceBytes = 64 << 10;

// Pieces go up to a GPU in parcels, which are large enough to hide the driver's calls. A small read still has
// a few, so that its uploads overlap its reading.
constexpr std::uint64_t kParcelBytes = 4 << 20;
constexpr std::uint64_t kLeastParcelBytes = 1 << 20;
constexpr std::uint64_t kParcelsInARead = 6;
constexpr std::size_t kMostUploads = 8;
constexpr std::size_t kMostGpuBatches = 32;

// Chunks that are taken whole need more of a GPU's memory: at most so much, and that share of what is free,
// which is asked for only beyond a size. Results for pageable memory need as much pinned memory, and so get
// less.
constexpr std::uint64_t kMostBufferBytes = std::uint64_t{6} << 30;
constexpr std::uint64_t kShareOfFreeMemory = 2;
constexpr std::uint64_t kUnaskedBytes = 64 << 20;
constexpr std::uint64_t kMostPinnedBytes = 1 << 30;

// So many batches of them fill the GPU, unless those would be smaller than this.
constexpr std::uint64_t kBatchesThatFill = 12;
constexpr std::uint64_t kWholeBatchBytes = 48 << 20;

// The CPU or the GPU takes a share of them only if that is at least so large.
constexpr double kLeastShare = 0.2;

// Pinning new memory for each large chunk keeps up with no more cores than this.
constexpr std::uint64_t kCoresFedByPinning = 3;

// What is assumed of a GPU before it is used.
constexpr std::uint32_t kModestProcessors = 64;

constexpr GpuPace kDeflatePace{.streams_on_a_processor = 3, .stream_speed = 0.6};
constexpr GpuPace kLz4Pace{.streams_on_a_processor = 48, .stream_speed = 0.05};
constexpr GpuPace kZstdPace{.streams_on_a_processor = 8, .stream_speed = 0.15};

// With so many helpers, the thread that drives a GPU leaves the staging to them.
constexpr unsigned kHelpersForADriver = 6;

// A larger buffer is not kept with a GPU's scratch.
constexpr std::uint64_t kMostKeptBytes = 64 << 20;

// The pool keeps at most this share of a device's memory idle.
constexpr std::uint64_t kPoolShare = 8;

// A round of tasks that one thread must fetch: in all, and of what HDF5 reads.
constexpr std::uint64_t kRoundBytes = 128 << 20;
constexpr std::uint64_t kRoundTasks = 16 << 10;
constexpr std::uint64_t kCachedRoundBytes = 2 << 20;

// A read of no more than this may use its array's cache of decoded chunks, which has so much. Decoding a part
// of a chunk takes as long as so many bytes do when all of it is decoded.
constexpr std::uint64_t kMostCachedReadBytes = 256 << 10;
constexpr std::uint64_t kCacheBytes = 8 << 20;
constexpr std::uint64_t kPartCostBytes = 64 << 10;
constexpr std::uint64_t kPlainPartCostBytes = 16 << 10;

// A larger read may use it too if its chunks must be decoded whole, and are so few that asking costs little.
constexpr std::uint64_t kMostCachedChunks = 512;

// What a read of many arrays holds at once: lists of chunks, open datasets, and selections. A joined array
// keeps as many lists between reads.
constexpr std::uint64_t kListBytes = 64 << 20;
constexpr std::uint64_t kMostOpenDatasets = 16;
constexpr std::size_t kMostExcerpts = 16 << 10;

// A result this large is written past the cache, which it would only pass through.
constexpr std::uint64_t kLeastStreamedBytes = 32 << 20;

// The most boxes in a batch. A GPU's first batches are smaller, so that it starts while the rest is
// planned.
constexpr std::size_t kBatchBoxes = 4096;
constexpr std::size_t kFirstBatchBoxes = 400;

// With this many chunks for each, threads take whole ones, up to so many bytes of values in a row.
constexpr unsigned kTasksForEachThread = 4;
constexpr std::uint64_t kCpuStretchBytes = 64 << 20;

// Waking threads pays from so many bytes of chunks on, where each task counts for some more.
constexpr std::uint64_t kLeastSharedBytes = 256 << 10;
constexpr std::uint64_t kLeastSharedWholeBytes = 64 << 10;  // Other filters are slower than our codecs.
constexpr std::uint64_t kTaskCostBytes = 4 << 10;

// A chunk is read whole unless it is so many times the gap that its source reads over for free. In a larger
// one, a gap of so many segments is read over.
constexpr std::uint32_t kGapsInAPartlyReadChunk = 4;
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

// A batch of a write from the host has this many bytes of values for each thread, and at most so many in all.
constexpr std::uint64_t kCpuWriteBytes = 16 << 20;
constexpr std::uint64_t kMostCpuWriteBytes = 128 << 20;

// A batch of a write from a GPU takes this much of its memory, or one chunk's. Three take at most so much.
constexpr std::uint64_t kGpuWriteBytes = 64 << 20;
constexpr std::uint64_t kMostGpuWriteBytes = 640 << 20;

// Compressing within a GPU waits for each batch, so those are larger: by scratch, by values and by chunks.
constexpr std::uint64_t kCompressScratchBytes = 384 << 20;
constexpr std::uint64_t kMostCompressedBytes = 1024 << 20;
constexpr std::uint64_t kMostCompressedChunks = 64 << 10;

// Listing this many chunks takes as long as reading a small one through HDF5.
constexpr std::uint64_t kChunksListedPerRead = 32;
constexpr std::uint64_t kSmallChunkBytes = 32 << 10;
constexpr std::uint64_t kSmallRemoteChunkBytes = 512 << 10;
constexpr std::uint64_t kReadsForAnOpening = 4;

// Before HDF5 1.10.10, listing chunks takes quadratic time.
constexpr std::uint64_t kMostChunksListedSlowly = 1024;

// H5WARP_DEVICE=auto offloads no direct read that is smaller.
constexpr std::uint64_t kLeastOffloadedReadBytes = 8 << 20;

// Which chunks H5WARP_DEVICE=auto offloads. The GPU's speed is that of the copies, whatever the codec.
struct Offload {
  std::uint64_t least_bytes;  // Below this, the round trip costs as much as decoding.
  std::uint64_t
      least_threaded_bytes;  // Below this, a chunk is over before many threads can repay their waking.
  // For each Isa. NEON has not been measured, and has the portable code's.
  std::array<unsigned, static_cast<std::size_t>(Isa::neon) + 1> threads_to_match;
};
constexpr Offload kZfpOffload{
    .least_bytes = 128 << 10, .least_threaded_bytes = 2 << 20, .threads_to_match = {24, 8, 6, 24}};
constexpr Offload kLatticeOffload{
    .least_bytes = 512 << 10, .least_threaded_bytes = 0, .threads_to_match = {12, 6, 4, 12}};
constexpr Offload kCompactOffload{
    .least_bytes = 2 << 20, .least_threaded_bytes = 0, .threads_to_match = {24, 12, 8, 24}};
// For each Codec.
constexpr Offload kOffloads[]{kLatticeOffload, kZfpOffload, kLatticeOffload, kCompactOffload};

}  // namespace h5warp::tuning
