// Decoding a *bundle*: consecutive units, one in each vector lane. A vector holds the same cell of all of
// them, so the scalar algorithm runs unchanged, and no value crosses lanes until the end:
//
//   streams -> planes -> coefficients -> values by cell -> values by unit -> patches -> region
//      lane_reader   transpose_bits   transform      transpose of lanes    a lane at a time
#pragma once

#include "codec/chunk/partitions.hpp"
#include "codec/zfp/cpu/lane_reader.hpp"
#include "codec/zfp/cpu/unit_copy.hpp"
#include "codec/zfp/patch_reader.hpp"

namespace h5warp::zfp::H5WARP_ISA {

template <class UInt, int Rank>
class BundleDecoder {
 public:
  BundleDecoder(const Plan& plan, WordReader in, const Region& region)
      : plan_(plan), in_(in), region_(region) {}

  // Returns false if a unit does not end where its span does.
  bool decode(uint32_t first_unit, uint32_t count, const UnitSpan* spans) {
    Placement placements[kLanes];
    uint32_t wanted = 0;
    positions_ = present_ = Vector{};
    for (uint32_t lane = 0; lane < count; ++lane) {
      const uint32_t unit = first_unit + lane;
      placements[lane] = place_block<Rank>(plan_.grid, region_, unit * kBlocks);
      if (!unit_touches<Rank>(plan_.grid, region_, unit, placements[lane])) continue;
      wanted |= 1U << lane;
      const StoredBlocks stored =
          find_blocks<UInt, Rank>(in_, plan_.grid, unit, spans[lane].begin, spans[lane].flagged);
      positions_[lane] = stored.position;
      present_[lane] = stored.present;
    }
    if (wanted == 0) return true;

    __builtin_memset(cells_, 0, sizeof cells_);
    plan_.coding.bounded ? read_blocks<true>() : read_blocks<false>();
    Shapes::transpose_planes(cells_);
    Shapes::restore_values(cells_, scales_, plan_.coding);
    Shapes::to_units(cells_, units_);

    for (uint32_t left = wanted; left != 0; left &= left - 1) {
      const uint32_t lane = lowest_one(left);
      if (positions_[lane] != spans[lane].end) return false;
      if (spans[lane].flagged) apply_patches<UInt, Rank>(in_, plan_, spans[lane].begin, &units_[lane][0]);
    }
    if (count == kLanes &&
        store_bundle<UInt, Rank>(plan_, region_, placements[0], reinterpret_cast<UInt*>(units_)))
      return true;
    for (; wanted != 0; wanted &= wanted - 1) {
      const uint32_t lane = lowest_one(wanted);
      store_unit<UInt, Rank>(plan_, region_, first_unit + lane, placements[lane], units_[lane]);
    }
    return true;
  }

 private:
  using Shapes = Bundle<UInt, Rank>;
  using Vector = typename Shapes::Vector;
  static constexpr uint32_t kLanes = Shapes::kLanes;
  static constexpr uint32_t kBlocks = kUnitBlocks<Rank>;

  template <bool Bounded>
  __attribute__((noinline)) void read_blocks() {
    const Coding coding = plan_.coding;
    for (uint32_t block = 0; block < kBlocks; ++block) {
      const auto parsed =
          read_lanes<UInt, Rank, Bounded>(in_, positions_, present_ >> block & 1, &cells_[0], block, coding);
      scales_[block] = parsed.scales;
      positions_ = parsed.ends;
    }
  }

  typename Shapes::ByCell cells_;
  Vector scales_[kBlocks];
  Vector positions_;
  Vector present_;  // A bit for each block that is stored.
  typename Shapes::ByUnit units_;
  const Plan& plan_;
  WordReader in_;
  const Region& region_;
};

}  // namespace h5warp::zfp::H5WARP_ISA
