// Choosing and writing the patches of a unit that zfp alone would harm.
#pragma once

#include "codec/chunk/bit_writer.hpp"
#include "codec/zfp/cpu/guard.hpp"
#include "codec/zfp/patch_reader.hpp"
#include "codec/zfp/transform.hpp"

namespace h5warp::zfp::H5WARP_ISA {

template <class UInt, int Rank>
class UnitPatches {
 public:
  // `original` has the unit's padded cells, and must stay as it is until they are written.
  void reset(const Plan& plan, const Region& source, uint32_t unit, const UInt* original) {
    plan_ = &plan;
    original_ = original;
    exact_blocks_ = 0;
    __builtin_memset(kept_, 0, sizeof kept_);
    for (uint32_t block = 0; block < kBlocks; ++block)
      placements_[block] = place_block<Rank>(plan.grid, source, unit * kBlocks + block);
  }

  // Sets aside what zfp cannot take. `cleaned` gets the cells for it to encode in their place.
  void set_aside(UInt* cleaned) {
    const Guard<UInt> guard(*plan_);
    __builtin_memcpy(cleaned, original_, kCells * sizeof(UInt));
    for (uint32_t block = 0; block < kBlocks && placements_[block].inside != 0; ++block) {
      UInt* values = cleaned + block * kBlock;
      uint8_t* kept = kept_ + block * kBlock;
      for (uint32_t i = 0; i < kBlock; ++i) kept[i] = guard.is_kept(values[i]);
      if (plan_->coding.floating) keep_huge_fill(values, kept, placements_[block]);
      uint32_t count = 0;
      for (uint32_t i = 0; i < kBlock; ++i) count += kept[i];
      if (count != 0 && count != kBlock) fill_in(values, kept);
      const bool exact = count != kBlock && is_out_of_range(values);
      if (exact || count == kBlock) __builtin_memset(values, 0, kBlock * sizeof(UInt));
      exact_blocks_ |= uint32_t{exact} << block;
    }
  }

  // Has each block stored exactly in which `decoded` harms a value.
  template <class Cells>
  void check(Cells decoded) {
    const Guard<UInt> guard(*plan_);
    for (uint32_t cell = 0; cell < kCells; ++cell) {
      const uint32_t block = cell / kBlock;
      if (kept_[cell] || exact_blocks_ >> block & 1 || !guard.is_harmed(original_[cell], decoded[cell]))
        continue;
      exact_blocks_ |= uint32_t{placements_[block].template has_cell<Rank>(cell % kBlock)} << block;
    }
  }

  // Writes nothing if there are no patches. Returns a bit for each block that they replace.
  uint32_t write(BitWriter& out) const {
    Patch patches[kMaxPatches];
    const uint32_t count = choose_patches(patches);
    if (count == 0) return 0;
    out.put(count - 1, kPatchCountBits);
    Mask covered{};
    for (uint32_t i = 0; i < count; ++i) {
      write_patch(out, patches[i]);
      for (uint32_t word = 0; word < Mask::kWords; ++word) covered.words[word] |= patches[i].mask.words[word];
    }
    return covered.full_blocks();
  }

 private:
  static constexpr uint32_t kCells = kUnitCells<Rank>;
  static constexpr uint32_t kBlock = kBlockCells<Rank>;
  static constexpr uint32_t kBlocks = kUnitBlocks<Rank>;
  static constexpr UInt kMagnitude = Ieee<UInt>::kMagnitude;

  using Mask = CellMask<Rank>;

  struct Patch {
    Mask mask;
    uint32_t source;
    UInt value;
  };

  static void keep_huge_fill(const UInt* values, uint8_t* kept, const Placement& placement) {
    UInt top = 0;
    for (uint32_t i = 0; i < kBlock; ++i) top = greater(top, kept[i] ? 0 : values[i] & kMagnitude);
    if (top < Guard<UInt>::kHuge) return;
    UInt second = 0;
    uint32_t real_cells = 0;
    for (uint32_t i = 0; i < kBlock; ++i) {
      const UInt magnitude = kept[i] ? 0 : values[i] & kMagnitude;
      second = greater(second, magnitude == top ? 0 : magnitude);
    }
    if (second + Guard<UInt>::kTowering > top) return;
    for (uint32_t i = 0; i < kBlock; ++i) real_cells += !kept[i] && placement.has_cell<Rank>(i);
    if (real_cells < 2) return;  // A lone value towers over nothing.
    for (uint32_t i = 0; i < kBlock; ++i) kept[i] |= (values[i] & kMagnitude) == top;
  }

