// Decoding a group of units, one in each vector lane.
#pragma once

#include "codec/chunk/partitions.hpp"
#include "codec/zfp/block_reader.hpp"
#include "codec/zfp/cpu/unit_copy.hpp"
#include "codec/zfp/patch_reader.hpp"

namespace h5warp::zfp::H5WARP_ISA {

template <class UInt, int Rank>
class GroupDecoder {
 public:
  GroupDecoder(const Plan& plan, target::Reader in, const Region& region)
      : plan_(plan), in_(in), region_(region) {}

  // Returns false if a unit does not end where its span does.
  bool decode(uint32_t first_unit, uint32_t count, const UnitSpan* spans) {
    Placement placements[kLanes];
    uint32_t wanted = 0;
    for (uint32_t lane = 0; lane < count; ++lane) {
      const uint32_t unit = first_unit + lane;
      placements[lane] = place_block<Rank>(plan_.grid, region_, unit * kBlocks);
      if (!unit_touches<Rank>(plan_.grid, region_, unit, placements[lane])) continue;
      wanted |= 1U << lane;
      stored_[lane] = find_blocks<UInt, Rank>(in_, plan_.grid, unit, spans[lane].begin, spans[lane].flagged);
    }
    if (wanted == 0) return true;

    __builtin_memset(cells_, 0, sizeof cells_);
    for (uint32_t block = 0; block < kBlocks; ++block) {
      plan_.coding.bounded ? read_blocks<true>(block, wanted) : read_blocks<false>(block, wanted);
    }
    Shapes::transpose_planes(cells_);
    Shapes::restore_values(cells_, scales_, plan_.coding);
    Shapes::to_units(cells_, units_);

    for (; wanted != 0; wanted &= wanted - 1) {
      const uint32_t lane = lowest_one(wanted);
      if (stored_[lane].position != spans[lane].end) return false;
      if (spans[lane].flagged) apply_patches<UInt, Rank>(in_, plan_, spans[lane].begin, &units_[lane][0]);
      store_unit<UInt, Rank>(plan_, region_, first_unit + lane, placements[lane], units_[lane]);
    }
    return true;
  }

 private:
  using Shapes = Group<UInt, Rank>;
  static constexpr uint32_t kLanes = Shapes::kLanes;
  static constexpr uint32_t kBlocks = kUnitBlocks<Rank>;

  // One block of each unit. Taking a plane from each in turn lets the processor overlap their parsing,
  // which within a block is one long chain of dependent steps.
  template <bool Bounded>
  __attribute__((noinline)) void read_blocks(uint32_t block, uint32_t wanted) {
    const target::Reader in = in_;
    const Coding coding = plan_.coding;
    const auto planes_of = [&](uint32_t lane) H5WARP_LAMBDA {
      return BlockPlanes<UInt, Rank, kLanes>(Shapes::column(cells_, lane), block);
    };

    BlockReader<UInt, Rank, Bounded> readers[kLanes];
    uint32_t present = 0;
    uint32_t searching = 0;
    scales_[block] = typename Shapes::Vector{};
    for (; wanted != 0; wanted &= wanted - 1) {
      const uint32_t lane = lowest_one(wanted);
      if (!(stored_[lane].present >> block & 1)) continue;
      scales_[block][lane] = readers[lane].read_header(in, stored_[lane].position, coding);
      present |= 1U << lane;
      searching |= uint32_t{readers[lane].is_searching()} << lane;
    }
    while (searching != 0) {
      for (uint32_t lanes = std::exchange(searching, 0); lanes != 0; lanes &= lanes - 1) {
        const uint32_t lane = lowest_one(lanes);
        readers[lane].read_plane(in, planes_of(lane));
        searching |= uint32_t{readers[lane].is_searching()} << lane;
      }
    }
    for (; present != 0; present &= present - 1) {
      const uint32_t lane = lowest_one(present);
      auto reader = readers[lane];
      stored_[lane].position = reader.finish(in, planes_of(lane), coding);
    }
  }

  typename Shapes::ByCell cells_;
  typename Shapes::Vector scales_[kBlocks];
  typename Shapes::ByUnit units_;
  StoredBlocks stored_[kLanes];
  const Plan& plan_;
  target::Reader in_;
  const Region& region_;
};

}  // namespace h5warp::zfp::H5WARP_ISA
