#include "codec/chunk/partitions.hpp"

#include <algorithm>
#include <cstring>

#include "codec/bit_writer.hpp"

namespace h5warp {
namespace {

LengthCode choose_code(std::span<const UnitLength> lengths) {
  const auto [shortest, longest] = std::ranges::minmax(lengths, {}, &UnitLength::bits);
  return LengthCode::between(shortest.bits, longest.bits, std::ranges::any_of(lengths, &UnitLength::flagged));
}

uint32_t total_bits(std::span<const UnitLength> lengths) {
  uint32_t bits = 0;
  for (const UnitLength& length : lengths) bits += length.bits;
  return bits;
}

void write_lengths(std::span<const UnitLength> lengths, LengthCode code, std::byte* out) {
  BitWriter table(out);
  for (const UnitLength& length : lengths) {
    table.put(code.field(length), code.field_bits());
  }
}

// May write a whole pair of words, with zeros after the last bit.
void copy_bits(const std::byte* stream, uint32_t first, uint32_t count, std::byte* out) {
  if ((first | count) % 32 == 0) {  // As tiles are.
    std::memcpy(out, stream + first / 8, count / 8);
    return;
  }
  const auto pair_at = [from = stream + first / 8, shift = first % 8](size_t byte) {
    uint64_t low = 0;
    uint64_t high = 0;
    std::memcpy(&low, from + byte, 8);
    std::memcpy(&high, from + byte + 1, 8);
    return low >> shift | high << (8 - shift);
  };
  const size_t whole = size_t{count / 64} * 8;
  for (size_t byte = 0; byte < whole; byte += 8) {
    const uint64_t bits = pair_at(byte);
    std::memcpy(out + byte, &bits, 8);
  }
  const uint64_t rest = low_bits(pair_at(whole), count % 64);
  if (count % 64 != 0) std::memcpy(out + whole, &rest, 8);
}

}  // namespace

PackedRun pack_run(const std::byte* stream, uint32_t first_bit, std::span<const UnitLength> lengths,
                   uint32_t partition_log2) {
  const uint32_t partitions = partition_count(lengths.size(), partition_log2);
  const auto lengths_of = [&](size_t partition) {
    const auto rest = lengths.subspan(partition << partition_log2);
    return rest.first(std::min(rest.size(), size_t{1} << partition_log2));
  };

  PackedRun run;
  run.entries.reserve(size_t{kEntryWords} * partitions);
  uint32_t words = 0;
  for (uint32_t partition = 0; partition < partitions; ++partition) {
    const auto units = lengths_of(partition);
    const LengthCode code = choose_code(units);
    run.entries.push_back(words);
    run.entries.push_back(code.to_word());
    words += code.table_words(units.size()) + divide_up(total_bits(units), 32);
  }

  run.words.resize(words + BitWriter::kSlackBytes / 4);
  uint32_t position = first_bit;
  for (size_t partition = 0; partition < partitions; ++partition) {
    const auto units = lengths_of(partition);
    const LengthCode code = LengthCode::from_word(run.entries[kEntryWords * partition + 1]);
    const uint32_t bits = total_bits(units);
    auto* out = reinterpret_cast<std::byte*>(&run.words[run.entries[kEntryWords * partition]]);
    write_lengths(units, code, out);
    copy_bits(stream, position, bits, out + size_t{4} * code.table_words(units.size()));
    position += bits;
  }
  run.words.resize(words);
  return run;
}

void place_run(const PackedRun& run, uint32_t first_partition, uint32_t offset, std::byte* body) {
  std::byte* entries = body + size_t{4} * kEntryWords * first_partition;
  for (size_t i = 0; i < run.entries.size(); i += kEntryWords) {
    const std::array<uint32_t, kEntryWords> entry{run.entries[i] + offset, run.entries[i + 1]};
    std::memcpy(entries + 4 * i, entry.data(), sizeof entry);
  }
  std::memcpy(body + size_t{4} * offset, run.words.data(), 4 * run.words.size());
}

bool locate_run(const Chunk& chunk, uint32_t units, uint32_t first_unit, std::span<UnitSpan> spans,
                WordRange& run) {
  for (uint32_t done = 0; done < spans.size();) {
    Partition partition{};
    if (!open_partition(chunk, units, (first_unit + done) >> chunk.partition_log2, partition)) return false;
    if (done == 0) run.begin = partition.lengths_at;
    run.end = partition.end;

    const uint32_t start = 32 * (partition.payload_at - run.begin);
    uint32_t bit = 0;
    for (uint32_t unit = 0; unit < partition.units; ++unit) {
      const UnitLength length = partition.length(chunk, unit);
      spans[done++] = {.begin = start + bit, .end = start + bit + length.bits, .flagged = length.flagged};
      bit += length.bits;
    }
    if (!partition.admits_end(partition.units - 1, bit)) return false;
  }
  return true;
}

}  // namespace h5warp
