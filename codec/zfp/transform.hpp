// Between a unit's values and its coefficients: scaling, zfp's decorrelating transforms and negabinary.
// `cells` is anything that can be indexed: registers, a column of shared memory, an array of vectors.
#pragma once

#include "codec/zfp/order.hpp"
#include "codec/zfp/plan.hpp"

namespace h5warp::zfp {

// A GPU thread has 64 cells in registers, which takes full unrolling, and 256 in shared memory.
template <int Rank>
constexpr int kGpuUnroll = Rank < 4 ? 64 : 8;

// The lossy transform, by lifting: each step adds to one cell a multiple of another, in place. It is nearly
// orthogonal, and since halving drops a bit, not exactly invertible.
//
//                    (  4  4  4  4 )                     ( 4  6 -4 -1 )
//   forward = 1/16 x (  5  1 -1 -5 )     inverse = 1/4 x ( 4  2  4  5 )
//                    ( -4  4  4 -4 )                     ( 4 -2  4 -5 )
//                    ( -2  6 -6  2 )                     ( 4 -6 -4  1 )
template <class Lanes>
struct Lifting {
  using Bits = typename Lanes::Bits;

  static H5WARP_INLINE void forward(Bits& x, Bits& y, Bits& z, Bits& w) {
    split(x, w);
    split(z, y);
    split(x, z);
    split(w, y);
    w += half(y);
    y -= half(w);
  }

  static H5WARP_INLINE void inverse(Bits& x, Bits& y, Bits& z, Bits& w) {
    y += half(w);
    w -= half(y);
    merge(w, y);
    merge(x, z);
    merge(z, y);
    merge(x, w);
  }

 private:
  static H5WARP_INLINE Bits half(Bits bits) { return shift_signed<Lanes>(bits, 1); }

  static H5WARP_INLINE void split(Bits& mean, Bits& detail) {
    mean = half(mean + detail);
    detail -= mean;
  }

  static H5WARP_INLINE void merge(Bits& mean, Bits& detail) {
    const Bits sum = mean + detail;
    mean -= detail;
    detail = sum;
  }
};

// The reversible transform: differences of order 0 to 3, which is Lorenzo prediction of ever higher order.
//
//             (  1  0  0  0 )               ( 1  0  0  0 )
//   forward = ( -1  1  0  0 )     inverse = ( 1  1  0  0 )
//             (  1 -2  1  0 )               ( 1  2  1  0 )
//             ( -1  3 -3  1 )               ( 1  3  3  1 )
template <class Lanes>
struct Differencing {
  using Bits = typename Lanes::Bits;

  static H5WARP_INLINE void forward(Bits& x, Bits& y, Bits& z, Bits& w) {
    const Bits middle = z - y;
    y -= x;
    w = w - z - middle;
    z = middle - y;
    w -= z;
  }

