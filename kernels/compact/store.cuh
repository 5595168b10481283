// From the rings to the region. Here the warp turns round: a thread takes a cell number, and goes through the
// lanes' rings. So each store is 32 cells of one row.
//
//                  thread 0   1   2  ...  31
//   lane 0's ring         c0  c1  c2      c31      one store
//   lane 1's ring         c0  c1  c2      c31      the next
#pragma once

#include "codec/copy.hpp"
#include "kernels/compact/shared.cuh"

namespace h5warp::kernels::wavefront {

// All lanes' cells with one number.
struct CrossSection {
  uintptr_t address;  // Of lane 0's.
  uint32_t lanes;     // A bit for each whose cell is in the box.
  uint32_t in_ring;
};

template <class Part>
class TileStore {
 public:
  using Word = std::conditional_t<sizeof(Part) == 8, uint64_t, uint32_t>;

  __device__ __forceinline__ TileStore(const compact::Plan& plan, const SharedModel& shared,
                                       const Placement& tile, const Sheets& sheets)
      : plan_(plan), shared_(shared), tile_(tile), sheets_(sheets) {}

  [[nodiscard]] __device__ __forceinline__ CrossSection section(uint32_t cell) const {
    const uint32_t sheet = cell / sheets_.nx;
    const uint32_t x = cell - sheet * sheets_.nx;
    const uint32_t strip = sheet / sheets_.nz;
    const uint32_t z = sheet - strip * sheets_.nz;
    const uint32_t y = strip * sheets_.lanes;
    // The lanes before a bound of the box.
    const auto lanes_before = [&](const uint32_t (&bound)[3]) H5WARP_LAMBDA {
      const uint32_t count =
          sheets_.is_line ? divide_up(greater(bound[0], cell) - cell, sheets_.nx) : greater(bound[1], y) - y;
      return low_bits_or_all(kAllLanes, lesser(count, sheets_.lanes));
    };
    const bool is_in_box = sheets_.is_line ? sheet == 0 : tile_.is_in_box(x, tile_.begin[1], z);
    return {.address = reinterpret_cast<uintptr_t>(tile_.address(x, y, z)),
            .lanes = is_in_box ? lanes_before(tile_.end) & ~lanes_before(tile_.begin) : 0,
            .in_ring = cell % kRingCells};
  }

  // Of `Count` lanes from the first.
  template <bool Masked, uint32_t Count>
  __device__ __forceinline__ void store(const Rings<Part>& rings, CrossSection section,
                                        uint32_t first) const {
    const Model& model = shared_.model;
    const bool has_dictionary = model.entries() != 0;
    const uint32_t low_bits = sizeof(Part) == 8 ? model.low_bits() : 0;
    const uint64_t base = model.base();
    const auto store_each = [&](auto value_at) H5WARP_LAMBDA {
      each_lane<Count>(section, first, [&](uint32_t lane) H5WARP_LAMBDA {
        const uint32_t mask = Masked ? rings.masks[lane][section.in_ring] : 0;
        const Word value = value_at(lane, rings.cells[lane][section.in_ring]);
        return mask != 0 ? static_cast<Word>(shared_.mask_values[mask % kMostMasks]) : value;
      });
    };
    with_mapping<OneLane<Word>>(plan_, sizeof(Part), model.mapping(), [&](auto map) H5WARP_LAMBDA {
      if (has_dictionary)
        return store_each([&](uint32_t, uint32_t cell)
                              H5WARP_LAMBDA { return map(model.entry<Word>(model.rank_of(cell))); });
      store_each([&](uint32_t lane, uint32_t cell) H5WARP_LAMBDA {
        const Word low = low_bits != 0 ? rings.lows[lane][section.in_ring] : 0;
        return map(code_of<Word>(static_cast<int32_t>(cell), low, low_bits, base));
      });
    });
  }

  __device__ __forceinline__ void fill(Word value) const {
    for (uint32_t cell = lane_id(); cell < sheets_.steps(); cell += kWarpSize)
      each_lane<kWarpSize>(section(cell), 0, [&](uint32_t) H5WARP_LAMBDA { return value; });
  }

  __device__ __forceinline__ void patch(uint32_t cell, Word value) const {
    const uint32_t row = cell / tile_.extent[0];
    const uint32_t x = cell - row * tile_.extent[0];
    const uint32_t z = row / tile_.extent[1];
    const uint32_t y = row - z * tile_.extent[1];
    if (tile_.is_in_box(x, y, z)) *reinterpret_cast<Part*>(tile_.address(x, y, z)) = in_byte_order(value);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ Part in_byte_order(Word value) const {
    return plan_.number.big_endian ? with_bytes_swapped<Part>(value) : static_cast<Part>(value);
  }

  template <uint32_t Count, class ValueOf>
  __device__ __forceinline__ void each_lane(CrossSection section, uint32_t first, ValueOf value_of) const {
    const int64_t stride = sheets_.is_line ? tile_.strides[0] * sheets_.nx : tile_.strides[1];
    uintptr_t address = section.address + first * stride;
    uint32_t lanes = section.lanes >> first;
    H5WARP_GPU_UNROLL(8)
    for (uint32_t i = 0; i < Count; ++i, address += stride, lanes >>= 1) {
      const Part part = in_byte_order(value_of(first + i));
      if ((lanes & 1) != 0) __stcs(bit_cast<Part*>(address), part);
    }
  }

  const compact::Plan& plan_;
  const SharedModel& shared_;
  const Placement& tile_;
  const Sheets& sheets_;
};

}  // namespace h5warp::kernels::wavefront
