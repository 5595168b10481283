#include "codec/pieces.hpp"

#include <algorithm>

#include "codec/chunk/checksums.hpp"
#include "codec/chunk/verbatim.hpp"
#include "codec/cpu_codec.hpp"
#include "codec/touched.hpp"

namespace h5warp {

Pieces::Pieces(const ChunkSpec& spec, const Plan& plan, const Chunk& chunk, const Region& region, Isa isa,
               Checksums checksums, PieceSizes sizes)
    : spec_(spec),
      plan_(plan),
      chunk_(chunk),
      region_(region),
      isa_(isa),
      verifies_(checksums == Checksums::verify),
      verbatim_bytes_(sizes.verbatim_bytes) {
  const uint64_t bytes = element_count(region) * spec.element_size;
  whole_ = bytes == raw_bytes(spec);
  if (bytes == 0) return;
  if (chunk.codec == Codec::verbatim) {
    count_ = divide_up(bytes, verbatim_bytes_);
    return;
  }
  if (chunk.codec == Codec::compact) {
    count_ = touched_tile_count(plan.compact.tiling, region);
    model_ = std::make_unique<SharedModel>();
    return;
  }
  const uint32_t run_units = sizes.run_units(plan, chunk.partition_log2);
  for (const UnitRange units : touched_units(plan, region, chunk.partition_log2)) {
    for (uint32_t first = units.begin; first < units.end; first += run_units)
      runs_.push_back({.begin = first, .end = std::min(first + run_units, units.end)});
  }
  count_ = runs_.size();
}

Fault Pieces::decode(uint32_t piece) const {
  // An even share is about what the piece will read, and no segment is verified twice.
  const uint64_t segments = segment_count(chunk_.body_words);
  if (verifies_ && whole_ &&
      !checksums_match(chunk_, segments * piece / count_, segments * (piece + 1) / count_, isa_)) {
    return Fault::body_checksum;
  }
  if (chunk_.codec == Codec::compact) return decode_compact_tile(piece);
  return chunk_.codec == Codec::verbatim ? copy_verbatim(piece) : decode_run(piece);
}

bool Pieces::verify(uint64_t first_word, uint64_t end_word) const {
  return !verifies_ || whole_ ||
         checksums_match(chunk_, first_word / kSegmentWords, divide_up(end_word, kSegmentWords), isa_);
}

Fault Pieces::copy_verbatim(uint32_t piece) const {
  const VerbatimRows rows(spec_, region_);
  const uint64_t begin = uint64_t{piece} * verbatim_bytes_;
  const uint64_t end = std::min(begin + verbatim_bytes_, uint64_t{rows.count()} * rows.bytes());
  const auto source_of = [&](uint64_t byte) {
    return rows.row(byte / rows.bytes()).source + byte % rows.bytes();
  };
  if (!verify(source_of(begin) / 4, source_of(end - 1) / 4 + 1)) return Fault::body_checksum;
  rows.copy(chunk_.body, begin, end);
  return Fault::none;
}

Fault Pieces::decode_run(uint32_t piece) const {
  const uint32_t log2 = chunk_.partition_log2;
  const auto [first, end] = runs_[piece];
  // The word after the run's entries says where it ends.
  if (!verify(uint64_t{kEntryWords} * (first >> log2), kEntryWords * partition_count(end, log2) + 1))
    return Fault::body_checksum;

  std::array<UnitSpan, kMaxRunUnits> storage;
  const std::span spans(storage.data(), end - first);
  WordRange words{};
  const bool located = locate_run(chunk_, plan_.coded.units, first, spans, words);
  if (!verify(words.begin, words.end)) return Fault::body_checksum;
  if (!located) return Fault::index;

  const WordReader stream{chunk_.body + size_t{4} * words.begin, words.end - words.begin};
  return decode_units(plan_, isa_, stream, first, spans, region_) ? Fault::none : Fault::payload;
}

Fault Pieces::read_model(const compact::Index& index) const {
  if (!verify(0, head_words(plan_, chunk_))) return Fault::body_checksum;
  WordReader words{};
  if (!index.find_model(words)) return Fault::index;
  model_->open = compact::OpenModel::read(plan_.compact, words);
  return model_->open ? Fault::none : Fault::payload;
}

Fault Pieces::decode_compact_tile(uint32_t piece) const {
  const compact::Index index{.chunk = chunk_, .tiles = plan_.coded.compact_tiles};
  std::call_once(model_->is_read, [&] { model_->fault = read_model(index); });
  if (model_->fault != Fault::none) return model_->fault;
  const uint32_t tile = touched_tile(plan_.compact.tiling, region_, piece);
  WordReader words{};
  if (!index.find_tile(tile, words)) return Fault::index;
  if (!verify(index.begin_of(tile), index.begin_of(tile + 1))) return Fault::body_checksum;
  const bool is_sound = compact::decode_tile(plan_.compact, isa_, *model_->open, tile, words, region_);
  if (++model_->tiles_done == count_) model_->open.reset();
  return is_sound ? Fault::none : Fault::payload;
}

}  // namespace h5warp
