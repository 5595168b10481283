#include "array/resident.hpp"

#include <algorithm>

#include "array/reading.hpp"
#include "engine/cpu_encode.hpp"
#include "engine/decoders/own_format.hpp"
#include "engine/executor.hpp"
#include "platform/pages.hpp"

namespace h5warp {
namespace {

using OwnedBytes = std::shared_ptr<std::byte[]>;

OwnedBytes allocate(uint64_t bytes, std::optional<int> device) {
  if (device) return allocate_on_device(bytes, *device);
  OwnedBytes memory(std::make_unique_for_overwrite<std::byte[]>(bytes));
  ask_for_huge_pages(memory.get(), bytes);
  return memory;
}

void bring_to_host(Task& task) {
  const std::optional<int> device = task.source->device();
  if (!device) return;
  const OwnedBytes bytes = allocate(task.chunk.size, std::nullopt);
  download({bytes.get(), task.chunk.size}, task.bytes(), *device);
  task.lies_at(bytes.get(), bytes);
}

// Tasks that take each chunk to its home, one behind the other.
class Homecoming final : public TaskStream {
 public:
  Homecoming(const ChunkedArray& array, std::optional<int> device)
      : excerpt_(array, {}, {}, {}),
        processor_(device ? Processor::gpu : Processor::cpu),
        chunks_(array.list()) {
    // Only fetching a chunk from HDF5 tells which filters it has skipped, and so whether a GPU can decode it.
    const bool fetches =
        device && !array.serves_any_thread() && array.decoders().usual().takes_whole_chunks();
    Task task;
    task.source = &host_memory();
    for (StoredChunk& chunk : chunks_) {
      task.chunk = chunk;
      if (fetches) {
        ChunkBoxes all = array.all_of(chunk.number);
        excerpt_.make_task(all, task);
      }
      task.kept = &chunk;
      homes_.push_back(homes_.back() + padded_size(greater(room_for(task), chunk.size)));
    }
    memory_ = allocate(homes_.back(), device);
  }

  [[nodiscard]] Totals totals() const override {
    Totals totals{.stored_bytes = homes_.back(), .keeps = true};
    totals.count(excerpt_.array.decoders().usual(), chunks_.size());
    return totals;
  }

  bool next(Task& task) override {
    if (taken_ == chunks_.size()) return false;
    ChunkBoxes all = excerpt_.array.all_of(chunks_[taken_].number);
    excerpt_.make_task(all, task);
    bring_to_host(task);
    task.home = {memory_.get() + homes_[taken_], homes_[taken_ + 1] - homes_[taken_]};
    task.kept = &chunks_[taken_++];
    if (room_for(task) > task.home.size())
      throw Error("the " + task.name() + " changed while it was being read");
    return true;
  }

  std::shared_ptr<const ListedArray> finish(std::optional<int> device) {
    std::shared_ptr<const Decoders> decoders = decoders_of_kept();
    return std::make_shared<ListedArray>(excerpt_.array.layout(), std::move(decoders),
                                         std::make_shared<MemorySource>(device, std::move(memory_)),
                                         std::move(chunks_));
  }

 private:
  // Reads are planned for an array's usual decoder, which may have turned all chunks into plain values.
  std::shared_ptr<const Decoders> decoders_of_kept() {
    const auto are_values = [](const StoredChunk& chunk) {
      return chunk.decoder->value_strides().has_value();
    };
    if (!excerpt_.array.decoders().usual().takes_whole_chunks() || !std::ranges::all_of(chunks_, are_values))
      return excerpt_.array.shared_decoders();
    auto plain = std::make_shared<const Decoders>(excerpt_.array.layout().spec);
    for (StoredChunk& chunk : chunks_) chunk.decoder = &plain->values();
    return plain;
  }

  [[nodiscard]] uint64_t room_for(const Task& task) const {
    return task.chunk.decoder->needs(task, processor_).window.size();
  }

