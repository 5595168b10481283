// Writing a stream of Rice-coded symbols.
//
// Within a group each step depends on the last, so a vector takes several groups: transposed, lane g has the
// symbols of group g, and makes its width, its quotients in unary and its packed remainders. Only joining the
// groups' bits is scalar.
#pragma once

#include "codec/bit_writer.hpp"
#include "codec/lattice/choices.hpp"
#include "codec/lattice/cpu/cells.hpp"

namespace h5warp::lattice::H5WARP_ISA {

// In two steps, so that the caller can choose between streams by their lengths.
class RiceWriter {
 public:
  // `symbols` is a whole tile's cells, of which those past `count` are overwritten. It must last until
  // `write`.
  void prepare(uint32_t* symbols, uint32_t count, Symbols kind) {
    symbols_ = symbols;
    const uint32_t groups = divide_up(count, kGroupSymbols);
    constexpr uint32_t kBatch = kWordLanes * kGroupSymbols;
    for (uint32_t i = count; i % kBatch != 0; ++i) symbols[i] = 0;

    Words least = Words{} + kRawClass;
    Words most{};
    Words widths{};
    Words unary_bits{};
    for (uint32_t group = 0; group < groups; group += kWordLanes) {
      code_groups(group);
      const Words classes = load(classes_ + group);
      least = lane_numbers<uint32_t>() + group < groups ? lesser(least, classes) : least;
      most = greater(most, classes);
      widths += remainder_bits(classes);
      unary_bits += load(unary_bits_ + group);
    }
    header_ = make_stream_header(count, kind, least_of(least), most_of(most), sum_of(unary_bits));
    words_ = header_.words(sum_of(widths));
  }

  [[nodiscard]] uint32_t words() const { return words_; }

  // Writes a little past the stream's end.
  void write(std::byte* out) const {
    const uint32_t groups = header_.groups();
    BitWriter head(out);
    head.put(bit_cast<uint32_t>(header_), 32);
    const uint32_t least = header_.least_class;
    const uint32_t class_bits = header_.class_bits;
    for (uint32_t group = 0; group < groups; ++group) head.put(classes_[group] - least, class_bits);
    head.pad_to(32 * header_.unary_at());
    for (uint32_t group = 0; group < groups; ++group)
      head.put(join_words(unary_[0][group], unary_[1][group]), unary_bits_[group]);
    head.pad_to(32 * header_.remainders_at());

    out += size_t{4} * header_.remainders_at();
    for (uint32_t group = 0; group < groups; ++group) {
      const uint32_t width = remainder_bits(classes_[group]);
      width <= 8 ? write_narrow(group, width, out)
                 : write_wide(symbols_ + size_t{group} * kGroupSymbols, width, out);
      out += width * kGroupSymbols / 8;
    }
    __builtin_memset(out, 0, 2);
  }

 private:
  // A group in each lane.
  void code_groups(uint32_t first) {
    Words symbols[kGroupSymbols];
    H5WARP_UNROLL
    for (uint32_t part = 0; part < kGroupSymbols; part += kWordLanes) {
      Words square[kWordLanes];
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kWordLanes; ++i)
        square[i] = load(symbols_ + size_t{first + i} * kGroupSymbols + part);
      Lanes<uint32_t>::transpose(square);
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kWordLanes; ++i) symbols[part + i] = square[i];
    }

    Words high{};
    Words low{};
    H5WARP_UNROLL
    for (const Words& symbol : symbols) {
      high += symbol >> 5;
      low += symbol & 31;
    }
    const Words width = rice_width<Lanes<uint32_t>>(high + (low >> 5));
    const Words classes = (high | low) != 0 ? width + 1 : Words{};
    store(classes_ + first, classes);

    Words position{};
    Words unary[2] = {};
    H5WARP_UNROLL
    for (const Words& symbol : symbols) {
      position += symbol >> width;
      unary[0] |= bit_at(position);
      unary[1] |= bit_at(position - 32);
      position += 1;
    }
    store(unary_[0] + first, has_quotients(classes) ? unary[0] : Words{});
    store(unary_[1] + first, has_quotients(classes) ? unary[1] : Words{});
    store(unary_bits_ + first, has_quotients(classes) ? position : Words{});

    const Words mask = bit_at(width) - 1;
    H5WARP_UNROLL
    for (size_t quarter = 0; quarter < 4; ++quarter) {
      Words fields = symbols[4 * quarter + 3] & mask;
      H5WARP_UNROLL
      for (size_t i = 3; i-- > 0;) fields = fields << width | (symbols[4 * quarter + i] & mask);
      store(narrow_fields_[quarter] + first, fields);
    }
  }

  // Eight remainders take whole bytes.
  H5WARP_INLINE void write_narrow(uint32_t group, uint32_t width, std::byte* out) const {
    H5WARP_UNROLL
    for (size_t half = 0; half < 2; ++half) {
      const uint64_t fields =
          uint64_t{narrow_fields_[2 * half + 1][group]} << 4 * width | narrow_fields_[2 * half][group];
      __builtin_memcpy(out + half * width, &fields, sizeof fields);
    }
  }

  static H5WARP_INLINE void write_wide(const uint32_t* symbols, uint32_t width, std::byte* out) {
    if (width == 32)
      return static_cast<void>(__builtin_memcpy(out, symbols, sizeof(uint32_t) * kGroupSymbols));
    BitWriter fields(out);
    H5WARP_UNROLL
    for (uint32_t i = 0; i < kGroupSymbols; i += 2) {
      const uint64_t pair = uint64_t{low_bits(symbols[i + 1], width)} << width | low_bits(symbols[i], width);
      2 * width <= BitWriter::kMaxPut ? fields.put(pair, 2 * width) : fields.put_wide(pair, 2 * width);
    }
  }

  const uint32_t* symbols_;
  StreamHeader header_;
  uint32_t words_;
  alignas(64) uint32_t classes_[kMaxGroups];
  alignas(64) uint32_t unary_[2][kMaxGroups];
  alignas(64) uint32_t unary_bits_[kMaxGroups];
  alignas(64) uint32_t narrow_fields_[4][kMaxGroups];  // Four remainders to a word, where they fit.
};

}  // namespace h5warp::lattice::H5WARP_ISA
