// Encoding a bundle of units, one in each vector lane: bundle_decoder.hpp backwards, except that the bits are
// written a lane at a time. Where loss could do harm, it decodes its own coefficients and compares. Vector
// tests find the few units that may need patches; UnitPatches decides.
#pragma once

#include "codec/bit_writer.hpp"
#include "codec/chunk/index.hpp"
#include "codec/zfp/block_length.hpp"
#include "codec/zfp/block_writer.hpp"
#include "codec/zfp/cpu/unit_copy.hpp"
#include "codec/zfp/unit_patches.hpp"

namespace h5warp::zfp::H5WARP_ISA {

template <class UInt, int Rank>
class BundleEncoder {
 public:
  BundleEncoder(const Plan& plan, const Region& source)
      : plan_(plan), coding_(plan.coding), source_(source), guard_(plan) {}

  void encode(uint32_t first_unit, uint32_t count, UnitLength* lengths, BitWriter& out) {
    first_unit_ = first_unit;
    count_ = count;
    examined_ = 0;
    load();
    if (!coding_.reversible) set_aside(lanes_to_examine());
    make_integers();
    integers_to_coefficients<Lanes, Rank>(&cells_[0], coding_);
    if (coding_.reversible) count_planes();

    if (!coding_.reversible && can_harm()) check();
    Shapes::transpose_planes(cells_);

    for (uint32_t lane = 0; lane < count; ++lane) lengths[lane] = write_unit(lane, out);
  }

 private:
  using Shapes = Bundle<UInt, Rank>;
  using Lanes = typename Shapes::Lanes;
  using Vector = typename Lanes::Bits;
  using Signed = typename Lanes::Signed;
  using Floats = typename Lanes::Float;
  using Format = Ieee<UInt>;
  using Planes = BlockPlanes<UInt, Rank, Shapes::kLanes>;

  static constexpr uint32_t kLanes = Shapes::kLanes;
  static constexpr uint32_t kCells = kUnitCells<Rank>;
  static constexpr uint32_t kBlock = kBlockCells<Rank>;
  static constexpr uint32_t kBlocks = kUnitBlocks<Rank>;

  [[nodiscard]] uint32_t used_lanes(Signed condition) const {
    return low_bits(Lanes::where(condition), count_);
  }

  void load() {
    const bool loaded = count_ == kLanes && load_bundle<UInt, Rank>(plan_, source_, first_unit_,
                                                                    reinterpret_cast<UInt*>(originals_));
    for (uint32_t lane = 0; lane < kLanes && !loaded; ++lane) {
      if (lane < count_) {
        load_unit<UInt, Rank>(plan_, source_, first_unit_ + lane, originals_[lane]);
      } else {
        __builtin_memset(originals_[lane], 0, sizeof originals_[lane]);
      }
    }
    Shapes::to_cells(originals_, values_);
    if (coding_.floating) find_peaks();
  }

  void find_peaks() {
    for (uint32_t block = 0; block < kBlocks; ++block) {
      Signed peak{};
      for (uint32_t i = 0; i < kBlock; ++i)
        peak = greater(peak, bit_cast<Signed>(values_[block * kBlock + i] & Format::kMagnitude));
      peaks_[block] = bit_cast<Vector>(peak);
    }
  }

  [[nodiscard]] uint32_t lanes_to_examine() const {
    Signed suspect{};
    if (coding_.floating) {
      for (const Vector& peak : peaks_) suspect |= Guard<UInt>::is_suspect_peak(peak);
    } else {
      for (const Vector& value : values_) suspect |= Guard<UInt>::is_beyond_integers(value);
    }
    if (guard_.has_declared()) {
      for (const Vector& value : values_) suspect |= guard_.is_declared(value);
    }
    return used_lanes(suspect);
  }

  UnitPatches<UInt, Rank>& examine(uint32_t lane) {
    if (!(examined_ >> lane & 1)) patches_[lane].reset(plan_.grid, source_, first_unit_ + lane);
    examined_ |= 1U << lane;
    return patches_[lane];
  }

  void set_aside(uint32_t lanes) {
    if (lanes == 0) return;
    for (; lanes != 0; lanes &= lanes - 1) {
      const uint32_t lane = lowest_one(lanes);
      UInt cleaned[kCells];
      __builtin_memcpy(cleaned, originals_[lane], sizeof cleaned);
      examine(lane).set_aside(plan_, &cleaned[0]);
      for (uint32_t cell = 0; cell < kCells; ++cell) values_[cell][lane] = cleaned[cell];
    }
    if (coding_.floating) find_peaks();
  }

  void make_integers() {
    if (!coding_.floating) {
      __builtin_memcpy(cells_, values_, sizeof cells_);
      for (auto& block : headers_) {
        for (BlockHeader& header : block) header = BlockHeader::of_integers(coding_);
      }
      return;
    }
    for (uint32_t block = 0; block < kBlocks; ++block) {
      const Vector factors = choose_scales(block);
      const auto scalable = bit_cast<Vector>(factors != 0);
      for (uint32_t cell = block * kBlock; cell < (block + 1) * kBlock; ++cell) {
        cells_[cell] =
            Lanes::truncate(bit_cast<Floats>(values_[cell] & scalable) * bit_cast<Floats>(factors));
      }
      if (coding_.reversible) reinterpret_where_inexact(block);
    }
  }

  // Sets the blocks' headers and scales. Returns the factors that make integers, or 0 for a block of zeros.
  Vector choose_scales(uint32_t block) {
    Vector factors{};
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      const Scaling<UInt> scaling = choose_scaling<UInt, Rank>(peaks_[block][lane], coding_);
      factors[lane] = scaling.factor;
      scales_[block][lane] = scaling.scale;
      headers_[block][lane] = scaling.header;
    }
    return factors;
  }

