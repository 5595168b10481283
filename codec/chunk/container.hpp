// The chunk container: header, checksums, body. docs/format.md is its specification.
#pragma once

#include "codec/chunk/crc32c.hpp"
#include "codec/chunk/fault.hpp"
#include "codec/spec.hpp"

namespace h5warp {

constexpr uint32_t kMagic = 0x50573548;  // "H5WP"

// Only compact chunks have the second, so that older readers can still take the others.
constexpr uint8_t kFirstVersion = 1;
constexpr uint8_t kCompactVersion = 2;
constexpr uint8_t version_for(bool is_compact) { return is_compact ? kCompactVersion : kFirstVersion; }

constexpr uint32_t kSegmentWords = 1024;  // Each segment of the body has one checksum.
constexpr uint32_t kEntryWords = 2;       // For each partition of the index.
constexpr uint32_t kTailWords = 4;        // End an indexed body, so that bit readers may look ahead.

constexpr uint32_t kMaxPartitionLog2 = 10;

enum class Codec : uint8_t { verbatim = 0, zfp = 1, lattice = 2, compact = 3 };

// For the log: how a chunk was encoded.
constexpr const char* describe(Codec codec) {
  switch (codec) {
    case Codec::zfp: return "with zfp";
    case Codec::lattice: return "with the lattice";
    case Codec::compact: return "with the compact lattice";
    case Codec::verbatim: break;
  }
  return "verbatim";
}

// What a dataset's chunks are like, unless they are verbatim.
struct CodedForm {
  Codec codec;
  uint32_t units;              // Of the index.
  uint32_t compact_tiles = 0;  // Unless it is zero, chunks may be compact instead.
};

struct Header {
  uint32_t magic;
  uint8_t version;
  Codec codec;
  uint8_t partition_log2;
  uint8_t reserved;
  uint32_t body_words;
  ChunkSpec spec;
  uint32_t checksum;
};
constexpr uint32_t kHeaderWords = 22;
static_assert(sizeof(Header) == size_t{4} * kHeaderWords && std::has_unique_object_representations_v<Header>);

H5WARP_INLINE uint32_t segment_count(uint32_t body_words) { return divide_up(body_words, kSegmentWords); }

H5WARP_INLINE uint64_t body_offset(uint32_t body_words) {
  return uint64_t{4} * (kHeaderWords + segment_count(body_words));
}

H5WARP_INLINE uint64_t stored_bytes(uint32_t body_words) {
  return body_offset(body_words) + uint64_t{4} * body_words;
}

// What a chunk takes up where several lie one after another in memory.
constexpr uint32_t kChunkAlignment = 16;
H5WARP_INLINE uint64_t padded_size(uint64_t bytes) {
  return divide_up(bytes, kChunkAlignment) * kChunkAlignment;
}

H5WARP_INLINE uint32_t verbatim_words(const ChunkSpec& spec) { return divide_up(raw_bytes(spec), 4); }

H5WARP_INLINE uint32_t partition_count(uint32_t units, uint32_t partition_log2) {
  return (units + (1U << partition_log2) - 1) >> partition_log2;
}

H5WARP_INLINE uint32_t header_checksum(const Header& header) {
  const auto words = bit_cast<std::array<uint32_t, kHeaderWords>>(header);
  uint32_t state = ~0U;
  H5WARP_UNROLL
  for (uint32_t i = 0; i + 1 < kHeaderWords; ++i) state = crc32c::advance(state ^ words[i], 32);
  return ~state;
}

// A chunk whose header has passed every check. Its body has not been looked at.
struct Chunk {
  const std::byte* checksums;
  const std::byte* body;
  uint32_t body_words;
  uint32_t seed;
  Codec codec;
  uint8_t partition_log2;

  // Depends on the header and the position, so a segment from elsewhere fails even with its own checksum.
  [[nodiscard]] H5WARP_INLINE uint32_t initial_state(uint32_t segment) const { return ~(seed + segment); }
};

H5WARP_INLINE Chunk view_chunk(const std::byte* data, const Header& header) {
  return {.checksums = data + sizeof(Header),
          .body = data + body_offset(header.body_words),
          .body_words = header.body_words,
          .seed = header.checksum,
          .codec = header.codec,
          .partition_log2 = header.partition_log2};
}

// Checks what needs no knowledge of the dataset.
H5WARP_INLINE Fault read_header(const std::byte* data, uint64_t size, Header& header,
                                uint8_t newest = kCompactVersion) {
  if (size < sizeof(Header)) return Fault::no_header;
  std::array<uint32_t, kHeaderWords> words{};
  H5WARP_UNROLL
  for (uint32_t i = 0; i < kHeaderWords; ++i) words[i] = load_word(data, i);
  header = h5warp::bit_cast<Header>(words);
  if (header.magic != kMagic) return Fault::magic;
  if (header.version < kFirstVersion || header.version > newest) return Fault::version;
  return header.checksum == header_checksum(header) ? Fault::none : Fault::header_checksum;
}

H5WARP_INLINE bool same_spec(const ChunkSpec& a, const ChunkSpec& b) {
  using Words = std::array<uint32_t, sizeof(ChunkSpec) / 4>;
  const auto left = bit_cast<Words>(a);
  const auto right = bit_cast<Words>(b);
  uint32_t difference = 0;
  H5WARP_UNROLL
  for (size_t i = 0; i < left.size(); ++i) difference |= left[i] ^ right[i];
  return difference == 0;
}

H5WARP_INLINE bool is_consistent(const Header& header, CodedForm coded) {
  const bool is_compact = header.codec == Codec::compact;
  if (header.reserved != 0 || header.spec.is_compact() != is_compact ||
      header.version != version_for(is_compact))
    return false;
  if (is_compact) {
    return coded.compact_tiles != 0 && header.partition_log2 == 0 &&
           header.body_words >= coded.compact_tiles + kTailWords &&
           header.body_words <= verbatim_words(header.spec);
  }
  if (header.codec == Codec::verbatim)
    return header.partition_log2 == 0 && header.body_words == verbatim_words(header.spec);
  return header.codec == coded.codec && header.partition_log2 <= kMaxPartitionLog2 &&
         header.body_words >=
             kEntryWords * partition_count(coded.units, header.partition_log2) + kTailWords &&
         header.body_words <= verbatim_words(header.spec);
}

// Checks a stored chunk's header against its dataset.
H5WARP_INLINE Fault open_chunk(const std::byte* data, uint64_t size, const ChunkSpec& spec, CodedForm coded,
                               Chunk& chunk) {
  Header header{};
  if (const Fault fault = read_header(data, size, header, version_for(spec.is_compact()));
      fault != Fault::none)
    return fault;
  if (!same_spec(header.spec, header.version == kFirstVersion ? spec.as_fast() : spec))
    return Fault::other_dataset;
  if (!is_consistent(header, coded)) return Fault::header_field;
  if (size != stored_bytes(header.body_words)) return Fault::size;
  chunk = view_chunk(data, header);
  return Fault::none;
}

H5WARP_INLINE Header make_header(const ChunkSpec& spec, Codec codec, uint32_t partition_log2,
                                 uint32_t body_words) {
  Header header{.magic = kMagic,
                .version = version_for(codec == Codec::compact),
                .codec = codec,
                .partition_log2 = static_cast<uint8_t>(partition_log2),
                .reserved = 0,
                .body_words = body_words,
                .spec = codec == Codec::compact ? spec : spec.as_fast(),
                .checksum = 0};
  header.checksum = header_checksum(header);
  return header;
}

}  // namespace h5warp
