#include "direct/array/source.hpp"

#include <algorithm>

#include "codec/error.hpp"

namespace h5warp {

std::vector<StoredChunk> ChunkSource::list() const {
  std::vector<StoredChunk> chunks;
  for (uint64_t number = 0, count = layout_.chunk_count(); number < count; ++number) {
    if (const StoredChunk chunk = find(number); chunk.form != StoredChunk::Form::missing)
      chunks.push_back(chunk);
  }
  return chunks;
}

ListedSource::ListedSource(ArrayLayout layout, std::vector<StoredChunk> chunks)
    : ChunkSource(std::move(layout)), chunks_(std::move(chunks)) {
  if (!std::ranges::is_sorted(chunks_, {}, &StoredChunk::number))
    std::ranges::sort(chunks_, {}, &StoredChunk::number);
  for (const StoredChunk& chunk : chunks_) stored_bytes_ += chunk.size;
}

StoredChunk ListedSource::find(uint64_t number) const {
  if (number < chunks_.size() && chunks_[number].number == number) return chunks_[number];
  const auto found = std::ranges::lower_bound(chunks_, number, {}, &StoredChunk::number);
  return found != chunks_.end() && found->number == number ? *found : StoredChunk{.number = number};
}

void report_damage(const ArrayLayout& layout, uint64_t chunk, Fault fault, const char* cause) {
  throw DamagedChunk(fault, layout.describe(chunk), cause != nullptr ? cause : describe(fault));
}

}  // namespace h5warp
