// The hybrid block index: an offset for each partition, and a short length for each of its units.
//
//   body   | entry 0 | entry 1 | ... | lengths 0 | units 0 | lengths 1 | units 1 | ... | tail |
//   entry  the offset of its lengths, and their LengthCode
#pragma once

#include "codec/bit_reader.hpp"
#include "codec/chunk/container.hpp"

namespace h5warp {

// With at most 2^kMaxPartitionLog2 units, a sum of lengths stays below 2^31.
constexpr uint32_t kLengthBits = 20;
constexpr uint32_t kMaxPayloadWords = 1U << 26;

struct UnitLength {
  uint32_t bits;
  bool flagged;  // The codec gives the flag its meaning.
};

// How a partition stores its lengths: as differences from their minimum.
struct LengthCode {
  uint32_t minimum;
  uint32_t width;
  bool has_flags;

  static constexpr uint32_t kWidthShift = kLengthBits;
  static constexpr uint32_t kFlagsShift = kLengthBits + 5;

  static H5WARP_INLINE LengthCode between(uint32_t shortest, uint32_t longest, bool has_flags) {
    return {.minimum = shortest, .width = bit_length(longest - shortest), .has_flags = has_flags};
  }
  static H5WARP_INLINE LengthCode from_word(uint32_t word) {
    return {.minimum = low_bits(word, kLengthBits),
            .width = low_bits(word >> kWidthShift, kFlagsShift - kWidthShift),
            .has_flags = (word >> kFlagsShift & 1) != 0};
  }
  [[nodiscard]] H5WARP_INLINE uint32_t to_word() const {
    return minimum | width << kWidthShift | uint32_t{has_flags} << kFlagsShift;
  }
  [[nodiscard]] H5WARP_INLINE uint32_t field(UnitLength length) const {
    return (length.bits - minimum) | uint32_t{length.flagged} << width;
  }
  [[nodiscard]] H5WARP_INLINE uint32_t field_bits() const { return width + uint32_t{has_flags}; }
  [[nodiscard]] H5WARP_INLINE uint32_t table_words(uint32_t units) const {
    return divide_up(units * field_bits(), 32);
  }
};

// A partition that is known to lie within the body. Positions count words from the body's start.
struct Partition {
  uint32_t units;
  uint32_t lengths_at;
  uint32_t payload_at;
  uint32_t end;
  LengthCode code;

  [[nodiscard]] H5WARP_INLINE uint32_t payload_words() const { return end - payload_at; }

  [[nodiscard]] H5WARP_INLINE UnitLength length(const Chunk& chunk, uint32_t unit) const {
    const WordReader table{chunk.body + size_t{4} * lengths_at, payload_at - lengths_at};
    const uint32_t field = table.peek32(unit * code.field_bits());
    return {.bits = code.minimum + low_bits(field, code.width),
            .flagged = code.has_flags && (field >> code.width & 1) != 0};
  }

  // Whether a unit may end at that bit of the payload. The last one must end in the last word.
  [[nodiscard]] H5WARP_INLINE bool admits_end(uint32_t unit, uint32_t bit) const {
    const uint32_t words = divide_up(bit, 32);
    return unit + 1 == units ? words == payload_words() : words <= payload_words();
  }
};

// `units` counts the whole chunk's. Returns false if the partition's entry is damaged.
H5WARP_INLINE bool open_partition(const Chunk& chunk, uint32_t units, uint32_t number, Partition& partition) {
  const uint32_t count = partition_count(units, chunk.partition_log2);
  const uint32_t first_word = kEntryWords * count;
  const uint32_t tail = chunk.body_words - kTailWords;
  const size_t entry = size_t{kEntryWords} * number;
  const uint32_t code_word = load_word(chunk.body, entry + 1);

  partition.units = lesser(1U << chunk.partition_log2, units - (number << chunk.partition_log2));
  partition.code = LengthCode::from_word(code_word);
  partition.lengths_at = load_word(chunk.body, entry);
  partition.payload_at = partition.lengths_at + partition.code.table_words(partition.units);
  partition.end = number + 1 == count ? tail : load_word(chunk.body, entry + kEntryWords);

  return partition.code.to_word() == code_word && partition.code.width <= kLengthBits &&
         (number == 0 ? partition.lengths_at == first_word : partition.lengths_at >= first_word) &&
         partition.lengths_at <= partition.payload_at && partition.payload_at <= partition.end &&
         partition.end <= tail && partition.payload_words() <= kMaxPayloadWords;
}

}  // namespace h5warp
