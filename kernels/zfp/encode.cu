// The zfp encoder: a thread for each unit, and a warp for each partition. A unit's place depends on the
// lengths of all before it. Transforming twice costs less than keeping the bits, so the scratch holds no
// payload:
//
//   measure_kernel   transform, count the bits, and decode again to find the blocks that loss would harm
//   (a prefix sum of the lengths)
//   write_kernel     transform again, and write each unit straight to its place
#include "kernels/encode/partition.cuh"
#include "kernels/tuning.hpp"
#include "kernels/zfp/unit_encoder.cuh"

namespace h5warp::kernels {
namespace {

template <class UInt, int Rank>
__device__ __forceinline__ void measure_unit(const zfp::Plan& plan, const Encoding& encoding, uint64_t chunk,
                                             uint32_t unit, ChunkHome verbatim) {
  const uint64_t number = encoding.unit_number(chunk, unit);
  UnitEncoder<UInt, Rank> encoder(plan, encoding.batch.sources[chunk], unit, Columns<UInt, Rank>::of_warp());
  const bool storing = verbatim.data != nullptr;
  uint32_t exact_blocks = storing ? encoding.exact_blocks[number] : 0;
  // Blocks that turn out to need exact values change the patches, so the unit goes round once more.
#pragma unroll 1
  for (bool checked = false;; checked = true) {
    BitCounter patches;
    const uint32_t blocks = encoder.transform(exact_blocks, patches);
    encoding.lengths[number] =
        patches.bits + encoder.length_of(blocks) + (patches.bits != 0 ? Encoding::kFlagged : 0);
    const bool checking = !checked && encoder.can_harm();
    if (storing || checking) encoder.decode();
    if (storing)
      return encoder.store(whole_chunk(encoding.spec, reinterpret_cast<std::byte*>(verbatim.body())));
    if (checking) encoder.check();
    if (encoder.exact_blocks() == exact_blocks) break;
    exact_blocks = encoder.exact_blocks();
  }
  encoding.exact_blocks[number] = exact_blocks;
}

// It has all that it takes to give a verbatim chunk's values, so with `verbatim` it stores those.
template <class UInt, int Rank>
__global__ void __launch_bounds__((tuning::kZfpWarpsPerBlock<UInt, Rank>)*kWarpSize,
                                  (tuning::kZfpEncoderBlocksPerProcessor<UInt, Rank>))
    measure_kernel(WorkItems items, const __grid_constant__ zfp::Plan plan,
                   const __grid_constant__ Encoding encoding, bool verbatim) {
  items.take([&](uint64_t chunk, uint32_t item) H5WARP_LAMBDA {
    const ChunkHome home = verbatim ? encoding.home_of(chunk) : ChunkHome{};
    const uint32_t unit = item * kWarpSize + lane_id();
    if (unit < plan.grid.units && (!verbatim || (home.verbatim && home.data != nullptr)))
      measure_unit<UInt, Rank>(plan, encoding, chunk, unit, home);
  });
}

template <class UInt, int Rank>
__global__ void __launch_bounds__((tuning::kZfpWarpsPerBlock<UInt, Rank>)*kWarpSize,
                                  (tuning::kZfpEncoderBlocksPerProcessor<UInt, Rank>))
    write_kernel(WorkItems items, const __grid_constant__ zfp::Plan plan,
                 const __grid_constant__ Encoding encoding) {
  items.take([&](uint64_t chunk, uint32_t number) {
    const ChunkHome home = encoding.home_of(chunk);
    if (home.data == nullptr || home.verbatim) return;
    const NewPartition partition(encoding, chunk, number);
    uint32_t* payload = partition.write_index(encoding, chunk, home.body());
    for (uint32_t word = lane_id(); word < partition.payload_words; word += kWarpSize) payload[word] = 0;
    const uint32_t first_bit = partition.first_bit();
    __syncwarp();
    if (lane_id() >= partition.units) return;

    const uint32_t unit = partition.first_unit + lane_id();
    SharingWriter out(payload, first_bit, first_bit + partition.length.bits);
    UnitEncoder<UInt, Rank> encoder(plan, encoding.batch.sources[chunk], unit,
                                    Columns<UInt, Rank>::of_warp());
    encoder.write(encoder.transform(encoding.exact_blocks[encoding.unit_number(chunk, unit)], out), out);
    out.flush();
  });
}

template <class UInt, int Rank>
ItemShape unit_items(const Encoding& encoding) {
  return partition_items(encoding, tuning::kZfpWarpsPerBlock<UInt, Rank>, Columns<UInt, Rank>::kBytes);
}

cudaError_t launch_measure(const zfp::Plan& plan, const Encoding& encoding, const Launch& launch,
                           bool verbatim) {
  return zfp::with_layout(plan.element_size, plan.grid.rank, [&]<class UInt, int Rank>() {
    return launch_items(measure_kernel<UInt, Rank>, unit_items<UInt, Rank>(encoding), launch, plan, encoding,
                        verbatim);
  });
}

}  // namespace

cudaError_t measure_zfp(const zfp::Plan& plan, const Encoding& encoding, const Launch& launch) {
  return launch_measure(plan, encoding, launch, false);
}

cudaError_t write_verbatim_zfp(const zfp::Plan& plan, const Encoding& encoding, const Launch& launch) {
  return launch_measure(plan, encoding, launch, true);
}

cudaError_t write_zfp(const zfp::Plan& plan, const Encoding& encoding, const Launch& launch) {
  return zfp::with_layout(plan.element_size, plan.grid.rank, [&]<class UInt, int Rank>() {
    return launch_items(write_kernel<UInt, Rank>, unit_items<UInt, Rank>(encoding), launch, plan, encoding);
  });
}

}  // namespace h5warp::kernels
