// Decoding a batch whose requests, chunks and destinations are all in device memory.
#pragma once

#include <span>

#include "codec/copy.hpp"
#include "codec/plan.hpp"
#include "kernels/launch.hpp"

namespace h5warp::kernels {

// What the first kernel learns about a request, for the others. A damaged chunk has no body and no units.
struct OpenRequest {
  Chunk chunk;
  UnitRange units;
};

// The most work that any one request has. It sizes the grids, since the host cannot read the chunks.
struct BatchExtent {
  uint32_t segments;
  uint32_t unit_items;  // Warps for zfp, and thread blocks for the lattice.
  uint32_t compact_tiles;
  bool may_be_verbatim;
};

// `requests` is the host's copy.
BatchExtent measure_batch(const ChunkSpec& spec, const Plan& plan, std::span<const DecodeRequest> requests);

// Chunks are aligned to 4 bytes. Destinations and strides are aligned to the element's parts.
struct Batch {
  const DecodeRequest* requests;
  OpenRequest* opened;  // Scratch, one for each request.
  Verdict* verdict;     // Starts as kIntact.
  uint64_t count;
  BatchExtent extent;
};

// At most five kernels, ordered on the stream. Nothing is allocated or waited for.
cudaError_t decode_batch(const ChunkSpec& spec, const Plan& plan, const Batch& batch, const Launch& launch);

// All in device memory, and aligned to the element's parts.
struct CopyBatch {
  const Copy* copies;
  const uint32_t* lists;
};

// One kernel, ordered on the stream. `copies` is the host's copy.
cudaError_t copy_batch(ElementType type, std::span<const Copy> copies, const CopyBatch& batch,
                       const Launch& launch);

}  // namespace h5warp::kernels
