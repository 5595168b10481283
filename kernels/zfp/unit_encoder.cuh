// One thread's unit on its way from values to bits, in the thread's column of shared memory. Each step
// overwrites the column: values, integers, coefficients, and then either planes to write or decoded values to
// check.
#pragma once

#include "codec/simd/bit_transpose.hpp"
#include "codec/zfp/block_length.hpp"
#include "codec/zfp/block_writer.hpp"
#include "codec/zfp/unit_cells.hpp"
#include "codec/zfp/unit_patches.hpp"
#include "kernels/encode/encoding.hpp"
#include "kernels/zfp/bit_writer.cuh"
#include "kernels/zfp/columns.cuh"

namespace h5warp::kernels {

template <class UInt, int Rank>
class UnitEncoder {
 public:
  __device__ UnitEncoder(const zfp::Plan& plan, const Region& source, uint32_t unit,
                         Columns<UInt, Rank> columns)
      : plan_(plan),
        coding_(plan.coding),
        source_(source),
        unit_(unit),
        columns_(columns),
        cells_(columns.cells(lane_id())) {}

  // Writes the patches, and leaves the coefficients. Returns a bit for each block that is to follow.
  template <class Writer>
  __device__ __forceinline__ uint32_t transform(uint32_t exact_blocks, Writer& out) {
    uint32_t blocks = low_bits(~0U, lesser(plan_.grid.blocks - unit_ * kBlocks, kBlocks));
    load();
    examined_ = survey() || exact_blocks != 0;
    if (examined_) {
      patches_.reset(plan_.grid, source_, unit_);
      patches_.find_kept(plan_, cells_);
      patches_.store_exactly(exact_blocks);
      blocks &= ~patches_.write(plan_, cells_, out);
      patches_.clean(plan_, cells_);
      survey();
    }
    make_coefficients();
    return blocks;
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t length_of(uint32_t blocks) {
    uint32_t bits = 0;
#pragma unroll 1
    for (uint32_t block = 0; block < kBlocks; ++block) {
      if (blocks >> block & 1) bits += zfp::block_bits<UInt, Rank>(cells_of(block), header(block), coding_);
    }
    return bits;
  }

  __device__ __forceinline__ void write(uint32_t blocks, SharingWriter& out) {
    change_cells([](auto cells) { transpose_bits<Lane, kCells>(cells); });
#pragma unroll 1
    for (uint32_t block = 0; block < kBlocks; ++block) {
      if (!(blocks >> block & 1)) continue;
      out.stop_at(out.position() + coding_.max_bits);
      zfp::write_block(out, header(block), zfp::BlockPlanes<UInt, Rank, kStride>(cells_.first, block),
                       coding_);
    }
  }

  [[nodiscard]] __device__ bool can_harm() const { return can_harm_; }
  [[nodiscard]] __device__ uint32_t exact_blocks() const { return examined_ ? patches_.exact_blocks() : 0; }

  // From the coefficients to the values that a decoder will have. Only for a lossy mode.
  __device__ __forceinline__ void decode() {
#pragma unroll 1
    for (uint32_t block = 0; block < kBlocks && coding_.bounded; ++block)
      zfp::cut_block<UInt, Rank>(cells_of(block), header(block), coding_);
    change_cells([&](auto cells) {
#pragma unroll
      for (uint32_t block = 0; block < kBlocks; ++block) {
        const UInt coded = ~low_bits_or_all(~UInt{0}, kBitsOf<UInt> - header(block).planes);
        zfp::convert_block<Rank>(cells, block, [=](UInt coefficient) { return coefficient & coded; });
      }
      zfp::reorder<Rank, zfp::Towards::cells>(cells);
      zfp::inverse_lines<Lane, Rank, zfp::Lifting<Lane>>(cells);
    });
#pragma unroll 1
    for (uint32_t block = 0; block < kBlocks && coding_.floating; ++block) {
      const UInt scale = zfp::parse_header<Lane, Rank>(header(block).bits, coding_).scale;
      zfp::convert_block<Rank>(cells_, block,
                               [=](UInt integer) { return zfp::scale_integer<Lane>(integer, scale); });
    }
  }

  // After `decode`, finds the blocks that must be stored exactly.
  __device__ __forceinline__ void check() {
    const zfp::Guard<UInt> guard(plan_);
    if (!examined_) {
      if (!is_doubtful(guard)) return;
      patches_.reset(plan_.grid, source_, unit_);
      examined_ = true;
    }
    zfp::each_cell<Rank>(plan_.grid, source_, unit_, [&](uint32_t cell, const std::byte* address) {
      patches_.check(guard, cell, value_at(address), cells_[cell]);
    });
  }

  // After `decode`, puts the unit's values in a verbatim body.
  __device__ __forceinline__ void store(const Region& chunk) {
    if (examined_) {
      zfp::each_cell<Rank>(plan_.grid, source_, unit_,
                           [&, covered = patches_.covered()](uint32_t cell, const std::byte* address) {
                             if (covered.has(cell)) cells_[cell] = value_at(address);
                           });
    }
    zfp::each_cell<Rank>(plan_.grid, chunk, unit_, [&](uint32_t cell, std::byte* address) {
      store_in_body(reinterpret_cast<uint32_t*>(address), 0, in_order(cells_[cell]));
    });
  }

 private:
  using Lane = OneLane<UInt>;
  using Float = FloatOf<UInt>;
  static constexpr uint32_t kCells = zfp::kUnitCells<Rank>;
  static constexpr uint32_t kBlock = zfp::kBlockCells<Rank>;
  static constexpr uint32_t kBlocks = zfp::kUnitBlocks<Rank>;
  static constexpr int kStride = Columns<UInt, Rank>::kStride;
  static constexpr UInt kMagnitude = zfp::Ieee<UInt>::kMagnitude;
  static constexpr uint32_t kLengthAt = 7;  // A packed header has its planes, its length and its bits.
  static constexpr uint32_t kBitsAt = kLengthAt + 5;

  // A block's peak, and then its header. Several are indexed by a loop's counter, so they are in shared
  // memory.
  __device__ __forceinline__ UInt& note(uint32_t block) {
    return kBlocks == 1 ? note_ : columns_.scales(lane_id())[block];
  }

  __device__ __forceinline__ zfp::BlockHeader header(uint32_t block) {
    const auto packed = static_cast<uint32_t>(note(block));
    return {
        .bits = packed >> kBitsAt, .length = packed >> kLengthAt & 31, .planes = packed % (1U << kLengthAt)};
  }
  __device__ __forceinline__ void set_header(uint32_t block, const zfp::BlockHeader& header) {
    note(block) = header.bits << kBitsAt | header.length << kLengthAt | header.planes;
  }

  [[nodiscard]] __device__ Column<UInt, kStride> cells_of(uint32_t block) const {
    return {&cells_[block * kBlock]};
  }
  [[nodiscard]] __device__ UInt in_order(UInt value) const {
    return plan_.big_endian ? swap_bytes(value) : value;
  }
  [[nodiscard]] __device__ UInt value_at(const std::byte* address) const {
    return in_order(__ldg(reinterpret_cast<const UInt*>(address)));
  }

  // Calls change(cells), with the cells in registers where they fit.
  template <class Change>
  __device__ __forceinline__ void change_cells(Change change) {
    if constexpr (Rank == 4) {
      change(cells_);
    } else {
      UInt held[kCells];
#pragma unroll
      for (uint32_t cell = 0; cell < kCells; ++cell) held[cell] = cells_[cell];
      change(&held[0]);
#pragma unroll
      for (uint32_t cell = 0; cell < kCells; ++cell) cells_[cell] = held[cell];
    }
  }

  // Calls visit(cell, value) for each cell, or returns false if the rows cannot be read 16 bytes at a time.
  template <class Visit>
  __device__ __forceinline__ bool each_aligned_value(Visit visit) const {
    constexpr uint32_t kAtOnce = sizeof(uint4) / sizeof(UInt);
    const zfp::Placement first = zfp::place_block<Rank>(plan_.grid, source_, unit_ * kBlocks);
    if (plan_.big_endian || !has_aligned_rows<UInt, Rank>(source_, first)) return false;
    const Region source = source_;
#pragma unroll 16
    for (uint32_t row = 0; row < kBlock / 4; ++row) {
      const auto* pieces =
          reinterpret_cast<const uint4*>(source.data + (first.offset + zfp::row_offset<Rank>(source, row)));
#pragma unroll
      for (uint32_t x = 0; x < 4 * kBlocks; x += kAtOnce) {
        const auto values = h5warp::bit_cast<std::array<UInt, kAtOnce>>(__ldg(pieces + x / kAtOnce));
#pragma unroll
        for (uint32_t i = 0; i < kAtOnce; ++i) visit(x / 4 * kBlock + 4 * row + x % 4 + i, values[i]);
      }
    }
    return true;
  }

  __device__ __forceinline__ void load() {
    if (each_aligned_value([&](uint32_t cell, UInt value) { cells_[cell] = value; })) return;
#pragma unroll 8
    for (uint32_t cell = 0; cell < kCells; ++cell) cells_[cell] = 0;
    zfp::each_cell<Rank>(plan_.grid, source_, unit_,
                         [&](uint32_t cell, const std::byte* address) { cells_[cell] = value_at(address); });
#pragma unroll 1
    for (uint32_t block = 0; block < kBlocks; ++block)
      zfp::pad_block<Rank>(cells_, block,
                           zfp::place_block<Rank>(plan_.grid, source_, unit_ * kBlocks + block));
  }

  // Notes the blocks' peaks. Returns whether any cell may have to be set aside.
  __device__ __forceinline__ bool survey() {
    const zfp::Guard<UInt> guard(plan_);
    const UInt offset = coding_.floating ? 0 : zfp::Guard<UInt>::kIntegerLimit;
    const UInt mask = coding_.floating ? kMagnitude : ~UInt{0};
    bool suspect = false;
    can_harm_ = plan_.tolerance != 0 || (!coding_.floating && guard.has_declared());
#pragma unroll 4
    for (uint32_t block = 0; block < kBlocks; ++block) {
      UInt peak = 0;
#pragma unroll 16
      for (uint32_t i = 0; i < kBlock; ++i) peak = greater(peak, (cells_of(block)[i] + offset) & mask);
      note(block) = peak;
      suspect |= coding_.floating ? guard.is_suspect_peak(peak) : peak > kMagnitude;
      can_harm_ |= coding_.floating && guard.reaches_forbidden(peak);
    }
    can_harm_ &= !coding_.reversible;
    if (guard.has_declared()) {
#pragma unroll 16
      for (uint32_t cell = 0; cell < kCells; ++cell) suspect |= guard.is_declared(cells_[cell]);
    }
    return suspect && !coding_.reversible;
  }

  static __device__ __forceinline__ UInt to_integer(UInt value, UInt factor) {
    const Float scaled = bit_cast<Float>(value) * bit_cast<Float>(factor);
    return factor == 0 ? 0 : static_cast<typename Lane::Signed>(scaled);
  }

  __device__ __forceinline__ void make_integers(uint32_t block) {
    const auto cells = cells_of(block);
    const auto scaling = zfp::choose_scaling<UInt, Rank>(note(block), coding_);
    UInt difference = 0;
    if (coding_.reversible) {
#pragma unroll 8
      for (uint32_t i = 0; i < kBlock; ++i)
        difference |=
            zfp::scale_integer<Lane>(to_integer(cells[i], scaling.factor), scaling.scale) ^ cells[i];
    }
    set_header(block, difference != 0 ? zfp::BlockHeader::of_reinterpreted() : scaling.header);
    if (difference != 0) {
#pragma unroll 8
      for (uint32_t i = 0; i < kBlock; ++i) cells[i] = zfp::flip_negatives<Lane>(cells[i]);
    } else {
#pragma unroll 16
      for (uint32_t i = 0; i < kBlock; ++i) cells[i] = to_integer(cells[i], scaling.factor);
    }
  }

  __device__ __forceinline__ void make_coefficients() {
#pragma unroll 1
    for (uint32_t block = 0; block < kBlocks; ++block)
      coding_.floating ? make_integers(block) : set_header(block, zfp::BlockHeader::of_integers(coding_));
    if (!coding_.reversible)
      return change_cells([](auto cells) { zfp::forward_transform<Lane, Rank, zfp::Lifting<Lane>>(cells); });

    change_cells([](auto cells) { zfp::forward_transform<Lane, Rank, zfp::Differencing<Lane>>(cells); });
#pragma unroll 1
    for (uint32_t block = 0; block < kBlocks; ++block) {
      UInt ones = 0;
#pragma unroll 16
      for (uint32_t i = 0; i < kBlock; ++i) ones |= cells_of(block)[i];
      zfp::BlockHeader counted = header(block);
      counted.count_planes(ones);
      set_header(block, counted);
    }
  }

  [[nodiscard]] __device__ __forceinline__ bool is_doubtful(const zfp::Guard<UInt>& guard) const {
    using Signed = typename Lane::Signed;
    UInt largest = 0;
    const bool floating = coding_.floating;
    const bool compared = each_aligned_value([&](uint32_t cell, UInt value) {
      const UInt decoded = cells_[cell];
      const UInt error =
          static_cast<Signed>(decoded) > static_cast<Signed>(value) ? decoded - value : value - decoded;
      largest = greater(
          largest,
          floating ? bit_cast<UInt>(bit_cast<Float>(decoded) - bit_cast<Float>(value)) & kMagnitude : error);
    });
    bool doubtful = !compared || largest >= (floating ? bit_cast<UInt>(guard.float_tolerance())
                                                      : guard.integer_tolerance());
    if (guard.has_declared()) {
#pragma unroll 16
      for (uint32_t cell = 0; cell < kCells; ++cell) doubtful |= guard.is_declared(cells_[cell]);
    }
    return doubtful;
  }

  const zfp::Plan& plan_;
  const zfp::Coding& coding_;
  const Region& source_;
  uint32_t unit_;
  Columns<UInt, Rank> columns_;
  Column<UInt, kStride> cells_;
  zfp::UnitPatches<UInt, Rank> patches_;  // In use once `examined_`.
  UInt note_ = 0;
  bool examined_ = false;
  bool can_harm_ = false;
};

}  // namespace h5warp::kernels
