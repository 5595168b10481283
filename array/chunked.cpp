#include "array/chunked.hpp"

#include <algorithm>

#include "array/reading.hpp"
#include "array/resident.hpp"

namespace h5warp {

ChunkedArray::ChunkedArray(ArrayLayout layout, std::shared_ptr<const Decoders> decoders,
                           std::shared_ptr<const ByteSource> source)
    : Array(std::move(layout)), decoders_(std::move(decoders)), source_(std::move(source)) {}

void ChunkedArray::locate(const ChunkBoxes& wanted, Task& task) const {
  task.source = source_.get();
  task.memory.reset();
  if (find(wanted, task)) return;
  task.chunk = {
      .number = wanted.chunk, .size = layout().fill.size(), .decoder = &decoders_->fill(), .verified = true};
  task.lies_at(layout().fill.data());
}

ChunkBoxes ChunkedArray::all_of(uint64_t chunk) const {
  return {
      .chunk = chunk, .boxes = {}, .begin = Coordinates(layout().rank()), .end = layout().extent_of(chunk)};
}

void ChunkedArray::add_to(Reading& reading, const Selection& selection, const Placement& placement) const {
  reading.add_excerpt({*this, selection, placement, {}});
}

void ChunkedArray::add_crops_to(Reading& reading, const Selection& box, const Crops& crops,
                                const Placement& placement) const {
  reading.add_excerpt({*this, box, placement, crops});
}

std::shared_ptr<const Array> ChunkedArray::load(std::optional<int> device, const Caller& caller) const {
  return load_chunks(*this, device, caller);
}

uint64_t ChunkedArray::stored_bytes() const {
  uint64_t bytes = 0;
  for (const StoredChunk& chunk : list()) bytes += chunk.size;
  return bytes;
}

ListedArray::ListedArray(ArrayLayout layout, std::shared_ptr<const Decoders> decoders,
                         std::shared_ptr<const ByteSource> source, std::vector<StoredChunk> chunks)
    : ChunkedArray(std::move(layout), std::move(decoders), std::move(source)), chunks_(std::move(chunks)) {
  if (!std::ranges::is_sorted(chunks_, {}, &StoredChunk::number))
    std::ranges::sort(chunks_, {}, &StoredChunk::number);
  for (const StoredChunk& chunk : chunks_) stored_bytes_ += chunk.size;
}

std::unique_ptr<ListedArray> ListedArray::unwritten(const ArrayLayout& layout) {
  return std::make_unique<ListedArray>(layout, std::make_shared<Decoders>(layout.spec),
                                       std::make_shared<MemorySource>(std::nullopt),
                                       std::vector<StoredChunk>{});
}

const StoredChunk* ListedArray::chunk(uint64_t number) const {
  if (number < chunks_.size() && chunks_[number].number == number) return &chunks_[number];
  const auto found = std::ranges::lower_bound(chunks_, number, {}, &StoredChunk::number);
  return found != chunks_.end() && found->number == number ? &*found : nullptr;
}

uint64_t ListedArray::footprint() const {
  return Array::footprint() + chunks_.size() * sizeof(StoredChunk) + cache().bytes();
}

bool ListedArray::find(const ChunkBoxes& wanted, Task& task) const {
  const StoredChunk* found = chunk(wanted.chunk);
  if (found != nullptr) task.chunk = *found;
  return found != nullptr;
}

ContiguousArray::ContiguousArray(const ArrayLayout& layout, std::shared_ptr<const ByteSource> source,
                                 uint64_t address)
    : ChunkedArray(layout, std::make_shared<Decoders>(layout.spec), std::move(source)),
      address_(address),
      row_bytes_(layout.spec.element_size) {
  for (size_t axis = layout.rank(); axis-- > 0 && slabs_in_a_row_ == 1;) {
    row_bytes_ *= layout.dims[axis];
    slabs_in_a_row_ = layout.chunks_along(axis);
  }
}

StoredChunk ContiguousArray::slab(uint64_t number) const {
  const uint64_t within = number % slabs_in_a_row_ * raw_bytes(layout().spec);
  return {.number = number,
          .address = address_ + number / slabs_in_a_row_ * row_bytes_ + within,
          .size = lesser(raw_bytes(layout().spec), row_bytes_ - within),
          .decoder = &decoders().values()};
}

std::vector<StoredChunk> ContiguousArray::list() const {
  std::vector<StoredChunk> slabs(layout().chunk_count());
  for (uint64_t number = 0; number < slabs.size(); ++number) slabs[number] = slab(number);
  return slabs;
}

bool ContiguousArray::find(const ChunkBoxes& wanted, Task& task) const {
  task.chunk = slab(wanted.chunk);
  return true;
}

}  // namespace h5warp
