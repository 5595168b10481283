// The zfp decoder: a thread for each unit, with the CPU's parsing and arithmetic. Parsing is serial within a
// unit, so the index is what makes it parallel. A warp takes 32 consecutive units, and shares nothing with
// other warps.
//
//   the warp     finds its units by a prefix sum of their lengths (index.cuh)
//   a thread     parses planes into its column of shared memory (columns.cuh)
//   a thread     transposes and transforms them in registers; in 4-D they do not fit, and stay in the column
//   a thread     stores its rows, if they are whole and aligned and need no patches,
//   or the warp  stores the other units from their columns (store.cuh)
#include "codec/simd/bit_transpose.hpp"
#include "codec/zfp/block_reader.hpp"
#include "codec/zfp/patch_reader.hpp"
#include "codec/zfp/transform.hpp"
#include "kernels/index.cuh"
#include "kernels/tuning.hpp"
#include "kernels/zfp/store.cuh"

namespace h5warp::kernels {
namespace {

// The transform is a template parameter, since a branch with a unit in registers needs room for two.
template <class UInt, int Rank, bool Reversible>
class UnitDecoder {
 public:
  __device__ UnitDecoder(const zfp::Plan& plan, Columns<UInt, Rank> columns)
      : plan_(plan), columns_(columns), column_(columns.cells(lane_id())) {}

  // Parses a unit's planes into shared memory. Returns false if it does not end where the index says.
  __device__ __forceinline__ bool parse(const LocatedUnit& located, uint32_t unit) {
    const WordReader in = located.payload;
    const auto stored = zfp::find_blocks<UInt, Rank>(in, plan_.grid, unit, located.begin, located.flagged);
    const bool bounded = !Reversible && plan_.coding.bounded;
    return located.end == (bounded ? read_blocks<true>(in, stored) : read_blocks<false>(in, stored));
  }

  // Turns the planes into values, and leaves them in shared memory unless they go to `direct_offset` in the
  // region.
  __device__ __forceinline__ void restore(bool direct, const Region& region, int64_t direct_offset) {
    if constexpr (Rank == 4) {
      planes_to_values(column_);
    } else {
      UInt cells[kCells];
#pragma unroll
      for (uint32_t row = 0; row < kCells; ++row) cells[row] = column_[row];
      planes_to_values(&cells[0]);
      if (direct) return store_rows<UInt, Rank>(region, direct_offset, cells);
#pragma unroll
      for (uint32_t cell = 0; cell < kCells; ++cell) column_[cell] = cells[cell];
    }
  }

  __device__ __forceinline__ void patch(const LocatedUnit& located) {
    zfp::apply_patches<UInt, Rank>(located.payload, plan_, located.begin, column_);
  }

  __device__ __forceinline__ void swap_byte_order() {
#pragma unroll 8
    for (uint32_t cell = 0; cell < kCells; ++cell) column_[cell] = swap_bytes(column_[cell]);
  }

 private:
  static constexpr uint32_t kCells = zfp::kUnitCells<Rank>;
  static constexpr int kStride = Columns<UInt, Rank>::kStride;

  // A single scale fits a register. Several are indexed by a loop's counter, so they are in shared memory.
  __device__ __forceinline__ auto scales() {
    if constexpr (zfp::kUnitBlocks<Rank> == 1) {
      return &scale_;
    } else {
      return columns_.scales(lane_id());
    }
  }

  template <bool Bounded>
  __device__ __forceinline__ uint32_t read_blocks(WordReader in, zfp::StoredBlocks stored) {
    zfp::Coding coding = plan_.coding;
    coding.reversible = Reversible;  // Tells the compiler.
#pragma unroll 1
    for (uint32_t block = 0; block < zfp::kUnitBlocks<Rank>; ++block) {
      if (!(stored.present >> block & 1)) continue;
      const zfp::BlockPlanes<UInt, Rank, kStride> planes(column_.first, block);
      const auto parsed = zfp::read_block<UInt, Rank, Bounded>(in, stored.position, planes, coding);
      scales()[block] = parsed.scale;
      stored.position = parsed.end;
    }
    return stored.position;
  }

