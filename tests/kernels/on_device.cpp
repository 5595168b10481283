#include "engine/cuda/context.hpp"
#include "kernels/foreign/decode.hpp"
#include "tests/kernels/runs.hpp"
#include "tests/support/device.hpp"

namespace h5warp {

Fault run_on_device(const GpuRecipe& recipe, std::span<const std::byte> stored, const Region& box,
                    std::span<std::byte> memory) {
  using namespace kernels::foreign;
  const DeviceBuffer chunk(divide_up(stored.size(), 8) * 8);
  chunk.upload(stored);
  const DeviceBuffer scratch(ForeignBatch::scratch_bytes(recipe.rest));
  const DeviceBuffer destination(memory);
  DecodeRequest request{.chunk = chunk.data(), .chunk_size = stored.size(), .region = box};
  request.region.data = destination.data() + (box.data - memory.data());
  const DeviceBuffer requests(std::as_bytes(std::span(&request, 1)));
  Verdict verdict = kIntact;
  const DeviceBuffer reported(std::as_bytes(std::span(&verdict, 1)));
  const ForeignBatch batch{.recipe = recipe.rest,
                           .requests = reinterpret_cast<const DecodeRequest*>(requests.data()),
                           .count = 1,
                           .scratch = scratch.data(),
                           .verdict = reinterpret_cast<Verdict*>(reported.data())};
  cuda::check(
      recipe.codec.kind == foreign::Step::Kind::deflate ? decode_deflate(batch, {}) : decode_lz4(batch, {}),
      "starting the decoder");
  reported.download(std::as_writable_bytes(std::span(&verdict, 1)));
  destination.download(memory);
  return verdict == kIntact ? Fault::none : fault_of(verdict);
}

}  // namespace h5warp
