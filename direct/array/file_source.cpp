#include "direct/array/file_source.hpp"

#include <algorithm>

#include "codec/chunk/checksums.hpp"
#include "codec/chunk/verbatim.hpp"
#include "codec/touched.hpp"
#include "direct/thread_pool.hpp"
#include "direct/tuning.hpp"

namespace h5warp {
namespace {

// Which of a body's segments are wanted.
class SegmentSet {
 public:
  explicit SegmentSet(const Chunk& chunk) : wanted_(segment_count(chunk.body_words)) {}

  void add_words(uint64_t begin, uint64_t end) {
    const uint64_t last = std::min<uint64_t>(divide_up(end, kSegmentWords), wanted_.size());
    for (uint64_t segment = begin / kSegmentWords; segment < last; ++segment) wanted_[segment] = true;
  }

  // Calls visit(first, end) for each stretch. A narrow gap costs less to read than another call would.
  template <class Visit>
  void each_stretch(Visit visit) const {
    for (uint32_t first = 0, end = 0; first < wanted_.size(); first = std::max(first + 1, end)) {
      if (!wanted_[first]) continue;
      end = first + 1;
      for (uint32_t next = end; next < wanted_.size() && next <= end + tuning::kSegmentsReadOver; ++next) {
        if (wanted_[next]) end = next + 1;
      }
      visit(first, end);
    }
  }

 private:
  std::vector<bool> wanted_;
};

void add_verbatim(const ChunkSpec& spec, const Region& region, SegmentSet& segments) {
  const VerbatimRows rows(spec, region);
  segments.add_words(rows.row(0).source / 4, divide_up(rows.row(rows.count() - 1).source + rows.bytes(), 4));
}

void add_partitions(const Plan& plan, const Chunk& chunk, const Region& region, SegmentSet& segments) {
  const auto offset_of = [&](uint32_t unit) {
    return unit == plan.coded.units
               ? chunk.body_words
               : load_word(chunk.body, size_t{kEntryWords} * (unit >> chunk.partition_log2));
  };
  for (const UnitRange units : touched_units(plan, region, chunk.partition_log2))
    segments.add_words(offset_of(units.begin), offset_of(units.end));
}

}  // namespace

FileSource::FileSource(ArrayLayout layout, std::vector<StoredChunk> chunks, std::unique_ptr<File> file)
    : ListedSource(std::move(layout), std::move(chunks)),
      plan_(make_plan(this->layout().spec)),
      file_(File::share(std::move(file))) {}

StoredChunk FileSource::load(StoredChunk chunk, const ChunkBoxes* wanted, std::byte* to,
                             unsigned threads) const {
  if (wanted != nullptr && chunk.form == StoredChunk::Form::coded &&
      chunk.size >= tuning::kLeastPartlyReadBytes) {
    uint64_t elements = 0;
    for (const Box& box : wanted->boxes) elements += element_count(box.region);
    if (2 * elements * layout().spec.element_size <= raw_bytes(layout().spec)) {
      load_part(chunk, *wanted, to, threads);
      chunk.verified = true;
      return chunk;
    }
  }
  read(chunk, 0, chunk.size, to, threads);
  return chunk;
}

// `to` is the chunk's start.
void FileSource::read(const StoredChunk& chunk, uint64_t begin, uint64_t end, std::byte* to,
                      unsigned threads) const {
  const uint64_t piece_bytes = threads > 1 ? tuning::kCopyBytes : chunk.size;
  parallel_for(divide_up(end - begin, greater(piece_bytes, 1)), threads, [&](size_t piece) {
    const uint64_t first = begin + piece * piece_bytes;
    if (!file_->read(chunk.address + first, std::min(piece_bytes, end - first), to + first))
      report_damage(layout(), chunk.number, Fault::size, "the file is cut short before its end");
  });
}

// Everything lands where it would in the whole chunk, and is verified here, since a GPU would verify it all.
void FileSource::load_part(const StoredChunk& stored, const ChunkBoxes& wanted, std::byte* to,
                           unsigned threads) const {
  read(stored, 0, sizeof(Header), to, 1);
  Chunk chunk{};
  if (const Fault fault = open_chunk(to, stored.size, layout().spec, plan_.coded, chunk);
      fault != Fault::none)
    report_damage(layout(), stored.number, fault);
  const uint64_t body = body_offset(chunk.body_words);
  const auto load_segments = [&](uint64_t first_byte, uint32_t first, uint32_t end) {
    read(stored, first_byte, std::min<uint64_t>(body + uint64_t{4} * kSegmentWords * end, stored.size), to,
         threads);
    if (!checksums_match(chunk, first, end, fastest_isa()))
      report_damage(layout(), stored.number, Fault::body_checksum);
  };

  const bool indexed = chunk.codec != Codec::verbatim;
  load_segments(
      sizeof(Header), 0,
      indexed ? segment_count(kEntryWords * partition_count(plan_.coded.units, chunk.partition_log2)) : 0);
  SegmentSet segments(chunk);
  for (const Box& box : wanted.boxes)
    indexed ? add_partitions(plan_, chunk, box.region, segments)
            : add_verbatim(layout().spec, box.region, segments);
  segments.each_stretch([&](uint32_t first, uint32_t end) {
    load_segments(body + uint64_t{4} * kSegmentWords * first, first, end);
  });
}

}  // namespace h5warp
