// Values that change speed and nothing else, chosen on an H100.
#pragma once

#include "codec/portable.hpp"

namespace h5warp::kernels::tuning {

// For the kernels that open, verify and copy.
constexpr uint32_t kWarpsPerBlock = 8;

// A warp copies this much of a verbatim row at a time.
constexpr uint32_t kCopyBytes = 4096;

// And this many parts of a strided copy.
constexpr uint32_t kCopiedParts = 512;

// A warp sums this many of a new chunk's segments, if the chunk has not shrunk.
constexpr uint32_t kSegmentsPerWarp = 8;

// A lane has this many words on their way while it moves a tile to its place.
constexpr uint32_t kPlacedWords = 12;

// A warp stores this many parts of a new verbatim chunk.
constexpr uint32_t kVerbatimParts = 8192;

// About 32 KiB of shared memory for a block, and at least one warp.
template <class UInt, int Rank>
constexpr uint32_t kZfpWarpsPerBlock = Rank == 4 ? 1 : 16 / sizeof(UInt);

// The blocks for each processor cap a kernel's registers. Tight caps are up to a tenth faster, but leave so
// few to spare that another compiler or architecture might spill, and fail the build.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900 && __CUDACC_VER_MAJOR__ == 13 && __CUDACC_VER_MINOR__ == 0
constexpr bool kTight = true;
#else
constexpr bool kTight = false;
#endif

constexpr uint32_t blocks_for(uint32_t tight, uint32_t loose) { return kTight ? tight : loose; }

template <class UInt, int Rank>
constexpr uint32_t kZfpBlocksPerProcessor = Rank == 4 ? 1 : blocks_for(sizeof(UInt) == 4 ? 5 : 6, 4);

template <class UInt, int Rank>
constexpr uint32_t kZfpEncoderBlocksPerProcessor = Rank == 4 ? 1 : blocks_for(4, 2);

// Shared memory's percentage of what it divides with the L1 cache, or -1 for the driver's choice. In 1-D and
// 2-D the driver would leave the cache too small for the compressed streams.
template <int Rank>
constexpr int kZfpSharedPercent = Rank < 3 ? 85 : -1;

// The most tiles that a thread block takes in turn.
constexpr uint32_t kTilesPerBlock = 8;

template <class Part>
constexpr uint32_t kLatticeBlocksPerProcessor = sizeof(Part) == 8 ? 5 : 8;

// As many as fit the 64 KiB of shared memory that the oldest GPUs give a block.
template <class Part>
constexpr uint32_t kCompactWarpsPerBlock = sizeof(Part) == 8 ? 2 : 4;
constexpr uint32_t kCompactBlocksPerProcessor = blocks_for(4, 2);

template <class Word>
constexpr uint32_t kLeanBlocksPerProcessor = blocks_for(sizeof(Word) == 8 ? 6 : 8, 4);
template <class Word>
constexpr uint32_t kGeneralBlocksPerProcessor = blocks_for(sizeof(Word) == 8 ? 3 : 4, 2);

constexpr uint32_t kInflateBlocksPerProcessor = blocks_for(3, 2);
constexpr uint32_t kLz4WarpsPerBlock = 2;  // Few, since with large blocks most warps have nothing to do.

// A warp unshuffles this many elements of another filter's chunk.
constexpr uint32_t kPlacedElements = 1024;

}  // namespace h5warp::kernels::tuning
