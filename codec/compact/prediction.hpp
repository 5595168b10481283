// Linear prediction of a cell from its neighbours, and the context in which its residual is coded.
//
//   the plane before     this plane
//                                 NN  NNE
//   PNW PN  PNE          NWW NW   N   NE
//   PW  P   PE           WW  W    ?
//
// A cell at a tile's border lacks some of them. So each kind of border has weights of its own, which are zero
// for what is missing, and the decoder has no special cases. Everything takes a vector too.
#pragma once

#include <array>

#include "codec/compact/tiling.hpp"
#include "codec/lattice/layout.hpp"
#include "codec/simd/lanes.hpp"

namespace h5warp::compact {

enum Tap : uint8_t { kW, kWW, kNE, kN, kNW, kNWW, kNNE, kNN, kPE, kP, kPW, kPNE, kPN, kPNW, kTaps };
constexpr uint32_t kFlatTaps = kPE;

// How far back a tap lies.
struct Offset {
  int32_t x;
  int32_t y;
  int32_t z;
};
H5WARP_TABLE Offset kOffsets[kTaps] = {{1, 0, 0}, {2, 0, 0},  {-1, 1, 0}, {0, 1, 0},  {1, 1, 0},
                                       {2, 1, 0}, {-1, 2, 0}, {0, 2, 0},  {-1, 0, 1}, {0, 0, 1},
                                       {1, 0, 1}, {-1, 1, 1}, {0, 1, 1},  {1, 1, 1}};

// Which neighbours a cell has: its column is the first, second, an inner or the last; it has none, one or
// more lanes above it; and its plane is the first or not.
struct Border {
  static constexpr uint32_t kLastColumn = 3;
  static constexpr uint32_t kRowStride = 4;
  static constexpr uint32_t kPlaneStride = 12;
  static constexpr uint32_t kCount = 24;

  uint32_t number;

  static H5WARP_INLINE Border at(uint32_t x, uint32_t nx, uint32_t lanes_above, uint32_t z) {
    return {(x + 1 == nx ? kLastColumn : lesser(x, 2)) + kRowStride * lesser(lanes_above, 2) +
            kPlaneStride * lesser(z, 1)};
  }

  [[nodiscard]] H5WARP_INLINE bool has(uint32_t tap) const {
    const auto column = static_cast<int32_t>(number % kRowStride);
    const auto row = static_cast<int32_t>(number % kPlaneStride / kRowStride);
    const Offset back = kOffsets[tap];
    return (back.x < 0 ? column != kLastColumn : back.x <= column) && back.y <= row &&
           (back.z == 0 || number >= kPlaneStride);
  }

  [[nodiscard]] H5WARP_INLINE uint32_t taps() const {
    uint32_t count = 0;
    for (uint32_t tap = 0; tap < kTaps; ++tap) count += has(tap) ? 1 : 0;
    return count;
  }
};

constexpr uint32_t kFractionBits = 8;
constexpr int32_t kWeightOne = 1 << kFractionBits;
constexpr uint32_t kWeightBits = 12;

// The weights of a border that states none: Lorenzo prediction, W + N - NW + P - PW - PN + PNW.
H5WARP_INLINE int32_t lorenzo_weight(Border border, uint32_t tap) {
  const Offset back = kOffsets[tap];
  if (!border.has(tap) || ((back.x | back.y) & ~1) != 0) return 0;
  return (back.x + back.y + back.z) % 2 != 0 ? kWeightOne : -kWeightOne;
}

// A border's, as a decoder uses them. They give the distance from N, so sums may wrap while that is short.
struct alignas(16) Weights {
  uint32_t of[kTaps];
  uint32_t has_plane;
  uint32_t unused;

  // Asks weight_of(tap) for each in turn.
  template <class WeightOf>
  H5WARP_INLINE void set(Border border, WeightOf weight_of) {
    H5WARP_GPU_UNROLL(1)
    for (uint32_t tap = 0; tap < kTaps; ++tap) of[tap] = weight_of(tap) - (tap == kN ? kWeightOne : 0);
    has_plane = border.has(kP) ? 1 : 0;
  }
};

template <class Words>
class Prediction {
 public:
  // `sum` adds up the taps times their Weights.
  H5WARP_INLINE Prediction(Words sum, Words north)
      : fixed_(sum + kWeightOne / 2),
        nearest_(north + shift_signed<Lanes>(fixed_, kFractionBits)),
        leans_up_(shift_signed<Lanes>(fixed_ << (32 - kFractionBits), 31)) {}

  // A residual is zigzagged towards the side to which the prediction leans, so that small ones are likelier.
  [[nodiscard]] H5WARP_INLINE Words residual_of(Words cell) const {
    return lattice::to_zigzag(((cell - nearest_) ^ leans_up_) - leans_up_);
  }
  [[nodiscard]] H5WARP_INLINE Words cell_of(Words residual) const {
    return nearest_ - leans_up_ + (lattice::from_zigzag(residual) ^ leans_up_);
  }
  // From 0, close to an integer, to 3, half way between two.
  [[nodiscard]] H5WARP_INLINE Words doubt() const { return (fixed_ ^ ~leans_up_) >> (kFractionBits - 3) & 3; }

 private:
  using Lanes = LanesOf<Words>;

  Words fixed_;  // The distance from N plus a half, in fixed point.
  Words nearest_;
  Words leans_up_;  // All ones or zero, so (n ^ leans_up_) - leans_up_ is -n or n.
};

// A cell's mask is 0 if it has none, and otherwise this plus the number of the mask's value.
constexpr uint32_t kFirstMask = 4;
constexpr uint32_t kMostMasks = 4;

constexpr uint32_t kIdleContext = 0;  // For a lane that has no cell in a step.
constexpr uint32_t kMostLevel = 23;
constexpr uint32_t kDoubtedLevels = 4;
constexpr uint32_t kLastPlainContext = 1 + 3 * kDoubtedLevels + kMostLevel;
constexpr uint32_t kContexts = kLastPlainContext + 16;

// The bit_length of a number below 2^23, or of any whose second highest bit is clear. Most vectors cannot
// count leading zeros, so this takes the exponent of 2n + 1 as a float.
template <class Words>
H5WARP_INLINE Words length_by_float(Words number) {
  constexpr uint32_t kMantissaBits = 23;
  constexpr uint32_t kExponentBias = 127;
  return (bit_cast<Words>(LanesOf<Words>::to_float(2 * number + 1)) >> kMantissaBits) - kExponentBias;
}

// `activity` adds up the residuals of W, NE, N and NW. Its level is its length in bits. Where that is low,
// it matters much how close the prediction is to an integer.
template <class Words>
H5WARP_INLINE Words plain_context(Words activity, Words doubt) {
  const Words level = length_by_float(lesser(activity, Words{} + ((1U << kMostLevel) - 1)));
  return 1 + lesser(4 * level + doubt, level + 3 * kDoubtedLevels);
}

// Beside masked cells, the context is their pattern. `fourth` is P, or NW in the first plane. Every mask has
// the bit of kFirstMask, which moves to bits 0 to 3.
template <class Words>
H5WARP_INLINE Words masked_context(Words plain, Words west, Words north_east, Words north, Words fourth) {
  const Words pattern =
      (north_east >> 2) + (west >> 2) * 2 + (north & kFirstMask) + (fourth & kFirstMask) * 2;
  return pattern != 0 ? pattern + kLastPlainContext : plain;
}

}  // namespace h5warp::compact
