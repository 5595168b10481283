#include "direct/offload.hpp"

#include <atomic>
#include <string>

#include "direct/cpu_decode.hpp"
#include "direct/environment.hpp"
#include "direct/gpu_decode.hpp"
#include "direct/tuning.hpp"

namespace h5warp {
namespace {

bool gpu_is_faster(const ChunkSpec& spec, uint64_t stored, const CpuOptions& cpu) {
  const tuning::Offload& rule = is_zfp(spec.mode) ? tuning::kZfpOffload : tuning::kLatticeOffload;
  const uint64_t raw = raw_bytes(spec);
  const bool verbatim = stored > raw;  // Nothing beats a copy.
  if (verbatim || raw < rule.least_bytes) return false;
  return raw < rule.least_threaded_bytes || cpu.threads < rule.threads_to_match[static_cast<size_t>(cpu.isa)];
}

class ChunkDecode {
 public:
  ChunkDecode(const ChunkSpec& spec, std::span<const std::byte> chunk, std::byte* values)
      : spec_(spec),
        request_{.chunk = chunk.data(), .chunk_size = chunk.size(), .region = whole_chunk(spec, values)} {}

  void on_cpu(const char* reason) const {
    decode_on_cpu(spec_, {&request_, 1}, cpu_);
    if (is_logging()) log(describe(cpu_), reason);
  }

  void on_chosen_gpu(int number) const {
    try {
      on_gpu(number >= 0 ? number : started_gpu().value_or(0), "H5WARP_DEVICE asks for it");
    } catch (const GpuLostInFork& error) {
      on_cpu(error.what());
    } catch (const GpuError& error) {
      throw Error(std::string("H5WARP_DEVICE asks for a GPU, but ") + error.what() +
                  "; set it to auto or cpu");
    }
  }

  void wherever_is_faster() const {
    // Trying again would cost every chunk the time of a failure.
    static constinit std::atomic<bool> gpu_has_failed{false};
    if (gpu_has_failed) return on_cpu("the GPU failed earlier");
    if (!gpu_is_faster(spec_, request_.chunk_size, cpu_)) return on_cpu("that is faster for such a chunk");
    const std::optional<int> device = started_gpu();
    if (!device) return on_cpu("this process has not started CUDA");
    try {
      on_gpu(*device, "this process uses CUDA, and that is faster for such a chunk");
    } catch (const GpuError& error) {
      gpu_has_failed = true;
      on_cpu(error.what());
    }
  }

 private:
  void on_gpu(int device, const char* reason) const {
    GpuOptions options;
    options.device = device;
    decode_on_gpu(spec_, {&request_, 1}, options);
    if (is_logging()) log("cuda:" + std::to_string(device), reason);
  }

  void log(const std::string& place, const char* reason) const {
    print_line("decoded " + std::to_string(raw_bytes(spec_)) + " bytes on " + place + ": " + reason);
  }

  const ChunkSpec& spec_;
  const DecodeRequest request_;
  const CpuOptions cpu_ = cpu_options_from_environment();
};

}  // namespace

void decode_chunk(const ChunkSpec& spec, std::span<const std::byte> chunk, std::byte* values) {
  const DeviceChoice choice = device_from_environment();
  const ChunkDecode decode(spec, chunk, values);
  switch (choice.kind) {
    case DeviceChoice::Kind::cpu: decode.on_cpu("H5WARP_DEVICE asks for it"); break;
    case DeviceChoice::Kind::cuda: decode.on_chosen_gpu(choice.number); break;
    case DeviceChoice::Kind::automatic: decode.wherever_is_faster(); break;
  }
}

}  // namespace h5warp
