#include "direct/offload.hpp"

#include <atomic>
#include <string>

#include "direct/cpu_decode.hpp"
#include "direct/environment.hpp"
#include "direct/gpu_decode.hpp"
#include "direct/tuning.hpp"

namespace h5warp {
namespace {

const tuning::Offload& rule_for(const ChunkSpec& spec) {
  return is_zfp(spec.mode) ? tuning::kZfpOffload : tuning::kLatticeOffload;
}

void on_chosen_gpu(const Offloadable& work, int number) {
  try {
    work.on_gpu(number >= 0 ? number : started_gpu().value_or(0), "H5WARP_DEVICE asks for it");
  } catch (const GpuLostInFork& error) {
    work.on_cpu(error.what());
  } catch (const GpuError& error) {
    throw GpuError(std::string("H5WARP_DEVICE asks for a GPU, but ") + error.what() +
                   "; set it to auto or cpu");
  }
}

void wherever_is_faster(const Offloadable& work) {
  // Trying again would cost every chunk the time of a failure.
  static constinit std::atomic<bool> gpu_has_failed{false};
  if (gpu_has_failed) return work.on_cpu("the GPU failed earlier");
  const char* reason = "that is faster here";
  try {
    if (work.is_faster()) {
      if (const std::optional<int> device = started_gpu())
        return work.on_gpu(*device, "this process uses CUDA, and that is faster here");
      reason = "this process has not started CUDA";
    }
  } catch (const GpuError& error) {
    gpu_has_failed = true;
    return work.on_cpu(error.what());
  }
  work.on_cpu(reason);
}

}  // namespace

void offload(const Offloadable& work) {
  const DeviceChoice choice = device_from_environment();
  switch (choice.kind) {
    case DeviceChoice::Kind::cpu: work.on_cpu("H5WARP_DEVICE asks for it"); break;
    case DeviceChoice::Kind::cuda: on_chosen_gpu(work, choice.number); break;
    case DeviceChoice::Kind::automatic: wherever_is_faster(work); break;
  }
}

bool has_too_few_threads(const ChunkSpec& spec, const CpuOptions& cpu) {
  return cpu.threads < rule_for(spec).threads_to_match[static_cast<size_t>(cpu.isa)];
}

void decode_chunk(const ChunkSpec& spec, std::span<const std::byte> chunk, std::byte* values) {
  const DecodeRequest request{
      .chunk = chunk.data(), .chunk_size = chunk.size(), .region = whole_chunk(spec, values)};
  const CpuOptions cpu = cpu_options_from_environment();
  const uint64_t raw = raw_bytes(spec);
  const auto log = [&](const std::string& place, const char* reason) {
    print_line("decoded " + std::to_string(raw) + " bytes on " + place + ": " + reason);
  };
  const auto is_faster = [&] {
    const bool verbatim = chunk.size() > raw;  // Nothing beats a copy.
    if (verbatim || raw < rule_for(spec).least_bytes) return false;
    return raw < rule_for(spec).least_threaded_bytes || has_too_few_threads(spec, cpu);
  };
  const auto on_gpu = [&](int device, const char* reason) {
    GpuOptions options;
    options.device = device;
    decode_on_gpu(spec, {&request, 1}, options);
    if (is_logging()) log("cuda:" + std::to_string(device), reason);
  };
  const auto on_cpu = [&](const char* reason) {
    decode_on_cpu(spec, {&request, 1}, cpu);
    if (is_logging()) log(describe(cpu), reason);
  };
  offload({.is_faster = std::cref(is_faster), .on_gpu = std::cref(on_gpu), .on_cpu = std::cref(on_cpu)});
}

}  // namespace h5warp
