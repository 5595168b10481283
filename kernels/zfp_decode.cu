// The zfp decoder: a thread for each unit, with the CPU's parsing and arithmetic.
#include "codec/simd/bit_transpose.hpp"
#include "codec/zfp/block_reader.hpp"
#include "codec/zfp/patch_reader.hpp"
#include "codec/zfp/transform.hpp"
#include "kernels/index.cuh"
#include "kernels/tuning.hpp"
#include "kernels/zfp_store.cuh"

namespace h5warp::kernels {
namespace {

template <class UInt, int Rank>
class UnitDecoder {
 public:
  __device__ UnitDecoder(const zfp::Plan& plan, Tile<UInt, Rank> tile)
      : plan_(plan), tile_(tile), column_(tile.cells(lane_id())) {}

  // Parses a unit's planes into the tile. Returns false if it does not end where the index says.
  __device__ __forceinline__ bool parse(const LocatedUnit& located, uint32_t unit) {
    const zfp::StoredBlocks stored =
        zfp::find_blocks<UInt, Rank>(located.payload, plan_.grid, unit, located.begin, located.flagged);
    const uint32_t end = plan_.coding.bounded ? read_blocks<true>(located.payload, stored)
                                              : read_blocks<false>(located.payload, stored);
    return end == located.end;
  }

  // Turns the planes into values. Returns true if it wrote them to the region, false if they are in the tile.
  __device__ __forceinline__ bool restore(const LocatedUnit& located, const Region& region,
                                          const zfp::Placement& first) {
    if constexpr (Rank == 4) {
      planes_to_values(column_);
    } else {
      UInt cells[kCells];
#pragma unroll
      for (uint32_t row = 0; row < kCells; ++row) cells[row] = column_[row];
      planes_to_values(&cells[0]);
      if (!located.flagged && !plan_.big_endian && has_aligned_rows<UInt, Rank>(region, first)) {
        store_rows<UInt, Rank>(region, first, cells);
        return true;
      }
#pragma unroll
      for (uint32_t cell = 0; cell < kCells; ++cell) column_[cell] = cells[cell];
    }
    if (located.flagged) zfp::apply_patches<UInt, Rank>(located.payload, plan_, located.begin, column_);
    if (plan_.big_endian) {
#pragma unroll 8
      for (uint32_t cell = 0; cell < kCells; ++cell) column_[cell] = swap_bytes(column_[cell]);
    }
    return false;
  }

 private:
  static constexpr uint32_t kCells = zfp::kUnitCells<Rank>;
  static constexpr int kStride = Tile<UInt, Rank>::kStride;

  // A single scale fits a register. Several are indexed by a loop's counter, so they are in the tile.
  __device__ __forceinline__ auto scales() {
    if constexpr (zfp::kUnitBlocks<Rank> == 1) {
      return &scale_;
    } else {
      return tile_.scales(lane_id());
    }
  }

  template <bool Bounded>
  __device__ __forceinline__ uint32_t read_blocks(const WordReader& in, zfp::StoredBlocks stored) {
#pragma unroll 1
    for (uint32_t block = 0; block < zfp::kUnitBlocks<Rank>; ++block) {
      if (!(stored.present >> block & 1)) continue;
      const zfp::BlockPlanes<UInt, Rank, kStride> planes(column_.first, block);
      const auto parsed = zfp::read_block<UInt, Rank, Bounded>(in, stored.position, planes, plan_.coding);
      scales()[block] = parsed.scale;
      stored.position = parsed.end;
    }
    return stored.position;
  }

  template <class Cells>
  __device__ __forceinline__ void planes_to_values(Cells cells) {
    transpose_bits<OneLane<UInt>, kCells>(cells);
    zfp::coefficients_to_values<OneLane<UInt>, Rank>(cells, scales(), plan_.coding);
  }

  const zfp::Plan& plan_;
  Tile<UInt, Rank> tile_;
  Column<UInt, kStride> column_;
  UInt scale_ = 0;
};

template <class UInt, int Rank>
__global__ void __launch_bounds__(tuning::kZfpWarpsPerBlock<UInt, Rank>* kWarpSize,
                                  tuning::kZfpBlocksPerProcessor<UInt, Rank>)
    zfp_kernel(const __grid_constant__ zfp::Plan plan, const __grid_constant__ Batch batch) {
  extern __shared__ uint4 shared[];
  const Tile<UInt, Rank> tile{
      reinterpret_cast<UInt*>(shared + threadIdx.x / kWarpSize * (Tile<UInt, Rank>::kBytes / sizeof(uint4)))};

  for_each_task(batch.count, batch.extent.unit_warps, [&](uint64_t request, uint32_t warp) {
    const OpenRequest opened = batch.opened[request];
    const uint32_t first_unit = first_warp_unit(opened.units) + warp * kWarpSize;
    if (first_unit >= opened.units.end) return;
    const uint32_t unit = first_unit + lane_id();
    const Region& region = batch.requests[request].region;
    const zfp::Placement first = zfp::place_block<Rank>(plan.grid, region, unit * zfp::kUnitBlocks<Rank>);
    const bool wanted = zfp::unit_touches<Rank>(plan.grid, region, unit, first);
    if (!__any_sync(kAllLanes, wanted)) return;

    const LocatedUnit located = locate_unit(opened.chunk, plan.grid.units, unit);
    tile.clear();
    UnitDecoder<UInt, Rank> decoder(plan, tile);
    const bool parsed = wanted && located.valid && decoder.parse(located, unit);
    __syncwarp();
    if (wanted && !parsed) report(batch, request, located.valid ? Fault::payload : Fault::index);
    const bool in_tile = parsed && !decoder.restore(located, region, first);
    __syncwarp();
    if (const uint32_t pending = __ballot_sync(kAllLanes, in_tile))
      store_tile(plan, region, first_unit, pending, tile);
  });
}

}  // namespace

cudaError_t decode_zfp(const zfp::Plan& plan, const Batch& batch, const Launch& launch) {
  return zfp::with_layout(plan.element_size, plan.grid.rank, [&]<class UInt, int Rank>() {
    constexpr uint32_t kWarps = tuning::kZfpWarpsPerBlock<UInt, Rank>;
    constexpr int kSharedBytes = kWarps * Tile<UInt, Rank>::kBytes;
    constexpr int kSharedBytesByDefault = 48 << 10;
    if constexpr (kSharedBytes > kSharedBytesByDefault) {
      const cudaError_t status = cudaFuncSetAttribute(
          zfp_kernel<UInt, Rank>, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
      if (status != cudaSuccess) return status;
    }
    return launch_warps(zfp_kernel<UInt, Rank>, batch.count * batch.extent.unit_warps,
                        {.warps = kWarps, .shared_bytes = kSharedBytes}, launch, plan, batch);
  });
}

}  // namespace h5warp::kernels