  const Excerpt excerpt_;
  const Processor processor_;
  std::vector<StoredChunk> chunks_;
  std::vector<uint64_t> homes_{0};
  OwnedBytes memory_;
  size_t taken_ = 0;
};

}  // namespace

std::shared_ptr<const ListedArray> make_resident(const ArrayLayout& layout, std::vector<StoredChunk> chunks,
                                                 OwnedBytes memory, std::optional<int> device) {
  auto decoders = std::make_shared<Decoders>(layout.spec, std::make_unique<OwnDecoder>(layout.spec));
  for (StoredChunk& chunk : chunks) {
    chunk.address += std::bit_cast<uint64_t>(memory.get());
    chunk.decoder = &decoders->usual();
    chunk.verified = true;
  }
  return std::make_shared<ListedArray>(layout, std::move(decoders),
                                       std::make_shared<MemorySource>(device, std::move(memory)),
                                       std::move(chunks));
}

std::shared_ptr<const ListedArray> load_chunks(const ChunkedArray& array, std::optional<int> device,
                                               const Caller& caller) {
  const auto lock = array.stands_alone() ? nullptr : caller.hdf5_lock();
  Homecoming tasks(array, device);
  const CpuOptions cpu = cpu_options_from_environment();
  const auto execute = [&](TaskStream& some) {
    device ? run_on_gpu(some, {.device = *device, .stream = {}, .cpu = cpu}, caller.interrupt)
           : run_on_cpu(some, cpu, caller.interrupt);
  };
  array.serves_any_thread() ? execute(tasks) : run_in_rounds(tasks, execute, caller.interrupt);
  return tasks.finish(device);
}

std::shared_ptr<const ListedArray> load_values(const Array& array, const Selection& selection,
                                               std::optional<int> device, const Caller& caller) {
  const ArrayLayout layout = box_layout(array.layout().spec.type(), shape_of(selection));
  OwnedBytes memory = allocate(product_of(layout.dims) * layout.spec.element_size, device);
  read_array(array, selection,
             {.data = memory.get(),
              .strides = packed_strides(layout.dims, layout.spec.element_size),
              .device = device},
             caller);
  if (device) wait_for_stream(*device, nullptr);
  const auto address = std::bit_cast<uint64_t>(memory.get());
  const auto source = std::make_shared<MemorySource>(device, std::move(memory));
  const ContiguousArray slabs(layout, source, address);
  return std::make_shared<ListedArray>(layout, slabs.shared_decoders(), source, slabs.list());
}

std::vector<std::byte> in_own_format(const ChunkedArray& array, uint64_t number) {
  const ArrayLayout& layout = array.layout();
  const CpuOptions cpu = cpu_options_from_environment();
  const Excerpt excerpt(array, {}, {}, {});
  ChunkBoxes all = array.all_of(number);
  Task task;
  excerpt.make_task(all, task);
  task.kept = &task.chunk;
  const Needs needs = task.chunk.decoder->needs(task, Processor::cpu);
  std::vector<std::byte> bytes(needs.window.size());
  try {
    bring_to_host(task);
    stage_on_its_own(task, needs, bytes.data(), cpu);
  } catch (const DamagedChunk& damage) {
    throw damage.of(task.name(), 0);
  }
  bytes.resize(lesser(task.chunk.size, bytes.size()));
  if (!task.chunk.decoder->value_strides()) return bytes;

  const bool stays_exact = is_lossy(layout.spec.mode) && task.chunk.decoder != &array.decoders().fill();
  while (bytes.size() < raw_bytes(layout.spec))
    bytes.insert(bytes.end(), layout.fill.begin(), layout.fill.end());
  const EncodedChunk encoded =
      stays_exact ? EncodedChunk::verbatim(layout.spec, bytes, cpu) : EncodedChunk(layout.spec, bytes, cpu);
  std::vector<std::byte> coded(encoded.size());
  encoded.write(coded.data());
  return coded;
}

}  // namespace h5warp