  // Copies neighbours into the kept cells, an axis at a time, which keeps the block cheap to code.
  static void fill_in(UInt* values, const uint8_t* kept) {
    uint8_t missing[kBlock];
    __builtin_memcpy(missing, kept, kBlock);
    const auto borrow = [&](uint32_t to, uint32_t from) H5WARP_LAMBDA {
      values[to] = values[missing[to] ? from : to];
      missing[to] &= missing[from];
    };
    each<Rank>([&](auto axis) H5WARP_LAMBDA {
      constexpr uint32_t kStep = 1U << 2 * axis;
      for (uint32_t line = 0; line < kBlock / 4; ++line) {
        const uint32_t first = line_start(line, kStep);
        if (!(missing[first] | missing[first + kStep] | missing[first + 2 * kStep] |
              missing[first + 3 * kStep]))
          continue;
        for (uint32_t i = 1; i < 4; ++i) borrow(first + i * kStep, first + (i - 1) * kStep);
        for (uint32_t i = 3; i > 0; --i) borrow(first + (i - 1) * kStep, first + i * kStep);
      }
    });
  }

  [[nodiscard]] bool is_out_of_range(const UInt* values) const {
    UInt peak = 0;
    if (!plan_->coding.floating) {
      for (uint32_t i = 0; i < kBlock; ++i) peak |= values[i] + Guard<UInt>::kIntegerLimit;
      return peak > kMagnitude;
    }
    for (uint32_t i = 0; i < kBlock; ++i) peak = greater(peak, values[i] & kMagnitude);
    return peak != 0 && peak < Guard<UInt>::kTiny &&
           plan_->coding.planes_for<Rank>(Ieee<UInt>::exponent_above(peak)) != 0;
  }

  template <class Test>
  static H5WARP_INLINE Mask mask_where(Test test) {
    uint8_t flags[kCells];
    for (uint32_t cell = 0; cell < kCells; ++cell) flags[cell] = test(cell);
    Mask mask{};
    for (uint32_t cell = 0; cell < kCells; cell += 8) {
      uint64_t eight = 0;
      __builtin_memcpy(&eight, flags + cell, 8);
      mask.words[cell / 64] |= (eight * 0x0102040810204080 >> 56)
                               << cell % 64;  // Gathers each byte's low bit.
    }
    return mask;
  }

  // A mask for each of the first few kept values, then one list for the rest and for the exact blocks.
  uint32_t choose_patches(Patch* patches) const {
    const Mask kept = mask_where([&](uint32_t cell) H5WARP_LAMBDA { return kept_[cell]; });
    Mask left = mask_where([&](uint32_t cell)
                               H5WARP_LAMBDA { return kept_[cell] | (exact_blocks_ >> cell / kBlock & 1); });
    uint32_t count = 0;
    for (uint32_t word = 0; word < Mask::kWords; ++word) {
      while (count + 1 < kMaxPatches && (left.words[word] & kept.words[word]) != 0) {
        const UInt value = original_[64 * word + lowest_one(left.words[word] & kept.words[word])];
        Mask same = mask_where([&](uint32_t cell) H5WARP_LAMBDA { return original_[cell] == value; });
        for (uint32_t i = 0; i < Mask::kWords; ++i) left.words[i] ^= same.words[i] &= kept.words[i];
        patches[count++] = {.mask = same, .source = source_of(value), .value = value};
      }
    }
    uint64_t any_left = 0;
    for (const uint64_t word : left.words) any_left |= word;
    if (any_left != 0) patches[count++] = {.mask = left, .source = kList, .value = 0};
    return count;
  }

  [[nodiscard]] uint32_t source_of(UInt value) const {
    uint32_t source = 0;
    while (source < kLiteral && plan_->known_values[source] != value) ++source;
    return source;
  }

  void write_patch(BitWriter& out, const Patch& patch) const {
    const bool everywhere = patch.mask.full_blocks() == low_bits(~0U, kBlocks);
    out.put(patch.source | uint32_t{everywhere} << kSourceBits, kSourceBits + 1);
    for (uint32_t word = 0; word < Mask::kWords && !everywhere; ++word)
      out.put_wide(patch.mask.words[word], 64);
    if (patch.source == kLiteral) out.put_wide(patch.value, kBitsOf<UInt>);
    for (uint32_t word = 0; word < Mask::kWords && patch.source == kList; ++word) {
      for (uint64_t cells = patch.mask.words[word]; cells != 0; cells &= cells - 1) {
        out.put_wide(original_[64 * word + lowest_one(cells)], kBitsOf<UInt>);
      }
    }
  }

  const Plan* plan_;
  const UInt* original_;
  Placement placements_[kBlocks];
  uint8_t kept_[kCells];
  uint32_t exact_blocks_;
};

}  // namespace h5warp::zfp::H5WARP_ISA
