#include "array/compress.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "array/resident.hpp"
#include "array/write.hpp"
#include "codec/plan.hpp"
#include "codec/size_bounds.hpp"
#include "engine/device_memory.hpp"

namespace h5warp {
namespace {

// realloc moves a large block's pages without copying them.
class GrowingBytes {
 public:
  std::span<std::byte> at_least(size_t bytes) {
    if (bytes > size_) resize(2 * bytes);
    return {data_.get(), size_};
  }

  std::shared_ptr<std::byte[]> release(size_t bytes) {
    resize(greater(bytes, 1));
    return std::move(data_);
  }

 private:
  void resize(size_t bytes) {
    std::byte* old = data_.release();
    auto* moved = static_cast<std::byte*>(std::realloc(old, bytes));
    data_.reset(moved != nullptr ? moved : old);
    if (moved == nullptr) throw std::bad_alloc();
    size_ = bytes;
  }

  std::unique_ptr<std::byte[], decltype(&std::free)> data_{nullptr, std::free};
  size_t size_ = 0;
};

PackedChunks compress_on_cpu(const ChunkedArray& empty, const StridedArray& values, const Budget& budget,
                             const Interrupt& interrupt) {
  PackedChunks packed;
  GrowingBytes own;
  const auto store = [&](uint64_t number, std::span<const std::byte> chunk) {
    packed.add(number, chunk.size());
    const std::span memory = budget.out ? *budget.out : own.at_least(packed.bytes);
    if (packed.bytes <= memory.size()) std::ranges::copy(chunk, &memory[packed.chunks.back().address]);
  };
  write_array(empty, select_all(empty.layout().dims), values, Form::coded, store, interrupt);
  if (!budget.out) packed.memory = own.release(packed.bytes);
  return packed;
}

// For values on a GPU, which cannot make compact chunks itself.
PackedChunks compress_through_host(const ChunkedArray& empty, const StridedArray& values,
                                   const Budget& budget, const Interrupt& interrupt) {
  const int device = values.device.value_or(0);
  PackedChunks packed = compress_on_cpu(empty, values, {}, interrupt);
  const std::shared_ptr<std::byte[]> on_host = std::move(packed.memory);
  if (!budget.out) packed.memory = allocate_on_device(packed.bytes, device);
  if (!budget.out || packed.bytes <= budget.out->size())
    upload(budget.out ? budget.out->data() : packed.memory.get(), {on_host.get(), packed.bytes}, device);
  return packed;
}

void check_buffer(std::optional<std::span<std::byte>> buffer, const std::string& name,
                  std::optional<int> device) {
  if (!buffer || buffer->empty()) return;
  if (reinterpret_cast<uintptr_t>(buffer->data()) % kChunkAlignment != 0)
    throw Error(name + " must be aligned to " + std::to_string(kChunkAlignment) + " bytes");
  if (device) require_on_device(buffer->data(), *device, name);
}

uint64_t for_each_chunk(const ArrayLayout& layout, uint64_t size) {
  uint64_t bytes = 0;
  if (__builtin_mul_overflow(layout.chunk_count(), padded_size(size), &bytes))
    throw Error("the array has more than 2^64 bytes");
  return bytes;
}

}  // namespace

void PackedChunks::add(uint64_t number, uint32_t size) {
  chunks.push_back({.number = number, .address = bytes, .size = size});
  bytes += padded_size(size);
}

BudgetSizes budget_sizes(const ArrayLayout& layout) {
  const SizeBounds bounds = size_bounds(layout.spec);
  return {.any = for_each_chunk(layout, bounds.any),
          .unpatched = for_each_chunk(layout, bounds.unpatched),
          .scratch = layout.chunk_count() != 0 ? gpu_scratch_bytes(layout) : 0};
}

std::shared_ptr<const ListedArray> compress(const ArrayLayout& layout, const StridedArray& values,
                                            const Budget& budget, const Interrupt& interrupt) {
  check_buffer(budget.out, "out", values.device);
  check_buffer(budget.scratch, "scratch", values.device);
  const Selection all = select_all(layout.dims);
  std::shared_ptr<const ListedArray> empty = make_resident(layout, {}, nullptr, values.device);
  if (!check_values(layout, all, values)) return empty;

  PackedChunks packed = [&] {
    if (!values.device) return compress_on_cpu(*empty, values, budget, interrupt);
    if (is_recoded(layout.spec)) return compress_through_host(*empty, values, budget, interrupt);
    return compress_on_gpu(Batcher(*empty, all, values, Form::coded), budget, interrupt);
  }();
  if (budget.out) {
    if (packed.bytes > budget.out->size()) throw TooSmall("out", budget.out->size(), packed.bytes);
    packed.memory = {budget.out->data(), [](std::byte*) {}};
  }
  return make_resident(layout, std::move(packed.chunks), std::move(packed.memory), values.device);
}

}  // namespace h5warp
