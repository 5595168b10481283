#include "tests/simt/simt.hpp"
// The device code follows that.
#include "codec/error.hpp"
#include "codec/plan.hpp"
#include "kernels/compact/block.cuh"
#include "tests/kernels/runs.hpp"

namespace h5warp {
namespace {

using namespace kernels::wavefront;

template <class Part>
void decode_request(const ChunkSpec& spec, const DecodeRequest& request) {
  constexpr uint32_t kWarps = 2;
  const h5warp::Plan plan = make_plan(spec);
  Chunk chunk{};
  require_intact(open_chunk(request.chunk, request.chunk_size, spec, plan.coded, chunk));
  const auto shared = std::make_unique_for_overwrite<SharedModel>();
  const auto warps = std::make_unique_for_overwrite<WarpMemory<Part>[]>(kWarps);
  Verdict verdict = kIntact;
  for (uint32_t first = 0; first < touched_tile_count(plan.compact.tiling, request.region); first += kWarps) {
    simt::run_block(kWarps * kernels::kWarpSize, [&] {
      const Fault fault = decode_tiles(plan.compact, chunk, request.region, first, *shared, warps.get());
      if (fault != Fault::none) atomicMin(&verdict, make_verdict(0, fault));
    });
  }
  require_intact(verdict);
}

}  // namespace

DecodePath emulated_compact_decoder() {
  const auto decode = [](const ChunkSpec& spec, std::span<const DecodeRequest> requests,
                         std::span<std::byte>) {
    for (const DecodeRequest& request : requests)
      with_part_size(spec.type().part_size(), [&]<class Part>(Part) { decode_request<Part>(spec, request); });
  };
  return {.name = "emulated", .isa = std::nullopt, .decode = decode};
}

}  // namespace h5warp
