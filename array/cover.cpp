#include "array/cover.hpp"

#include <algorithm>

#include "engine/tuning.hpp"

namespace h5warp {
namespace {

uint64_t span_of(const AxisSelection& axis) { return axis[axis.count - 1] - axis[0] + 1; }

}  // namespace

Cover::Cover(const ArrayLayout& layout, const Shape& block) : layout_(layout), axes_(layout.rank()) {
  int folded = 0;
  uint32_t spacing = 1;
  uint64_t chunk_stride = 1;
  for (size_t number = layout.rank(); number-- > 0; chunk_stride *= layout.chunks_along(number)) {
    Axis& axis = axes_[number];
    axis.chunk_stride = chunk_stride;
    if (layout.chunk_dims[number] == 1) continue;
    axis.folded = folded;
    axis.spacing = spacing;
    axis.block = block[folded];
    folded + 1 < kAxes ? ++folded : spacing *= layout.chunk_dims[number];
  }
}

void Cover::select(const Selection& selection, std::byte* data, std::span<const int64_t> strides) {
  selection_ = &selection;
  constexpr Shape kOnes{1, 1, 1, 1, 1};
  first_element_ = Box::all_of({.data = data, .strides = {}, .begin = {}, .end = kOnes});
  strides_ = strides;
  const auto extent = [&](size_t axis) {
    return std::min(span_of(selection[axis]), layout_.chunk_dims[axis]);
  };
  uint64_t box_cells = 1;
  for (size_t axis = 0; axis < axes_.size(); ++axis) box_cells *= extent(axis);

  chunks_ = 1;
  for (size_t number = 0; number < axes_.size(); ++number) {
    const Axis& axis = axes_[number];
    // A gap must also skip enough cells to pay for a request.
    const uint64_t across = std::max<uint64_t>(box_cells / extent(number), 1);
    const uint64_t widest_gap =
        axis.spacing > 1 ? 0 : std::max<uint64_t>(axis.block, tuning::kLeastSkippedCells / across);
    cut(number, widest_gap);
    const size_t touched = axis.chunks.size() - 1;
    if (axis.segments.size() > touched) box_cells = across * std::min<uint64_t>(axis.block, extent(number));
    chunks_ *= touched;
  }
}

void Cover::cut(size_t axis, uint64_t widest_gap) {
  const AxisSelection& selected = (*selection_)[axis];
  const uint64_t length = layout_.chunk_dims[axis];
  std::vector<Segment>& segments = axes_[axis].segments;
  std::vector<TouchedChunk>& chunks = axes_[axis].chunks;
  segments.clear();
  chunks.clear();
  for (uint64_t first = 0, count = 1; first < selected.count; first += count) {
    const uint64_t chunk = selected[first] / length;
    const uint64_t begin = selected[first] % length;
    count = 1;
    if (selected.list.empty() && selected.step <= widest_gap)
      count = std::min(selected.count - first, (length - 1 - begin) / greater(selected.step, 1) + 1);
    // Repeats would make a box larger than its chunk, and axes that are folded away have no list.
    const uint64_t most = widest_gap == 0 ? 1 : length;
    while (count < most && first + count < selected.list.size() &&
           selected[first + count] - chunk * length < length &&
           selected[first + count] - selected[first + count - 1] <= widest_gap) {
      ++count;
    }
    if (chunks.empty() || chunks.back().number != chunk)
      chunks.push_back({.number = chunk, .first_segment = segments.size()});
    segments.push_back({.first = first,
                        .count = static_cast<uint32_t>(count),
                        .begin = static_cast<uint32_t>(begin),
                        .end = static_cast<uint32_t>(selected[first + count - 1] - chunk * length + 1)});
  }
  chunks.push_back({.number = 0, .first_segment = segments.size()});
}

void Cover::narrow(Box& box, size_t axis, const Segment& segment) const {
  const AxisSelection& selected = (*selection_)[axis];
  const uint32_t* places = selected.places.empty() ? nullptr : &selected.places[segment.first];
  const uint64_t* positions = selected.list.empty() ? nullptr : &selected.list[segment.first];
  bool is_in_order = true;
  for (uint32_t i = 1; places != nullptr && positions != nullptr && i < segment.count; ++i)
    is_in_order = is_in_order && places[i] == places[i - 1] + 1 && positions[i] != positions[i - 1];
  if (is_in_order)
    box.region.data += static_cast<int64_t>(places != nullptr ? *places : segment.first) * strides_[axis];
  const int folded = axes_[axis].folded;
  if (folded < 0) return;
  if (const uint32_t spacing = axes_[axis].spacing; spacing > 1) {
    box.region.begin[folded] += segment.begin * spacing;
    box.region.end[folded] += segment.begin * spacing;
    return;
  }
  box.region.begin[folded] = segment.begin;
  box.region.end[folded] = segment.end;
  box.region.strides[folded] = strides_[axis];
  box.counts[folded] = segment.count;
  if (is_in_order && segment.count == segment.end - segment.begin) return;
  if (positions == nullptr) {
    box.steps[folded] = selected.step;
  } else {
    box.list_axis = folded;
    box.positions = positions;
    box.places = is_in_order ? nullptr : places;
  }
}

void Cover::describe(uint64_t ordinal, ChunkBoxes& out) const {
  out.chunk = 0;
  out.begin.resize(axes_.size());
  out.end.resize(axes_.size());
  out.boxes.clear();
  out.boxes.push_back(first_element_);
  for (size_t number = axes_.size(); number-- > 0;) {
    const Axis& axis = axes_[number];
    const uint64_t touched = axis.chunks.size() - 1;
    const TouchedChunk* chunk = axis.chunks.data();
    if (touched > 1) chunk += std::exchange(ordinal, ordinal / touched) % touched;
    const std::span segments(&axis.segments[chunk[0].first_segment],
                             chunk[1].first_segment - chunk[0].first_segment);
    out.chunk += chunk->number * axis.chunk_stride;
    out.begin[number] = segments.front().begin;
    out.end[number] = segments.back().end;

    const size_t boxes = out.boxes.size();
    for (const Segment& segment : segments.subspan(1)) {
      for (size_t i = 0; i < boxes; ++i) narrow(out.boxes.emplace_back(out.boxes[i]), number, segment);
    }
    for (size_t i = 0; i < boxes; ++i) narrow(out.boxes[i], number, segments.front());
  }
}

uint64_t most_touched_chunks(const ArrayLayout& layout, const Selection& selection) {
  uint64_t chunks = 1;
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    const AxisSelection& selected = selection[axis];
    if (selected.count == 0) return 0;
    const uint64_t length = layout.chunk_dims[axis];
    chunks *= std::min(selected.count, selected[selected.count - 1] / length - selected[0] / length + 1);
  }
  return chunks;
}

}  // namespace h5warp
