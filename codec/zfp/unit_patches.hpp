// Choosing and writing the patches of a unit that zfp alone would harm. `cells` can be indexed.
#pragma once

#include "codec/zfp/guard.hpp"
#include "codec/zfp/patch_reader.hpp"

namespace h5warp::zfp {

template <class UInt, int Rank>
class UnitPatches {
 public:
  using Mask = CellMask<Rank>;

  H5WARP_INLINE void reset(const Grid& grid, const Region& source, uint32_t unit) {
    kept_ = inside_ = {};
    exact_blocks_ = existing_blocks_ = 0;
    H5WARP_GPU_UNROLL(1)
    for (uint32_t block = 0; block < kBlocks; ++block) {
      const Placement placement = place_block<Rank>(grid, source, unit * kBlocks + block);
      Mask cells = Mask::of_blocks(1U << block);
      each<Rank>([&](auto axis)
                     H5WARP_LAMBDA { cells = cells & with_coordinates<axis>(placement.inside_along(axis)); });
      inside_ = inside_ | cells;
      existing_blocks_ |= uint32_t{placement.inside != 0} << block;
    }
  }

  // Sets aside what zfp cannot take of the unit's padded cells, and leaves there what it is to encode.
  template <class Cells>
  H5WARP_INLINE void set_aside(const Plan& plan, Cells cells) {
    find_kept(plan, cells);
    clean(plan, cells);
  }

  template <class Cells>
  H5WARP_INLINE void find_kept(const Plan& plan, Cells cells) {
    const Guard<UInt> guard(plan);
    kept_ = Mask::where([&](uint32_t cell) H5WARP_LAMBDA { return guard.is_kept(cells[cell]); }) &
            Mask::of_blocks(existing_blocks_);
    if (!plan.coding.floating) return;
    const Mask huge = ~kept_ & Mask::where([&](uint32_t cell) H5WARP_LAMBDA {
      return (cells[cell] & kMagnitude) >= Guard<UInt>::kHuge;
    });
    for (uint32_t blocks = blocks_with(huge); blocks != 0; blocks &= blocks - 1)
      keep_huge_fill(cells, Mask::of_blocks(1U << lowest_one(blocks)) & ~kept_);
  }

  template <class Cells>
  H5WARP_INLINE void clean(const Plan& plan, Cells cells) {
    fill_in(cells);
    const uint32_t all_kept = kept_.full_blocks();
    H5WARP_GPU_UNROLL(1)
    for (uint32_t block = 0; block < kBlocks; ++block) {
      if (!(all_kept >> block & 1)) {
        if (!is_out_of_range(plan.coding, cells, block * kBlock)) continue;
        exact_blocks_ |= 1U << block;
      }
      H5WARP_GPU_UNROLL(4)
      for (uint32_t i = 0; i < kBlock; ++i) cells[block * kBlock + i] = 0;
    }
  }

  // Has the cell's block stored exactly if `decoded` harms it.
  H5WARP_INLINE void check(const Guard<UInt>& guard, uint32_t cell, UInt original, UInt decoded) {
    if ((inside_ & ~kept_).has(cell) && guard.is_harmed(original, decoded))
      exact_blocks_ |= 1U << cell / kBlock;
  }

  [[nodiscard]] H5WARP_INLINE uint32_t exact_blocks() const { return exact_blocks_; }
  H5WARP_INLINE void store_exactly(uint32_t blocks) { exact_blocks_ |= blocks; }
  [[nodiscard]] H5WARP_INLINE Mask covered() const { return kept_ | Mask::of_blocks(exact_blocks_); }

  // A mask for each of the first few kept values, then one list for the rest and for the exact blocks. Writes
  // nothing if there are none. Returns a bit for each block that they replace.
  template <class Cells, class Writer>
  H5WARP_INLINE uint32_t write(const Plan& plan, Cells original, Writer& out) const {
    Mask left = covered();
    if (left.count() == 0) return 0;
    // The masks wait in a queue, whose indices are constants.
    Mask masks[kMaxPatches - 1] = {};
    const auto push = [&](const Mask& mask) H5WARP_LAMBDA {
      masks[0] = masks[1];
      masks[1] = masks[2];
      masks[2] = mask;
    };
    uint32_t count = 0;
    for (; count + 1 < kMaxPatches && (left & kept_).count() != 0; ++count) {
      const UInt value = original[(left & kept_).first_cell()];
      push(kept_ & Mask::where([&](uint32_t cell) H5WARP_LAMBDA { return original[cell] == value; }));
      left = left & ~masks[2];
    }
    out.put(count - uint32_t{left.count() == 0}, kPatchCountBits);
    H5WARP_GPU_UNROLL(1)
    for (uint32_t i = 0; i < kMaxPatches; ++i) {
      const Mask mask = masks[0];
      if (mask.count() != 0) write_patch(plan, original, mask, i + 1 == kMaxPatches, out);
      push(left);
    }
    return covered().full_blocks();
  }

 private:
  static constexpr uint32_t kBlock = kBlockCells<Rank>;
  static constexpr uint32_t kBlocks = kUnitBlocks<Rank>;
  static constexpr UInt kMagnitude = Ieee<UInt>::kMagnitude;

