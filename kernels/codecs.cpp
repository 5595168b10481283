#include "kernels/codecs.hpp"

#include "kernels/stages.hpp"

namespace h5warp::kernels {
namespace {

// Gives a stage the part of the plan that is its codec's.
template <auto Member, auto Stage, class Work>
cudaError_t with(const Plan& plan, const Work& work, const Launch& launch) {
  return Stage(plan.*Member, work, launch);
}

constexpr GpuCodec kLatticeOnGpu{
    .decoders_for = [](UnitRange tiles) { return tiles.end - tiles.begin; },
    .decode = with<&Plan::lattice, decode_lattice>,
    .partition_log2 = default_partition_log2(Mode::lossless),
    .scratch = [](const Plan& plan) -> UnitScratch {
      const uint32_t words = lattice::most_tile_words(plan.lattice.tiling.cells, plan.lattice.number.size);
      return {.slot_words = static_cast<uint32_t>(padded_size(size_t{4} * words) / 4),
              .has_exact_blocks = false};
    },
    .measure_usual = with<&Plan::lattice, encode_lean>,
    .measure_rest = with<&Plan::lattice, encode_general>,
    .write = [](const Plan&, const Encoding& encoding,
                const Launch& launch) { return place_tiles(encoding, launch); },
    .write_verbatim = with<&Plan::lattice, write_verbatim>};

constexpr GpuCodec kZfpOnGpu{
    .decoders_for = [](UnitRange units) -> uint32_t {
      return divide_up(units.end - first_warp_unit(units), kWarpSize);
    },
    .decode = with<&Plan::zfp, decode_zfp>,
    .partition_log2 = default_partition_log2(Mode::zfp_rate),
    .scratch = [](const Plan&) -> UnitScratch { return {.slot_words = 0, .has_exact_blocks = true}; },
    .measure_usual = [](const Plan&, const Encoding&, const Launch&) { return cudaSuccess; },
    .measure_rest = with<&Plan::zfp, measure_zfp>,
    .write = with<&Plan::zfp, write_zfp>,
    .write_verbatim =
        [](const Plan& plan, const Encoding& encoding, const Launch& launch) {
          return is_lossy(encoding.spec.mode) ? write_verbatim_zfp(plan.zfp, encoding, launch)
                                              : write_verbatim(plan.lattice, encoding, launch);
        }};

}  // namespace

const GpuCodec& gpu_codec(const Plan& plan) {
  return plan.coded.codec == Codec::zfp ? kZfpOnGpu : kLatticeOnGpu;
}

}  // namespace h5warp::kernels
