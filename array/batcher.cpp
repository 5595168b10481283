#include "array/batcher.hpp"

#include <algorithm>

#include "codec/chunk/container.hpp"

namespace h5warp {

Batcher::Batcher(const ChunkedArray& old, const Selection& selection, const StridedArray& values, Form form)
    : old_(old),
      values_(values),
      encodes_(form == Form::coded),
      scratch_bytes_(encodes_ && !values.swaps_bytes && is_whole_chunks(layout(), selection)
                         ? 0
                         : padded_size(raw_bytes(layout().spec))),
      cover_(layout(), old.decoders().usual().block_shape()) {
  cover_.select(selection, values.data, values.strides);
}

void Batcher::cut(uint64_t first, uint64_t count, std::byte* scratch, const std::byte* fill,
                  WriteBatch& batch) const {
  const ChunkSpec& spec = layout().spec;
  batch = {};
  ChunkBoxes touched;
  for (uint64_t ordinal = first; ordinal < std::min(first + count, chunks()); ++ordinal) {
    cover_.describe(ordinal, touched);
    batch.chunks.push_back(touched.chunk);
    uint64_t elements = 0;
    for (const Box& box : touched.boxes) elements += box.elements();
    const bool whole = elements * spec.element_size == raw_bytes(spec);
    if (whole && touched.boxes.size() == 1 && encodes_ && !values_.swaps_bytes) {
      batch.sources.push_back(touched.boxes.front().region);
      continue;
    }

    const Region& merged =
        batch.sources.emplace_back(whole_chunk(spec, std::exchange(scratch, scratch + scratch_bytes_)));
    Coordinates extent = layout().extent_of(touched.chunk);
    if (elements < product_of(extent)) {
      batch.old.push_back({.chunk = touched.chunk,
                           .boxes = {Box::all_of(merged)},
                           .begin = Coordinates(extent.size()),
                           .end = std::move(extent)});
    } else if (!whole && encodes_) {
      batch.fills.push_back(copy_to_box(Box::all_of(merged), fill, {}, false, batch.lists));
    }
    for (const Box& box : touched.boxes)
      batch.copies.push_back(copy_to_box(box, merged.address_of(box.region.begin), merged.strides,
                                         values_.swaps_bytes, batch.lists)
                                 .reversed());
  }
}

bool is_whole_chunks(const ArrayLayout& layout, const Selection& selection) {
  for (size_t number = 0; number < layout.rank(); ++number) {
    const AxisSelection& axis = selection[number];
    const uint64_t length = layout.chunk_dims[number];
    const bool dense = axis[axis.count - 1] - axis[0] + 1 == axis.count;
    if (length != 1 && (!dense || axis[0] % length != 0 || axis.count % length != 0)) return false;
  }
  return boxes_in_a_chunk(layout) == 1;
}

uint64_t boxes_in_a_chunk(const ArrayLayout& layout) {
  Coordinates lengths = layout.chunk_dims;
  std::erase(lengths, 1);
  return product_of(std::span(lengths).first(std::max<size_t>(lengths.size(), kAxes) - kAxes));
}

}  // namespace h5warp
