// Stores the chunks that their codec would make larger, with the values that it would have given.
#include "codec/lattice/quantiser.hpp"
#include "kernels/encode/encoding.hpp"
#include "kernels/lattice/geometry.cuh"
#include "kernels/tuning.hpp"

namespace h5warp::kernels {
namespace {

template <class Part>
__device__ __forceinline__ Part rounded(const lattice::Plan& plan, Part part) {
  using Word = tiles::WordOf<Part>;
  const bool big_endian = plan.number.big_endian;
  const Word value =
      lattice::extend_sign<Word>(Word{tiles::in_byte_order<Part>(part, big_endian)}, plan.number);
  lattice::Rounding<Word>(plan).with_mode([&](auto round) {
    const auto result = round(value);
    bool stays = result.missed != 0;
    for (uint32_t i = 0; i < plan.kept_count; ++i)
      stays |= is_kept(value, result.value, word_of<Word>(plan.kept[i], plan.number), plan.kept[i].origin);
    if (!stays) part = tiles::in_byte_order<Part>(result.value, big_endian);
  });
  return part;
}

template <class Part>
__global__ void verbatim_kernel(WorkItems items, const __grid_constant__ lattice::Plan plan,
                                const __grid_constant__ Encoding encoding) {
  items.take([&](uint64_t chunk, uint32_t piece) {
    const ChunkHome home = encoding.home_of(chunk);
    if (home.data == nullptr || !home.verbatim) return;
    const ChunkSpec& spec = encoding.spec;
    const Copy all = copy_between(whole_chunk(spec, nullptr), encoding.batch.sources[chunk]);
    const uint32_t first = piece * tuning::kVerbatimParts;
    const uint32_t end = lesser(all.elements() * spec.parts, first + tuning::kVerbatimParts);
    for (uint32_t i = first + lane_id(); i < end; i += kWarpSize) {
      Part part =
          reinterpret_cast<const Part*>(all.from + all.locate(i / spec.parts, nullptr).from)[i % spec.parts];
      if (is_lossy(spec.mode)) part = rounded(plan, part);
      store_in_body(home.body(), i, part);
    }
  });
}

}  // namespace

cudaError_t write_verbatim(const lattice::Plan& plan, const Encoding& encoding, const Launch& launch) {
  const uint32_t size = encoding.spec.type().part_size();
  const ItemShape shape{.requests = encoding.batch.count,
                        .per_request = static_cast<uint32_t>(
                            divide_up(raw_bytes(encoding.spec) / size, tuning::kVerbatimParts)),
                        .block_warps = tuning::kWarpsPerBlock};
  return with_part_size(size, [&]<class Part>(Part) {
    return launch_items(verbatim_kernel<Part>, shape, launch, plan, encoding);
  });
}

}  // namespace h5warp::kernels
