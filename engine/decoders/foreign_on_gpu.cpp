#include "engine/decoders/foreign_on_gpu.hpp"

#ifdef H5WARP_HAS_CUDA
#include <typeinfo>

#include "engine/cuda/context.hpp"
#include "engine/cuda/nvcomp.hpp"
#include "engine/decoders/recipe.hpp"
#include "engine/tuning.hpp"
#include "kernels/foreign/decode.hpp"

namespace h5warp {
namespace {

using kernels::foreign::ForeignBatch;

class KernelDecoder : public ForeignDecoder {
 public:
  KernelDecoder(const ChunkSpec& spec, const foreign::Pipeline& pipeline, const GpuRecipe& recipe)
      : ForeignDecoder(spec, pipeline), recipe_(recipe) {}

  [[nodiscard]] bool equals(const Decoder& other) const final {
    return typeid(other) == typeid(*this) && other.spec() == spec() &&
           static_cast<const KernelDecoder&>(other).pipeline() == pipeline();
  }

  [[nodiscard]] Needs needs(const Task& task, Processor processor) const final {
    const bool goes_stored = processor == Processor::gpu && task.chunk.size != 0 &&
                             task.chunk.size <= kernels::foreign::kMostChunkBytes &&
                             (task.source->device() || gpu_pace().streams_on_a_processor != 0);
    return goes_stored
               ? Needs{.staging = Needs::Staging::whole, .window = {.begin = 0, .end = task.chunk.size}}
               : ForeignDecoder::needs(task, processor);
  }

  [[nodiscard]] uint64_t gpu_scratch_bytes(uint64_t requests) const override {
    return requests * ForeignBatch::scratch_bytes(recipe_.rest);
  }

  void launch(const GpuRequests& requests) const final {
    const ForeignBatch batch{.recipe = recipe_.rest,
                             .requests = requests.on_device,
                             .count = static_cast<uint32_t>(requests.on_host.size()),
                             .scratch = requests.scratch,
                             .verdict = requests.verdict};
    cuda::check(start(batch, {.stream = requests.stream}), "starting the decoder");
  }

 protected:
  [[nodiscard]] const GpuRecipe& recipe() const { return recipe_; }
  [[nodiscard]] virtual cudaError_t start(const ForeignBatch& batch, const kernels::Launch& launch) const = 0;

 private:
  GpuRecipe recipe_;
};

class DeflateDecoder final : public KernelDecoder {
 public:
  using KernelDecoder::KernelDecoder;

  [[nodiscard]] GpuPace gpu_pace() const override {
    GpuPace pace = tuning::kDeflatePace;
    pace.stream_shared_bytes = kernels::foreign::deflate_shared_bytes();
    return pace;
  }

 private:
  [[nodiscard]] cudaError_t start(const ForeignBatch& batch, const kernels::Launch& launch) const override {
    return kernels::foreign::decode_deflate(batch, launch);
  }
};

class Lz4Decoder final : public KernelDecoder {
 public:
  using KernelDecoder::KernelDecoder;

  [[nodiscard]] GpuPace gpu_pace() const override {
    GpuPace pace = tuning::kLz4Pace;
    pace.streams_in_a_chunk = divide_up(
        raw_bytes(spec()), greater(recipe().codec.usual_block_bytes, kernels::foreign::kStretchBytes));
    return pace;
  }

 private:
  [[nodiscard]] cudaError_t start(const ForeignBatch& batch, const kernels::Launch& launch) const override {
    return kernels::foreign::decode_lz4(batch, launch);
  }
};

// Its scratch has nvCOMP's behind our own.
class ZstdDecoder final : public KernelDecoder {
 public:
  using KernelDecoder::KernelDecoder;

  [[nodiscard]] GpuPace gpu_pace() const override {
    return cuda::Nvcomp::if_wanted() != nullptr ? tuning::kZstdPace : GpuPace{};
  }

  [[nodiscard]] uint64_t gpu_scratch_bytes(uint64_t requests) const override {
    const cuda::Nvcomp* nvcomp = cuda::Nvcomp::if_loaded();
    return nvcomp == nullptr ? 0
                             : KernelDecoder::gpu_scratch_bytes(requests) +
                                   nvcomp->scratch_bytes(requests, raw_bytes(spec()));
  }

 private:
  [[nodiscard]] cudaError_t start(const ForeignBatch& batch, const kernels::Launch& launch) const override {
    return cuda::Nvcomp::if_loaded()->decode_zstd(
        batch, batch.scratch + KernelDecoder::gpu_scratch_bytes(batch.count), launch);
  }
};

}  // namespace

std::unique_ptr<ForeignDecoder> make_foreign_decoder(const ChunkSpec& spec,
                                                     const foreign::Pipeline& pipeline) {
  const std::optional<GpuRecipe> recipe = recipe_for(spec, pipeline);
  if (!recipe) return std::make_unique<ForeignDecoder>(spec, pipeline);
  switch (recipe->codec.kind) {
    case foreign::Step::Kind::deflate: return std::make_unique<DeflateDecoder>(spec, pipeline, *recipe);
    case foreign::Step::Kind::zstd: return std::make_unique<ZstdDecoder>(spec, pipeline, *recipe);
    default: return std::make_unique<Lz4Decoder>(spec, pipeline, *recipe);
  }
}

}  // namespace h5warp
#else
std::unique_ptr<h5warp::ForeignDecoder> h5warp::make_foreign_decoder(const ChunkSpec& spec,
                                                                     const foreign::Pipeline& pipeline) {
  return std::make_unique<ForeignDecoder>(spec, pipeline);
}
#endif
