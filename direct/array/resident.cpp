#include "direct/array/resident.hpp"

#include <cstring>

#include "direct/array/read.hpp"
#include "direct/device_memory.hpp"
#include "direct/environment.hpp"
#include "direct/huge_pages.hpp"
#include "direct/tuning.hpp"

namespace h5warp {
namespace {

using OwnedBytes = std::shared_ptr<std::byte[]>;

class ResidentSource final : public ListedSource {
 public:
  ResidentSource(ArrayLayout layout, std::vector<StoredChunk> chunks, OwnedBytes memory,
                 std::optional<int> device)
      : ListedSource(std::move(layout), std::move(chunks)), memory_(std::move(memory)), device_(device) {}

  StoredChunk load(StoredChunk chunk, const ChunkBoxes* /*wanted*/, std::byte* to,
                   unsigned /*threads*/) const override {
    if (device_) {
      download({to, chunk.size}, memory() + chunk.address, *device_);
    } else {
      std::memcpy(to, memory() + chunk.address, chunk.size);
    }
    return chunk;
  }

  [[nodiscard]] const std::byte* memory() const override { return memory_.get(); }
  [[nodiscard]] std::optional<int> memory_device() const override { return device_; }

 private:
  OwnedBytes memory_;
  std::optional<int> device_;
};

OwnedBytes allocate(uint64_t bytes, std::optional<int> device) {
  if (device) return allocate_on_device(bytes, *device);
  OwnedBytes memory(std::make_unique_for_overwrite<std::byte[]>(bytes));
  ask_for_huge_pages(memory.get(), bytes);
  return memory;
}

}  // namespace

std::unique_ptr<ListedSource> make_resident(ArrayLayout layout, std::vector<StoredChunk> chunks,
                                            OwnedBytes memory, std::optional<int> device) {
  return std::make_unique<ResidentSource>(std::move(layout), std::move(chunks), std::move(memory), device);
}

std::unique_ptr<ListedSource> load_resident(const ChunkSource& source, std::optional<int> device,
                                            const Interrupt& interrupt) {
  std::vector<StoredChunk> chunks = source.list();
  std::vector<uint64_t> homes;
  homes.reserve(chunks.size());
  uint64_t bytes = 0;
  for (const StoredChunk& chunk : chunks)
    homes.push_back(std::exchange(bytes, bytes + padded_size(chunk.size)));
  OwnedBytes memory = allocate(bytes, device);

  const CpuOptions cpu{.threads = 1, .isa = cpu_options_from_environment().isa};
  GpuLaneOptions gpu;
  gpu.device = device.value_or(0);
  const uint64_t lane_bytes =
      2 * (greater(source.usual_chunk_size(), tuning::kGpuLaneBytes) + raw_bytes(source.layout().spec));
  const auto keep = [&](Lane& lane, uint64_t i) {
    chunks[i] = lane.keep(chunks[i], memory.get() + homes[i]);
    chunks[i].address = homes[i];
    chunks[i].verified = true;
  };
  run_lanes(
      {.items = chunks.size(),
       .items_at_once = greater(tuning::kGpuLaneBytes / greater(source.usual_chunk_size(), 1), 1),
       .lanes = lanes_for(source, device ? lane_bytes : 0, cpu_options_from_environment().threads),
       .make_lane =
           [&] { return device ? make_gpu_lane(source, gpu) : make_cpu_lane(source, false, false, cpu); },
       .make_step = [&] { return keep; }},
      interrupt);
  return make_resident(source.layout(), std::move(chunks), std::move(memory), device);
}

}  // namespace h5warp