  static H5WARP_INLINE void inverse(Bits& x, Bits& y, Bits& z, Bits& w) {
    const Bits middle = z + y;
    w += z + middle;
    y += x;
    z = middle + y;
    w += z;
  }
};

// The first cell of a line of four cells that lie `step` apart.
H5WARP_INLINE uint32_t line_start(uint32_t line, uint32_t step) {
  return line % step + line / step * 4 * step;
}

// Calls lift(x, y, z, w) for each line of four cells along an axis.
template <int Rank, int Axis, class Cells, class Lift>
H5WARP_INLINE void for_each_line(Cells cells, Lift lift) {
  constexpr uint32_t kStep = 1U << 2 * Axis;
  H5WARP_GPU_UNROLL(kGpuUnroll<Rank>)
  for (uint32_t line = 0; line < kUnitCells<Rank> / 4; ++line) {
    const uint32_t first = line_start(line, kStep);
    auto x = cells[first];
    auto y = cells[first + kStep];
    auto z = cells[first + 2 * kStep];
    auto w = cells[first + 3 * kStep];
    lift(x, y, z, w);
    cells[first] = x;
    cells[first + kStep] = y;
    cells[first + 2 * kStep] = z;
    cells[first + 3 * kStep] = w;
  }
}

// In base -2, small numbers of either sign start with zeros, so the planes need no sign bits. This has the
// bits whose weights are negative: (n + mask) ^ mask converts n, and (u ^ mask) - mask converts back.
template <class UInt>
constexpr UInt kNegabinary = ~UInt{0} / 3 * 2;  // 0xaaa...

template <class Lanes, int Rank, class Transform, class Cells>
H5WARP_INLINE void forward_transform(Cells cells) {
  constexpr auto kMask = kNegabinary<typename Lanes::Scalar>;
  each<Rank>([&](auto axis) H5WARP_LAMBDA {
    constexpr bool kLast = axis == Rank - 1;
    for_each_line<Rank, axis>(cells, [](auto&... line) H5WARP_LAMBDA {
      Transform::forward(line...);
      if constexpr (kLast) ((line = (line + kMask) ^ kMask), ...);
    });
  });
  reorder<Rank, Towards::coded_order>(cells);
}

template <class Lanes, int Rank, class Transform, class Cells>
H5WARP_INLINE void inverse_lines(Cells cells) {
  constexpr auto kMask = kNegabinary<typename Lanes::Scalar>;
  each<Rank>([&](auto pass) H5WARP_LAMBDA {
    constexpr bool kFirst = pass == 0;
    for_each_line<Rank, Rank - 1 - pass>(cells, [](auto&... line) H5WARP_LAMBDA {
      if constexpr (kFirst) ((line = (line ^ kMask) - kMask), ...);
      Transform::inverse(line...);
    });
  });
}

// From integers to negabinary coefficients in coded order.
template <class Lanes, int Rank, class Cells>
H5WARP_INLINE void integers_to_coefficients(Cells cells, const Coding& coding) {
  if (coding.reversible) {
    forward_transform<Lanes, Rank, Differencing<Lanes>>(cells);
  } else {
    forward_transform<Lanes, Rank, Lifting<Lanes>>(cells);
  }
}

// Turns sign and magnitude into two's complement order, and back.
template <class Lanes>
H5WARP_INLINE typename Lanes::Bits flip_negatives(typename Lanes::Bits bits) {
  return bits ^ shift_signed<Lanes>(bits, kBitsOf<typename Lanes::Scalar> - 1) >> 1;
}

template <class Lanes>
H5WARP_INLINE typename Lanes::Bits scale_integer(typename Lanes::Bits integer, typename Lanes::Bits scale) {
  return bit_cast<typename Lanes::Bits>(Lanes::to_float(integer) * bit_cast<typename Lanes::Float>(scale));
}

// Replaces each cell of a block by convert(cell).
template <int Rank, class Cells, class Convert>
H5WARP_INLINE void convert_block(Cells cells, uint32_t block, Convert convert) {
  H5WARP_GPU_UNROLL(kGpuUnroll<Rank>)
  for (uint32_t cell = 0; cell < kBlockCells<Rank>; ++cell) {
    auto& value = cells[block * kBlockCells<Rank> + cell];
    value = convert(value);
  }
}

// From negabinary coefficients in coded order to the values' bits.
template <class Lanes, int Rank, bool Reversible, class Cells, class Scales>
H5WARP_INLINE void coefficients_to_values(Cells cells, Scales scales, bool floating) {
  using Bits = typename Lanes::Bits;
  reorder<Rank, Towards::cells>(cells);
  inverse_lines<Lanes, Rank, std::conditional_t<Reversible, Differencing<Lanes>, Lifting<Lanes>>>(cells);
  if (!floating) return;
  H5WARP_GPU_UNROLL(16)
  for (uint32_t block = 0; block < kUnitBlocks<Rank>; ++block) {
    const Bits scale = scales[block];
    const auto scaled = [=](Bits integer) H5WARP_LAMBDA { return scale_integer<Lanes>(integer, scale); };
    const auto flipped = [](Bits integer) H5WARP_LAMBDA { return flip_negatives<Lanes>(integer); };
    const auto reinterpreted = scale == kReinterpreted<typename Lanes::Scalar>;
    if constexpr (!Reversible) {
      convert_block<Rank>(cells, block, scaled);
    } else if constexpr (std::is_integral_v<Bits>) {
      // Choosing cell by cell, a GPU thread would hold both results for the whole block.
      reinterpreted ? convert_block<Rank>(cells, block, flipped) : convert_block<Rank>(cells, block, scaled);
    } else {
      convert_block<Rank>(cells, block, [=](Bits integer) H5WARP_LAMBDA {
        return reinterpreted ? flipped(integer) : scaled(integer);
      });
    }
  }
}

}  // namespace h5warp::zfp
