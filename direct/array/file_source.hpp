// Chunks at known addresses in a file. Of a large chunk, it reads only what a selection needs.
#pragma once

#include "codec/plan.hpp"
#include "direct/array/file.hpp"
#include "direct/array/source.hpp"

namespace h5warp {

class FileSource : public ListedSource {
 public:
  FileSource(ArrayLayout layout, std::vector<StoredChunk> chunks, std::unique_ptr<File> file);

  StoredChunk load(StoredChunk chunk, const ChunkBoxes* wanted, std::byte* to,
                   unsigned threads) const override;
  [[nodiscard]] const File* file() const override { return file_.get(); }

 private:
  void read(const StoredChunk& chunk, uint64_t begin, uint64_t end, std::byte* to, unsigned threads) const;
  void load_part(const StoredChunk& stored, const ChunkBoxes& wanted, std::byte* to, unsigned threads) const;

  Plan plan_;
  std::shared_ptr<const File> file_;
};

}  // namespace h5warp
