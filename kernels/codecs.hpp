// What each codec does on a GPU. Nothing else among the kernels' launchers tells them apart.
#pragma once

#include "kernels/decode.hpp"
#include "kernels/encode/encoding.hpp"

namespace h5warp::kernels {

// What the encoder keeps of each unit, besides its length.
struct UnitScratch {
  uint32_t slot_words;
  bool has_exact_blocks;
};

struct GpuCodec {
  // How many warps or thread blocks decode those units, and the kernel that has them.
  uint32_t (*decoders_for)(UnitRange units);
  cudaError_t (*decode)(const Plan& plan, const Batch& batch, const Launch& launch);

  uint32_t partition_log2;
  UnitScratch (*scratch)(const Plan& plan);

  // The encoder's stages, in order. The first, if it has any to take, finds the lengths of the usual units,
  // and the second those of the rest.
  using Stage = cudaError_t (*)(const Plan& plan, const Encoding& encoding, const Launch& launch);
  Stage measure_usual;
  Stage measure_rest;
  Stage write;
  Stage write_verbatim;
};

const GpuCodec& gpu_codec(const Plan& plan);

}  // namespace h5warp::kernels