  template <class Cells>
  __device__ __forceinline__ void planes_to_values(Cells cells) {
    transpose_bits<OneLane<UInt>, kCells>(cells);
    zfp::coefficients_to_values<OneLane<UInt>, Rank, Reversible>(cells, scales(), plan_.coding.floating);
  }

  const zfp::Plan& plan_;
  Columns<UInt, Rank> columns_;
  Column<UInt, kStride> column_;
  UInt scale_ = 0;
};

template <class UInt, int Rank, bool Reversible>
__device__ __forceinline__ void decode_units(const zfp::Plan& plan, const Batch& batch, uint64_t request,
                                             uint32_t item, Columns<UInt, Rank> columns) {
  const OpenRequest& opened = batch.opened[request];
  const Region& region = batch.requests[request].region;
  const Chunk chunk = opened.chunk;
  const uint32_t first_unit = first_warp_unit(opened.units) + item * kWarpSize;
  const uint32_t unit = first_unit + lane_id();
  const zfp::Placement first = zfp::place_block<Rank>(plan.grid, region, unit * zfp::kUnitBlocks<Rank>);
  const bool wanted =
      first_unit < opened.units.end && zfp::unit_touches<Rank>(plan.grid, region, unit, first);
  if (!__any_sync(kAllLanes, wanted)) return;

  const LocatedUnit located = locate_unit(chunk, plan.grid.units, unit);
  if (wanted && located.valid) prefetch(located);
  columns.clear();
  UnitDecoder<UInt, Rank, Reversible> decoder(plan, columns);
  const bool direct =
      Rank < 4 && !located.flagged && !plan.big_endian && has_aligned_rows<UInt, Rank>(region, first);
  const bool parsed = wanted && located.valid && decoder.parse(located, unit);
  __syncwarp();
  if (wanted && !parsed) report(batch, request, located.valid ? Fault::payload : Fault::index);
  if (parsed) decoder.restore(direct, region, first.offset);

  const uint32_t in_columns = __ballot_sync(kAllLanes, parsed && !direct);
  if (in_columns == 0) return;
  if (__any_sync(kAllLanes, located.flagged)) {
    // Keeping its position through the transform would take registers from every unit.
    const LocatedUnit again = locate_unit(opened.chunk, plan.grid.units, unit);
    if (parsed && again.flagged) decoder.patch(again);
  }
  if (plan.big_endian) decoder.swap_byte_order();
  __syncwarp();
  store_columns(plan, region, first_unit, in_columns, columns);
}

template <class UInt, int Rank, bool Reversible>
__global__ void __launch_bounds__((tuning::kZfpWarpsPerBlock<UInt, Rank>)*kWarpSize,
                                  (tuning::kZfpBlocksPerProcessor<UInt, Rank>))
    zfp_kernel(WorkItems items, const __grid_constant__ zfp::Plan plan, const __grid_constant__ Batch batch) {
  items.take([&](uint64_t request, uint32_t item) {
    decode_units<UInt, Rank, Reversible>(plan, batch, request, item, Columns<UInt, Rank>::of_warp());
  });
}

}  // namespace

cudaError_t decode_zfp(const zfp::Plan& plan, const Batch& batch, const Launch& launch) {
  return zfp::with_layout(plan.element_size, plan.grid.rank, [&]<class UInt, int Rank>() {
    const auto kernel = plan.coding.reversible ? zfp_kernel<UInt, Rank, true> : zfp_kernel<UInt, Rank, false>;
    constexpr uint32_t kWarps = tuning::kZfpWarpsPerBlock<UInt, Rank>;
    constexpr int kSharedBytes = kWarps * Columns<UInt, Rank>::kBytes;
    static_assert(kSharedBytes <= kSharedBytesOfSm75);
    const cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                                    tuning::kZfpSharedPercent<Rank>);
    if (status != cudaSuccess) return status;
    const ItemShape shape{.requests = batch.count,
                          .per_request = batch.extent.unit_items,
                          .block_warps = kWarps,
                          .shared_bytes = kSharedBytes};
    return launch_items(kernel, shape, launch, plan, batch);
  });
}

}  // namespace h5warp::kernels
