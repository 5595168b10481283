#include "array/excerpts.hpp"

#include "engine/tuning.hpp"

namespace h5warp {

std::string Excerpt::name_of(uint64_t number) const {
  return array.layout().describe(number) + (placement.owner != nullptr ? " of " + *placement.owner : "");
}

void Excerpt::add_to(Totals& totals) const {
  const ArrayLayout& layout = array.layout();
  const uint64_t touched = repeats() * most_touched_chunks(layout, selection);
  const uint64_t tasks = shares_chunks() ? lesser(touched, layout.chunk_count()) : touched;
  const uint64_t bytes = repeats() * element_count(selection) * layout.spec.element_size;
  const uint64_t stored = array.device() ? 0 : tasks * array.usual_chunk_size();
  const bool reads_in_part = array.decoders().usual().block_shape() != layout.spec.shape;
  totals.count(array.decoders().usual(), tasks);
  totals.value_bytes += bytes;
  totals.stored_bytes += reads_in_part ? lesser(stored, bytes + tasks * tuning::kPartCostBytes) : stored;
}

void Excerpt::make_task(ChunkBoxes& wanted, Task& task) const {
  try {
    array.locate(wanted, task);
  } catch (const DamagedChunk& damage) {
    throw damage.of(name_of(wanted.chunk), 0);
  }
  task.boxes.swap(wanted.boxes);
  task.names = this;
  task.swaps_bytes = placement.swaps_bytes;
}

ExcerptStream::ExcerptStream(std::span<Excerpt> excerpts) : excerpts_(excerpts) {
  for (const Excerpt& excerpt : excerpts) excerpt.add_to(totals_);
}

bool ExcerptStream::select_next() {
  if (cover_ && ++repeat_ == excerpts_.front().repeats()) {
    excerpts_ = excerpts_.subspan(1);
    cover_.reset();
    repeat_ = 0;
  }
  if (excerpts_.empty()) return false;
  Excerpt& excerpt = excerpts_.front();
  if (!cover_) cover_.emplace(excerpt.array.layout(), excerpt.array.decoders().usual().block_shape());
  const size_t rank = excerpt.crops.corners.empty() ? 0 : excerpt.selection.size();
  for (size_t axis = 0; axis < rank; ++axis)
    excerpt.selection[axis].start = excerpt.crops.corners[repeat_ * rank + axis];
  cover_->select(excerpt.selection,
                 excerpt.placement.data + static_cast<int64_t>(repeat_) * excerpt.crops.stride,
                 excerpt.placement.strides);
  ordinal_ = 0;
  return true;
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): select_next has made the cover.
// Goes through all of the current excerpt's crops.
void ExcerptStream::sort_crops_by_chunk() {
  for (ChunkBoxes found;
       ordinal_ < cover_->chunks() || (repeat_ + 1 < excerpts_.front().repeats() && select_next());) {
    cover_->describe(ordinal_++, found);
    const auto [place, is_new] =
        by_chunk_.try_emplace(found.chunk, excerpts_.front().array.all_of(found.chunk));
    place->second.boxes.insert(place->second.boxes.end(), found.boxes.begin(), found.boxes.end());
  }
}

const Excerpt* ExcerptStream::next(ChunkBoxes& wanted) {
  if (by_chunk_.empty()) {
    if ((!cover_ || ordinal_ == cover_->chunks()) && !select_next()) return nullptr;
    if (excerpts_.front().shares_chunks()) sort_crops_by_chunk();
  }
  if (by_chunk_.empty()) {
    cover_->describe(ordinal_++, wanted);
  } else {
    wanted = std::move(by_chunk_.extract(by_chunk_.begin()).mapped());
  }
  return &excerpts_.front();
}
// NOLINTEND(bugprone-unchecked-optional-access)

bool ExcerptStream::next(Task& task) {
  const Excerpt* excerpt = next(wanted_);
  if (excerpt != nullptr) excerpt->make_task(wanted_, task);
  return excerpt != nullptr;
}

}  // namespace h5warp