  void reinterpret_where_inexact(uint32_t block) {
    Vector difference{};
    for (uint32_t cell = block * kBlock; cell < (block + 1) * kBlock; ++cell) {
      difference |= scale_integer<Lanes>(cells_[cell], scales_[block]) ^ values_[cell];
    }
    for (uint32_t cell = block * kBlock; cell < (block + 1) * kBlock; ++cell) {
      cells_[cell] = difference != 0 ? flip_negatives<Lanes>(values_[cell]) : cells_[cell];
    }
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      if (difference[lane] != 0) headers_[block][lane] = BlockHeader::of_reinterpreted();
    }
  }

  void count_planes() {
    for (uint32_t block = 0; block < kBlocks; ++block) {
      Vector ones{};
      for (uint32_t i = 0; i < kBlock; ++i) ones |= cells_[block * kBlock + i];
      for (uint32_t lane = 0; lane < kLanes; ++lane) headers_[block][lane].count_planes(UInt{ones[lane]});
    }
  }

  [[nodiscard]] bool can_harm() const {
    if (plan_.tolerance != 0) return true;
    if (!coding_.floating) return guard_.has_declared();
    Signed within_reach{};
    for (const Vector& peak : peaks_) within_reach |= guard_.reaches_forbidden(peak);
    return used_lanes(within_reach) != 0;
  }

  // The coefficients as a decoder will have them.
  void drop_uncoded_bits() {
    for (uint32_t block = 0; block < kBlocks; ++block) {
      Vector coded{};
      for (uint32_t lane = 0; lane < kLanes; ++lane)
        coded[lane] = ~low_bits_or_all(~UInt{0}, kBitsOf<UInt> - headers_[block][lane].planes);
      for (uint32_t cell = block * kBlock; cell < (block + 1) * kBlock; ++cell)
        decoded_[cell] = cells_[cell] & coded;
      for (uint32_t lane = 0; lane < count_ && coding_.bounded; ++lane) {
        cut_block<UInt, Rank>(
            Column<UInt, kLanes>{Shapes::column(decoded_, lane) + size_t{block} * kBlock * kLanes},
            headers_[block][lane], coding_);
      }
    }
  }

  void check() {
    drop_uncoded_bits();
    Shapes::restore_values(decoded_, scales_, coding_);
    Signed doubtful{};
    if (coding_.floating) {
      const FloatOf<UInt> tolerance = guard_.float_tolerance();
      Signed largest{};
      for (uint32_t cell = 0; cell < kCells; ++cell) {
        const Floats error = bit_cast<Floats>(decoded_[cell]) - bit_cast<Floats>(values_[cell]);
        largest = greater(largest, bit_cast<Signed>(bit_cast<Vector>(error) & Format::kMagnitude));
      }
      doubtful = bit_cast<Floats>(largest) >= tolerance;
    } else {
      const UInt tolerance = guard_.integer_tolerance();
      for (uint32_t cell = 0; cell < kCells; ++cell) {
        const Vector error = decoded_[cell] - values_[cell];
        doubtful |=
            (bit_cast<Signed>(decoded_[cell]) > bit_cast<Signed>(values_[cell]) ? error : -error) > tolerance;
      }
    }
    if (guard_.has_declared()) {
      for (const Vector& value : decoded_) doubtful |= guard_.is_declared(value);
    }
    for (uint32_t lanes = used_lanes(doubtful); lanes != 0; lanes &= lanes - 1) {
      const uint32_t lane = lowest_one(lanes);
      UnitPatches<UInt, Rank>& patches = examine(lane);
      for (uint32_t cell = 0; cell < kCells; ++cell)
        patches.check(guard_, cell, originals_[lane][cell], decoded_[cell][lane]);
    }
  }

  UnitLength write_unit(uint32_t lane, BitWriter& out) {
    const uint32_t start = out.position();
    const uint32_t replaced =
        examined_ >> lane & 1 ? patches_[lane].write(plan_, &originals_[lane][0], out) : 0;
    const bool flagged = out.position() != start;
    const uint32_t blocks = lesser(plan_.grid.blocks - (first_unit_ + lane) * kBlocks, kBlocks);
    for (uint32_t block = 0; block < blocks; ++block) {
      if (!(replaced >> block & 1)) write_one_block(block, lane, out);
    }
    return {.bits = out.position() - start, .flagged = flagged};
  }

  // Works on copies, which the writer's stores cannot alias and so stay in registers.
  __attribute__((noinline)) void write_one_block(uint32_t block, uint32_t lane, BitWriter& out) {
    BitWriter writer = out;
    const Coding coding = coding_;
    const BlockHeader header = headers_[block][lane];
    write_block(writer, header, Planes(Shapes::column(cells_, lane), block), coding);
    out = writer;
  }

  typename Shapes::ByCell values_;   // What zfp is given.
  typename Shapes::ByCell cells_;    // Integers, then coefficients, then planes.
  typename Shapes::ByCell decoded_;  // What a decoder will make of them.
  Vector peaks_[kBlocks];            // The largest magnitude in each block.
  Vector scales_[kBlocks];
  typename Shapes::ByUnit originals_;
  BlockHeader headers_[kBlocks][kLanes];
  UnitPatches<UInt, Rank> patches_[kLanes];

  const Plan& plan_;
  const Coding coding_;
  const Region& source_;
  const Guard<UInt> guard_;
  uint32_t first_unit_ = 0;
  uint32_t count_ = 0;
  uint32_t examined_ = 0;  // A bit for each lane whose `patches_` are in use.
};

}  // namespace h5warp::zfp::H5WARP_ISA
