// The kernels behind decode_batch, in the order in which they run.
#pragma once

#include "kernels/decode.hpp"
#include "kernels/warp_size.hpp"

namespace h5warp::kernels {

cudaError_t open_requests(const ChunkSpec& spec, const Plan& plan, const Batch& batch, const Launch& launch);
cudaError_t verify_checksums(const Batch& batch, const Launch& launch);
cudaError_t copy_verbatim(const ChunkSpec& spec, const Batch& batch, const Launch& launch);
cudaError_t decode_compact(const lattice::Plan& plan, const Batch& batch, const Launch& launch);
cudaError_t decode_zfp(const zfp::Plan& plan, const Batch& batch, const Launch& launch);
cudaError_t decode_lattice(const lattice::Plan& plan, const Batch& batch, const Launch& launch);

// zfp's warps take whole groups of kWarpSize units, so that a partition never straddles part of one.
H5WARP_INLINE uint32_t first_warp_unit(UnitRange units) { return units.begin / kWarpSize * kWarpSize; }

}  // namespace h5warp::kernels
