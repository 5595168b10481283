// Writing a stream of Rice-coded symbols, two groups of 16 in each thread.
//
// A group's width is chosen so that its quotients, in unary, fit 64 bits. So a thread makes them in a
// register, and one prefix sum over the block gives the places of both its quotients and its remainders.
// Threads then OR their bits into the zeroed cube, since neighbours share words.
#pragma once

#include "codec/lattice/choices.hpp"
#include "kernels/lattice/encode/team.cuh"

namespace h5warp::kernels::tiles {

// The compiler would turn a power of two into shifts, which take three instructions.
__device__ __forceinline__ uint64_t multiply_add(uint32_t a, uint32_t b, uint64_t sum) {
  asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(sum) : "r"(a), "r"(b));
  return sum;
}

// In two steps, so that the caller can choose between streams by their lengths.
class RiceWriter {
 public:
  // `symbols` can be indexed, and has zeros beyond `count`. Has a barrier, and needs one before the next
  // call.
  template <class OwnSymbols>
  __device__ __forceinline__ RiceWriter(const OwnSymbols& symbols, uint32_t count, Symbols kind) {
    uint32_t own = 0;  // The widths, and from bit 16 on the bits in unary.
    uint32_t used_classes = 0;
#pragma unroll
    for (uint32_t group = 0; group < 2; ++group) {
      // Few threads have any runs.
      if (std::is_array_v<OwnSymbols> || kThreadCells * threadIdx.x < count) code_group(symbols, group);
      own += remainder_bits(classes_[group]) + (bit_length(unary_[group]) << 16);
      if (kGroupSymbols * (2 * threadIdx.x + group) < count) used_classes |= 1U << classes_[group];
    }
    __shared__ WarpSums sizes;
    __shared__ WarpSums classes;
    classes.publish(warp_reduce<Reduction::ones>(used_classes));
    before_ = sizes.scan(own);
    const WarpSums used = classes;
    used_classes = used.of[0] | used.of[1] | used.of[2] | used.of[3] | uint32_t{count == 0};
    header_ = make_stream_header(count, kind, lowest_one(used_classes), bit_length(used_classes) - 1,
                                 sizes.total() >> 16);
    words_ = header_.words(sizes.total() & 0xffff);
  }

  [[nodiscard]] __device__ uint32_t words() const { return words_; }

  // Puts the stream together in the cube, which no thread still reads. Has barriers.
  __device__ __forceinline__ void write(const ThreadCells& symbols, Cube& cube, uint32_t* out) const {
    cube.clear(words_);
    __syncthreads();
    if (threadIdx.x == 0) cube.words[0] = bit_cast<uint32_t>(header_);
    const uint32_t groups = header_.groups();
    if (2 * threadIdx.x < groups) {
      const uint32_t second = 2 * threadIdx.x + 1 < groups ? classes_[1] - header_.least_class : 0;
      add_bits(cube.words, 32 + 2 * threadIdx.x * header_.class_bits,
               second << header_.class_bits | (classes_[0] - header_.least_class));
    }
    const uint32_t widest = warp_reduce<Reduction::most>(greater(classes_[0], classes_[1]));
    if (widest != 0) write_quotients(cube.words);
    if (widest > widest_class_for(2)) {
      write_remainders<1>(symbols, cube.words);
    } else if (widest > widest_class_for(4)) {
      write_remainders<2>(symbols, cube.words);
    } else if (widest > 1) {
      write_remainders<4>(symbols, cube.words);
    }
    copy_out(cube.words, words_, out);
  }

 private:
  template <class OwnSymbols>
  __device__ __forceinline__ void code_group(const OwnSymbols& symbols, uint32_t group) {
    constexpr int kUnrolled = std::is_array_v<OwnSymbols> ? kGroupSymbols : 1;  // To spare registers.
    uint64_t sum = 0;
#pragma unroll kUnrolled
    for (uint32_t i = 0; i < kGroupSymbols; ++i) sum += symbols[kGroupSymbols * group + i];
    const uint32_t width = rice_width<OneLane<uint32_t>>(sum >> 5);
    classes_[group] = sum != 0 ? width + 1 : 0;
    // Symbol i's one lies at i plus the sum of the quotients up to it.
    uint64_t unary = 0;
    uint32_t one = 1;  // Past the zeros so far, which are fewer than 32.
#pragma unroll kUnrolled
    for (uint32_t i = 0; i < kGroupSymbols; ++i) {
      one = __funnelshift_l(0, one, symbols[kGroupSymbols * group + i] >> width);
      unary = multiply_add(one, 1U << i, unary);
    }
    unary_[group] = has_quotients(classes_[group]) ? unary : 0;
  }

  __device__ __forceinline__ void write_quotients(uint32_t* words) const {
    uint32_t position = 32 * header_.unary_at() + (before_ >> 16);
#pragma unroll
    for (const uint64_t unary : unary_) {
      add_bits(words, position, unary);
      if (unary >> 32 != 0) add_bits(words, position + 32, unary >> 32);
      position += bit_length(unary);
    }
  }

  // `PerWord` remainders fit a word. Shifting them in from the top needs no mask.
  template <uint32_t PerWord>
  __device__ __forceinline__ void write_remainders(const ThreadCells& symbols, uint32_t* words) const {
    uint32_t position = 32 * header_.remainders_at() + kGroupSymbols * (before_ & 0xffff);
#pragma unroll
    for (uint32_t group = 0; group < 2; ++group) {
      const uint32_t width = remainder_bits(classes_[group]);
      if (width == 0) continue;
#pragma unroll
      for (uint32_t first = 0; first < kGroupSymbols; first += PerWord, position += PerWord * width) {
        uint32_t fields = 0;
#pragma unroll
        for (uint32_t i = first; i < first + PerWord; ++i)
          fields = __funnelshift_rc(fields, symbols[kGroupSymbols * group + i], width);
        add_bits(words, position, fields >> (32 - PerWord * width));
      }
    }
  }

  uint32_t classes_[2] = {};
  uint64_t unary_[2] = {};
  uint32_t before_;
  StreamHeader header_;
  uint32_t words_;
};

}  // namespace h5warp::kernels::tiles
