#include "array/small_read.hpp"

#include "engine/cpu_copy.hpp"
#include "engine/tuning.hpp"

namespace h5warp {
namespace {

// As the bytes that decoding all of a chunk gives in the same time.
uint64_t cost_of(const ChunkBoxes& wanted, const Decoder& decoder) {
  const Shape block = decoder.block_shape();
  uint64_t cost = decoder.value_strides() ? tuning::kPlainPartCostBytes : tuning::kPartCostBytes;
  for (const Box& box : wanted.boxes) {
    uint64_t bytes = decoder.spec().element_size;
    for (int axis = 0; axis < kAxes; ++axis)
      bytes *= (divide_up(box.region.end[axis], block[axis]) - box.region.begin[axis] / block[axis]) *
               uint64_t{block[axis]};
    cost += bytes;
  }
  return cost;
}

Excerpt whole_chunk_of(const Excerpt& excerpt, uint64_t chunk, std::byte* values) {
  const ArrayLayout& layout = excerpt.array.layout();
  const Coordinates corner = layout.corner_of(chunk);
  Selection selection = select_all(layout.extent_of(chunk));
  for (size_t axis = 0; axis < layout.rank(); ++axis) selection[axis].start = corner[axis];
  return {excerpt.array,
          std::move(selection),
          {.data = values,
           .strides = packed_strides(layout.chunk_dims, layout.spec.element_size),
           .owner = excerpt.placement.owner},
          {}};
}

}  // namespace

bool read_through_cache(Excerpt& excerpt, const std::function<void(std::span<Excerpt>)>& read) {
  const ChunkedArray& array = excerpt.array;
  const ChunkSpec& spec = array.layout().spec;
  const uint64_t size = raw_bytes(spec);
  const Decoder& decoder = array.decoders().usual();
  const bool is_small = element_count(excerpt.selection) <= tuning::kMostCachedReadBytes / spec.element_size;
  const uint64_t touched = most_touched_chunks(array.layout(), excerpt.selection);
  // HDF5 would keep the chunks of a larger read too, and the next one may want the rest of them.
  const bool may_keep = is_small || (decoder.takes_whole_chunks() && touched <= tuning::kMostCachedChunks);
  if (!excerpt.crops.corners.empty() || !may_keep || touched > array.cache().capacity() / size) return false;

  Cover cover(array.layout(), decoder.block_shape());
  cover.select(excerpt.selection, excerpt.placement.data, excerpt.placement.strides);
  std::vector<ChunkBoxes> chunks(cover.chunks());
  std::vector<ChunkCache::Answer> answers(chunks.size());
  const uint64_t bytes = element_count(excerpt.selection) * spec.element_size;
  // The first read of a chunk never keeps it, unless the decoder takes all of it anyway, and most is left
  // over.
  const bool keeps_at_once = decoder.block_shape() == spec.shape &&
                             (!decoder.takes_whole_chunks() || bytes <= chunks.size() * size / 2);
  bool is_served = true;
  for (size_t i = 0; i < chunks.size(); ++i) {
    cover.describe(i, chunks[i]);
    const uint64_t cost = cost_of(chunks[i], decoder);
    answers[i] = array.cache().ask(chunks[i].chunk, keeps_at_once ? cost : lesser(cost, size - 1), size);
    is_served = is_served && (answers[i].values || answers[i].is_worth_keeping);
  }
  if (!is_served) return false;

  std::vector<Excerpt> missing;
  for (size_t i = 0; i < chunks.size(); ++i) {
    if (answers[i].values) continue;
    std::shared_ptr values = std::make_unique_for_overwrite<std::byte[]>(size);
    missing.push_back(whole_chunk_of(excerpt, chunks[i].chunk, values.get()));
    answers[i].values = std::move(values);
  }
  if (!missing.empty()) read(missing);

  std::vector<Copy> copies;
  std::vector<uint32_t> lists;
  for (size_t i = 0; i < chunks.size(); ++i) {
    if (answers[i].is_worth_keeping) array.cache().keep(chunks[i].chunk, answers[i].values, size);
    const Region values = whole_chunk(spec, const_cast<std::byte*>(answers[i].values.get()));
    for (const Box& box : chunks[i].boxes)
      copies.push_back(copy_to_box(box, values.address_of(box.region.begin), values.strides,
                                   excerpt.placement.swaps_bytes, lists));
  }
  copy_on_cpu(spec.type(), copies, lists, is_small ? 1 : cpu_options_from_environment().threads);
  return true;
}

}  // namespace h5warp
