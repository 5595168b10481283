// A tile's cells in the order of the wavefront's steps, so that one load gives a step's lanes. To get there,
// rows are copied into skewed lines, and squares of those are transposed:
//
//   lines                          steps    lane 0  1  2
//   lane 0   a0 a1 a2 a3 a4        step 2       a2 b0  .
//   lane 1    .  . b0 b1 b2   <->  step 3       a3 b1  .
//   lane 2    .  .  .  . c0        step 4       a4 b2 c0
#pragma once

#include <algorithm>
#include <memory>

#include "codec/compact/tiling.hpp"
#include "codec/lattice/cpu/tile_copy.hpp"

namespace h5warp::compact::H5WARP_ISA {

using namespace target;
using lattice::H5WARP_ISA::each_vector;

// No tile of the chunk has more.
inline uint32_t most_steps(const Tiling& tiling) {
  const uint32_t strips = divide_up(tiling.axes[1].extent, kMostLanes);
  const uint32_t in_rows = lesser(strips * tiling.axes[0].extent * tiling.axes[2].extent, kLaneCells);
  return greater(in_rows, kLeastRowOfLine) + kSkew * kMostLanes;
}

// Arrays in one block, which the heap then keeps for the next tile.
class Arena {
 public:
  explicit Arena(size_t bytes)
      : memory_(std::make_unique_for_overwrite<std::byte[]>(bytes + kCacheLine)),
        next_(memory_.get() + -reinterpret_cast<uintptr_t>(memory_.get()) % kCacheLine) {}

  // With room for a vector more.
  template <class T>
  static size_t bytes_for(size_t count) {
    return (count * sizeof(T) / kCacheLine + 5) * kCacheLine;
  }
  template <class T>
  T* take(size_t count) {
    return reinterpret_cast<T*>(std::exchange(next_, next_ + bytes_for<T>(count)));
  }

 private:
  std::unique_ptr<std::byte[]> memory_;
  std::byte* next_;
};

// A vector's lanes, each with all of its steps side by side.
using Lines = uint32_t[kWordLanes][kLaneCells + kSkew * kMostLanes + 2 * kWordLanes];

// A word for each lane of each step, with zeros before the first.
class Steps {
 public:
  static size_t words_for(uint32_t steps) { return size_t{kLead + steps + kWordLanes} * kMostLanes; }

  Steps() = default;
  explicit Steps(uint32_t* memory) : first_(memory + size_t{kLead} * kMostLanes) {
    std::fill(memory, first_, 0);
  }

  [[nodiscard]] H5WARP_INLINE uint32_t* operator[](ptrdiff_t step) const {
    return first_ + step * kMostLanes;
  }

  // To and from a tile's cells, x fastest. Steps in which a lane has no cell get zeros.
  void copy_to(const Sheets& sheets, uint32_t* cells, Lines& lines) const {
    for (uint32_t lane = 0; lane < sheets.lanes; lane += kWordLanes) {
      transpose<true>(sheets, lane, lines);
      each_row(sheets, lane, lines, [&](const uint32_t* row, uint32_t cell, uint32_t count) H5WARP_LAMBDA {
        copy_words(cells + cell, row, count);
      });
    }
  }

  void copy_from(const Sheets& sheets, const uint32_t* cells, Lines& lines) const {
    for (uint32_t lane = 0; lane < kMostLanes; lane += kWordLanes) {
      for (uint32_t i = 0; i < kWordLanes; ++i) {
        const uint32_t begin = kSkew * (lane + i);
        std::fill_n(lines[i], begin, 0);
        const uint32_t end = lesser(begin + sheets.length(lane + i), sheets.steps());
        std::fill(lines[i] + end, lines[i] + sheets.steps() + kWordLanes, 0);
      }
      each_row(sheets, lane, lines, [&](uint32_t* row, uint32_t cell, uint32_t count) H5WARP_LAMBDA {
        copy_words(row, cells + cell, count);
      });
      transpose<false>(sheets, lane, lines);
    }
  }

 private:
  static constexpr uint32_t kLead = kMostPlaneWidth + 2 * kSkew + 1;

  static H5WARP_INLINE void copy_words(uint32_t* to, const uint32_t* from, uint32_t count) {
    lattice::H5WARP_ISA::copy_row<uint32_t>(reinterpret_cast<std::byte*>(to), 4,
                                            reinterpret_cast<const std::byte*>(from), 4, count);
  }

  template <bool ToLines>
  H5WARP_INLINE void transpose(const Sheets& sheets, uint32_t lane, Lines& lines) const {
    const Steps steps = *this;
    for (uint32_t step = 0, end = sheets.steps(); step < end; step += kWordLanes) {
      Words square[kWordLanes];
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kWordLanes; ++i)
        square[i] = load(ToLines ? steps[step + i] + lane : lines[i] + step);
      Lanes<uint32_t>::transpose(square);
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kWordLanes; ++i)
        store(ToLines ? lines[i] + step : steps[step + i] + lane, square[i]);
    }
  }

  // Calls visit(in the lines, first cell, count).
  template <class Visit>
  static H5WARP_INLINE void each_row(const Sheets sheets, uint32_t first_lane, Lines& lines, Visit visit) {
    for (uint32_t lane = first_lane; lane < lesser(first_lane + kWordLanes, sheets.lanes); ++lane) {
      uint32_t* row = lines[lane - first_lane] + size_t{kSkew} * lane;
      for (uint32_t y = lane; y < sheets.ny; y += sheets.lanes) {
        for (uint32_t z = 0; z < sheets.nz; ++z, row += sheets.nx) {
          const uint32_t cell = (z * sheets.ny + y) * sheets.nx;
          visit(row, cell, lesser(sheets.nx, sheets.cells - cell));
        }
      }
    }
  }

  uint32_t* first_ = nullptr;
};

}  // namespace h5warp::compact::H5WARP_ISA
