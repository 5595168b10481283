// Selections of chunked arrays as a stream of tasks.
#pragma once

#include <map>

#include "array/chunked.hpp"

namespace h5warp {

// What a read takes of one chunked array.
struct Excerpt final : ChunkNames {
  Excerpt(const ChunkedArray& of, Selection wanted, Placement to, Crops repeated)
      : array(of), selection(std::move(wanted)), placement(std::move(to)), crops(repeated) {}

  [[nodiscard]] std::string name_of(uint64_t number) const override;
  [[nodiscard]] uint64_t repeats() const {
    return crops.corners.empty() ? 1 : crops.corners.size() / selection.size();
  }
  // Whether crops that touch one chunk are one task, since each would cost all of it.
  [[nodiscard]] bool shares_chunks() const {
    return repeats() > 1 && array.decoders().usual().takes_whole_chunks();
  }
  void add_to(Totals& totals) const;
  // With the chunk's boxes in it, which are taken from `wanted`.
  void make_task(ChunkBoxes& wanted, Task& task) const;

  const ChunkedArray& array;
  Selection selection;
  Placement placement;
  Crops crops;  // If there are any, the selection is moved to each.
};

class ExcerptStream final : public TaskStream {
 public:
  explicit ExcerptStream(std::span<Excerpt> excerpts);

  [[nodiscard]] Totals totals() const override { return totals_; }
  bool next(Task& task) override;

  // The next chunk and its boxes, or null at the end.
  const Excerpt* next(ChunkBoxes& wanted);

 private:
  bool select_next();
  void sort_crops_by_chunk();

  std::span<Excerpt> excerpts_;  // From the current one on.
  Totals totals_;
  uint64_t repeat_ = 0;
  std::optional<Cover> cover_;
  uint64_t ordinal_ = 0;
  ChunkBoxes wanted_;
  std::map<uint64_t, ChunkBoxes> by_chunk_;  // Those still to come, if the excerpt shares its chunks.
};

}  // namespace h5warp