  static H5WARP_INLINE uint32_t blocks_with(const Mask& cells) {
    return low_bits(~(~cells).full_blocks(), kBlocks);
  }

  // The cells whose coordinate along the axis has a bit in `coordinates`.
  template <int Axis>
  static H5WARP_INLINE Mask with_coordinates(uint32_t coordinates) {
    return Mask::of([&]([[maybe_unused]] auto word) H5WARP_LAMBDA {
      if constexpr (Axis == 3) {
        return 0 - uint64_t{coordinates >> word & 1};
      } else {
        constexpr uint32_t kStep = 1U << 2 * Axis;
        // The cells whose x, y or z is 0.
        constexpr uint64_t kFirst =
            std::array<uint64_t, 3>{0x1111111111111111, 0x000f000f000f000f, 0xffff}[Axis];
        uint64_t cells = 0;
        H5WARP_UNROLL
        for (uint32_t i = 0; i < 4; ++i) cells |= coordinates >> i & 1 ? kFirst << i * kStep : 0;
        return cells;
      }
    });
  }

  // `others` are the cells of a block that are not kept yet.
  template <class Cells>
  H5WARP_INLINE void keep_huge_fill(Cells cells, const Mask& others) {
    UInt top = 0;
    UInt second = 0;
    others.each_cell([&](uint32_t cell) H5WARP_LAMBDA {
      const UInt magnitude = cells[cell] & kMagnitude;
      if (magnitude != top) second = greater(second, lesser(top, magnitude));
      top = greater(top, magnitude);
    });
    // A lone value towers over nothing.
    if (second + Guard<UInt>::kTowering > top || (others & inside_).count() < 2) return;
    kept_ = kept_ | (others & Mask::where([&](uint32_t cell)
                                              H5WARP_LAMBDA { return (cells[cell] & kMagnitude) == top; }));
  }

  // The mask in which each cell has the bit of the one `Distance` after it.
  template <int Distance>
  static H5WARP_INLINE Mask moved(const Mask& mask) {
    return Mask::of([&](auto word) H5WARP_LAMBDA {
      if constexpr (Distance % 64 == 0) {
        return mask.words[(word + int{Mask::kWords} + Distance / 64) % Mask::kWords];
      } else if constexpr (Distance > 0) {
        return mask.words[word] >> Distance;
      } else {
        return mask.words[word] << -Distance;
      }
    });
  }

  // Copies neighbours into the kept cells, an axis at a time, which keeps the block cheap to code.
  template <class Cells>
  H5WARP_INLINE void fill_in(Cells cells) const {
    Mask missing = kept_;
    each<2 * Rank>([&](auto pass) H5WARP_LAMBDA {
      constexpr int kAxis = pass / 2;
      constexpr int kDistance = (pass % 2 == 0 ? -1 : 1) * (1 << 2 * kAxis);
      const Mask with_neighbour = with_coordinates<kAxis>(kDistance < 0 ? 0b1110 : 0b0111);
      for (Mask takers; (takers = missing & with_neighbour & ~moved<kDistance>(missing)).count() != 0;) {
        takers.each_cell([&](uint32_t cell)
                             H5WARP_LAMBDA { cells[cell] = cells[static_cast<int>(cell) + kDistance]; });
        missing = missing & ~takers;
      }
    });
  }

  template <class Cells>
  static H5WARP_INLINE bool is_out_of_range(const Coding& coding, Cells cells, uint32_t first) {
    const UInt offset = coding.floating ? 0 : Guard<UInt>::kIntegerLimit;
    const UInt mask = coding.floating ? kMagnitude : ~UInt{0};
    UInt peak = 0;
    H5WARP_GPU_UNROLL(4)
    for (uint32_t i = 0; i < kBlock; ++i) peak = greater(peak, (cells[first + i] + offset) & mask);
    if (!coding.floating) return peak > kMagnitude;
    return peak != 0 && peak < kTiny<UInt> && coding.planes_for<Rank>(Ieee<UInt>::exponent_above(peak)) != 0;
  }

  template <class Cells, class Writer>
  static H5WARP_INLINE void write_patch(const Plan& plan, Cells original, const Mask& mask, bool listed,
                                        Writer& out) {
    const UInt bits = original[mask.first_cell()];
    uint32_t source = listed ? kList : 0;
    while (source < kLiteral && plan.known_values[source] != bits) ++source;
    const bool everywhere = mask.count() == kUnitCells<Rank>;
    out.put(source | uint32_t{everywhere} << kSourceBits, kSourceBits + 1);
    if (!everywhere) each<Mask::kWords>([&](auto word) H5WARP_LAMBDA { out.put_wide(mask.words[word], 64); });
    if (source == kLiteral) out.put_wide(bits, kBitsOf<UInt>);
    if (listed)
      mask.each_cell([&](uint32_t cell) H5WARP_LAMBDA { out.put_wide(original[cell], kBitsOf<UInt>); });
  }

  Mask kept_;
  Mask inside_;  // The chunk.
  uint32_t existing_blocks_;
  uint32_t exact_blocks_;
};

}  // namespace h5warp::zfp
