// Where an array's chunks come from: a file, HDF5, or memory.
#pragma once

#include "codec/chunk/fault.hpp"
#include "direct/array/cover.hpp"

namespace h5warp {

struct StoredChunk {
  enum class Form : uint8_t {
    missing,  // Never written, so all fill.
    coded,    // As the filter stores it.
    raw,      // The values, in the chunk's shape.
  };

  uint64_t number = 0;
  uint64_t address = 0;  // The source's own business.
  uint32_t size = 0;
  Form form = Form::missing;
  bool verified = false;
};

class File;

class ChunkSource {
 public:
  explicit ChunkSource(ArrayLayout layout) : layout_(std::move(layout)) {}
  virtual ~ChunkSource() = default;
  ChunkSource(const ChunkSource&) = delete;
  ChunkSource& operator=(const ChunkSource&) = delete;

  [[nodiscard]] const ArrayLayout& layout() const { return layout_; }

  // Until the chunk is loaded, `coded` may stand for `raw` and the size may be too large.
  [[nodiscard]] virtual StoredChunk find(uint64_t number) const = 0;
  // Those that are not missing, in order.
  [[nodiscard]] virtual std::vector<StoredChunk> list() const;
  // Copies into host memory at least what `wanted` needs, or all if that is null.
  virtual StoredChunk load(StoredChunk chunk, const ChunkBoxes* wanted, std::byte* to,
                           unsigned threads) const = 0;

  // If not, only the thread that started a read may call the above.
  [[nodiscard]] virtual bool serves_any_thread() const { return true; }
  // Whether `load` must find the blocks of a stream, which takes about as long as decoding and one thread.
  [[nodiscard]] virtual bool indexes_streams() const { return false; }
  [[nodiscard]] virtual uint64_t usual_chunk_size() const { return raw_bytes(layout_.spec); }
  // The file in which chunks lie at their addresses, if there is one.
  [[nodiscard]] virtual const File* file() const { return nullptr; }
  // The same for memory.
  [[nodiscard]] virtual const std::byte* memory() const { return nullptr; }
  [[nodiscard]] virtual std::optional<int> memory_device() const { return std::nullopt; }

 private:
  ArrayLayout layout_;
};

// A source that has listed its chunks.
class ListedSource : public ChunkSource {
 public:
  ListedSource(ArrayLayout layout, std::vector<StoredChunk> chunks);

  [[nodiscard]] StoredChunk find(uint64_t number) const override;
  [[nodiscard]] std::vector<StoredChunk> list() const override { return chunks_; }
  [[nodiscard]] uint64_t usual_chunk_size() const override {
    return stored_bytes_ / greater(chunks_.size(), 1);
  }
  [[nodiscard]] uint64_t stored_bytes() const { return stored_bytes_; }

 private:
  std::vector<StoredChunk> chunks_;
  uint64_t stored_bytes_ = 0;
};

// Throws the error that names a chunk's place.
[[noreturn]] void report_damage(const ArrayLayout& layout, uint64_t chunk, Fault fault,
                                const char* cause = nullptr);

}  // namespace h5warp
