// Sorting the cells that a tile sets aside into patches, and writing those. A set has a word in each thread.
//
// A patch lists the gaps between its set's marks. A thread finds the last mark before its own by a scan for
// the maximum, and the place of its gaps by a scan for the sum.
#pragma once

#include "codec/lattice/choices.hpp"
#include "kernels/encode/encoding.hpp"
#include "kernels/lattice/encode/masks.cuh"

namespace h5warp::kernels::tiles {

template <class Visit>
__device__ __forceinline__ void each_cell(uint32_t set, Visit visit) {
  for (; set != 0; set &= set - 1) visit(kThreadCells * threadIdx.x + lowest_one(set));
}

// A set as a patch stores it. It has barriers.
class GapList {
 public:
  __device__ __forceinline__ GapList(uint32_t set, const Geometry& tile) {
    const Marks marks(set, tile);
    marks_ = marks.own;
    differences_ = marks.differences;
    const Scanned ends = scan_ends(marks_);
    next_ = ends.before;
    code_ = choose_gap_code(marks.fewest, ends.all,
                            [&](uint32_t longest) { return block_sum(own_passes(longest)); });
  }

  __device__ void describe(PatchHeader& header) const {
    header.last_gap = code_.gaps - 1;
    header.gap_bits = code_.width;
    header.differences = differences_;
  }

  __device__ __forceinline__ void write(Cube& cube, uint32_t* out) const {
    const uint32_t longest = low_bits(~0U, code_.width);
    cube.clear(kSetWords);
    uint32_t gap = block_scan<Reduction::sum>(count_ones(marks_) + own_passes(longest)).before;
    each_distance([&](uint32_t distance) {
      for (; distance >= longest; distance -= longest) add_bits(cube.words, gap++ * code_.width, longest);
      add_bits(cube.words, gap++ * code_.width, distance);
    });
    copy_out(cube.words, divide_up(code_.gaps * code_.width, 32), out);
  }

 private:
  template <class Visit>
  __device__ __forceinline__ void each_distance(Visit visit) const {
    uint32_t next = next_;
    each_cell(marks_, [&](uint32_t cell) {
      visit(cell - next);
      next = cell + 1;
    });
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t own_passes(uint32_t longest) const {
    uint32_t passes = 0;
    const float inverse =
        __frcp_rn(static_cast<float>(longest));  // Exact enough for distances within a tile.
    each_distance([&](uint32_t distance) {
      passes += static_cast<uint32_t>((static_cast<float>(distance) + 0.5F) * inverse);
    });
    return passes;
  }

  uint32_t marks_;
  uint32_t next_;  // The cell after the last mark of the threads before.
  uint32_t differences_;
  GapCode code_;
};

template <class Word>
class PatchWriter {
 public:
  // A value that repeats gets a mask, and the rest go in a list. With a null `out` it only measures.
  __device__ __forceinline__ PatchWriter(Values<Word>& values, uint32_t aside, const Geometry& tile,
                                         uint32_t size, Cube& cube, uint32_t* out)
      : values_(values),
        tile_(tile),
        size_(size),
        cube_(cube),
        out_(out),
        untried_(aside),
        listed_(block_sum(count_ones(aside))) {
#pragma unroll 1
    for (uint32_t left = aside; listed_ != 0;) {
      const bool masked = find_mask();
      write(masked ? same_ : left, masked);
      if (!masked) break;
      left &= ~same_;
    }
  }

  [[nodiscard]] __device__ uint32_t patches() const { return patches_; }
  [[nodiscard]] __device__ uint32_t words() const { return words_; }
  [[nodiscard]] __device__ uint32_t listed() const { return listed_; }

 private:
  // Leaves it in `same_` and `value_`.
  __device__ __forceinline__ bool find_mask() {
#pragma unroll 1
    while (tries_++ < kMaskTries && patches_ + 1 < kMaxPatches) {
      const Scanned counts = block_scan<Reduction::sum>(count_ones(untried_));
      if (counts.all == 0) break;
      // A cell near the middle is likely to hold a common value, if there is any.
      const bool past_half = untried_ != 0 && 2 * (counts.before + count_ones(untried_)) >= counts.all;
      value_ = values_[block_reduce<Reduction::least>(
          past_half ? kThreadCells * threadIdx.x + lowest_one(untried_) : ~0U)];
      same_ = 0;
      each_cell(untried_,
                [&](uint32_t cell) { same_ |= uint32_t{values_[cell] == value_} << cell % kThreadCells; });
      untried_ &= ~same_;
      if (const uint32_t count = block_sum(count_ones(same_)); is_worth_a_mask(count, listed_)) {
        listed_ -= count;
        return true;
      }
    }
    return false;
  }

  __device__ __forceinline__ void write(uint32_t set, bool masked) {
    __syncthreads();
    const GapList gaps(set, tile_);
    PatchHeader header{};
    header.last_value = masked ? 0 : listed_ - 1;
    gaps.describe(header);
    if (out_ != nullptr) {
      uint32_t* patch = out_ + words_;
      if (threadIdx.x == 0) {
        patch[0] = bit_cast<uint32_t>(header);
        patch[header.value_words(size_)] = 0;
        if (masked) put_value(patch + 1, 0, value_);
      }
      if (!masked) {
        uint32_t number = block_scan<Reduction::sum>(count_ones(set)).before;
        each_cell(set, [&](uint32_t cell) { put_value(patch + 1, number++, values_[cell]); });
      }
      gaps.write(cube_, patch + 1 + header.value_words(size_));
    }
    words_ += header.words(size_);
    ++patches_;
  }

  __device__ __forceinline__ void put_value(uint32_t* list, uint32_t number, Word value) const {
    if (size_ == 1) return store_in_body(list, number, static_cast<uint8_t>(value));
    size_ == 2 ? store_in_body(list, number, static_cast<uint16_t>(value))
               : store_in_body(list, number, value);
  }

  Values<Word>& values_;
  const Geometry& tile_;
  uint32_t size_;
  Cube& cube_;
  uint32_t* out_;
  uint32_t untried_;
  uint32_t listed_;
  uint32_t same_ = 0;
  Word value_ = 0;
  uint32_t tries_ = 0;
  uint32_t patches_ = 0;
  uint32_t words_ = 0;
};

}  // namespace h5warp::kernels::tiles
