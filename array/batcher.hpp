// Turning a write into batches of whole chunks for an encoder.
#pragma once

#include "array/reading.hpp"

namespace h5warp {

// A chunk that the values do not hold as it is gets put together in scratch: first its old values or the
// fill, and then the copies.
struct WriteBatch {
  std::vector<uint64_t> chunks;  // Their numbers,
  std::vector<Region> sources;   // and where the encoder finds each.
  std::vector<ChunkBoxes> old;
  std::vector<Copy> fills;
  std::vector<Copy> copies;
  std::vector<uint32_t> lists;
};

enum class Form : uint8_t { coded, raw };

// Takes a chunk, coded or raw as the batcher says. It is called on the thread that started the write.
using Store = std::function<void(uint64_t number, std::span<const std::byte> chunk)>;

class Batcher {
 public:
  // The selection is not empty. All three must outlast this.
  Batcher(const ChunkedArray& old, const Selection& selection, const StridedArray& values, Form form);

  [[nodiscard]] const ChunkedArray& old() const { return old_; }
  [[nodiscard]] const ArrayLayout& layout() const { return old_.layout(); }
  [[nodiscard]] const StridedArray& values() const { return values_; }
  [[nodiscard]] bool encodes() const { return encodes_; }
  [[nodiscard]] uint64_t chunks() const { return cover_.chunks(); }
  // For each chunk of a batch.
  [[nodiscard]] uint64_t scratch_bytes() const { return scratch_bytes_; }

  // Up to `count` of the touched chunks. `scratch` and `fill`, an element, are in the values' kind of memory.
  void cut(uint64_t first, uint64_t count, std::byte* scratch, const std::byte* fill,
           WriteBatch& batch) const;

 private:
  const ChunkedArray& old_;
  const StridedArray& values_;
  bool encodes_;
  uint64_t scratch_bytes_;
  Cover cover_;
};

// Whether every chunk that the selection touches is one box of it.
bool is_whole_chunks(const ArrayLayout& layout, const Selection& selection);

// More than one if the chunks have more axes than a box.
uint64_t boxes_in_a_chunk(const ArrayLayout& layout);

}  // namespace h5warp
