#include "tests/simt/simt.hpp"
// The device code follows that.
#include "kernels/foreign/inflate/stream.cuh"
#include "kernels/foreign/lz4.cuh"
#include "tests/kernels/runs.hpp"

namespace h5warp {
namespace {

using namespace kernels::foreign;
using kernels::kWarpSize;

void run_lz4(const ForeignBatch& batch) {
  Sums sums{};
  simt::run_block(batch.recipe.sums_stored ? kSummingThreads : kWarpSize,
                  [&] { open_request(sums, batch, 0, [&] { return lz4::find_blocks(batch, 0); }); });
  for (uint32_t stretch = 0; stretch < batch.recipe.stretches(); ++stretch)
    simt::run_block(kWarpSize, [&] { lz4::unpack_stretch(batch, 0, stretch); });
  if (batch.opened(0).is_sound) place(batch, 0, batch.opened(0).block_bytes, 0, 1);
}

}  // namespace

Fault run_emulated(const GpuRecipe& recipe, std::span<const std::byte> stored, const Region& box,
                   std::span<std::byte> /*memory*/) {
  Bytes padded(divide_up(stored.size(), 8) * 8, std::byte{0xa5});
  std::ranges::copy(stored, padded.begin());
  Bytes scratch(ForeignBatch::scratch_bytes(recipe.rest), std::byte{0xa5});
  const DecodeRequest request{.chunk = padded.data(), .chunk_size = stored.size(), .region = box};
  Verdict verdict = kIntact;
  const ForeignBatch batch{.recipe = recipe.rest,
                           .requests = &request,
                           .count = 1,
                           .scratch = scratch.data(),
                           .verdict = &verdict};
  if (recipe.codec.kind == foreign::Step::Kind::deflate) {
    const auto shared = std::make_unique_for_overwrite<inflate::Shared>();
    simt::run_block(inflate::kThreads, [&] { inflate::decode_request(*shared, batch, 0); });
  } else {
    run_lz4(batch);
  }
  return verdict == kIntact ? Fault::none : fault_of(verdict);
}

}  // namespace h5warp
