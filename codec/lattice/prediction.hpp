// The rules by which a layer's prediction is chosen, from a sample of its groups.
#pragma once

#include "codec/lattice/survey.hpp"
#include "codec/simd/lanes.hpp"

namespace h5warp::lattice {

struct Prediction {
  uint32_t orders;
  Symbols symbols;
  uint32_t base;
  uint32_t cost;  // An estimate of the bits for each cell, in units of kCostOfBit.
};

constexpr uint32_t kCostOfBit = 1 << 16;

// Each combination of orders is a candidate, numbered in base 3, and so are plain symbols with no orders.
constexpr uint32_t kPlain = 27;
constexpr uint32_t kCandidates = 32;

// A single plane has no use for an order along z.
constexpr uint32_t kFlatOrders = 9;
H5WARP_INLINE uint32_t candidates_for(const Placement& tile) {
  return tile.extent[2] == 1 ? kFlatOrders : kPlain;
}

constexpr uint32_t kFirstSamples = 16;
constexpr uint32_t kSamples = 80;

// Where residuals are mostly zero, a sample says less, and a wrong choice costs a larger share. Noise, such
// as sparse counts, is the exception: that any difference makes it much worse shows at once.
H5WARP_INLINE bool needs_all_samples(uint32_t least_rating, uint32_t least_differenced_rating) {
  const uint32_t cost = least_rating / kCandidates;
  return cost < kCostOfBit && least_differenced_rating / kCandidates <= cost + cost / 4 + kCostOfBit / 32;
}

// Which of `count` groups a sample is. The steps are of the golden ratio, which keeps in time with no shape.
H5WARP_INLINE uint32_t sampled_group(uint32_t sample, uint32_t count) {
  constexpr uint32_t kGoldenFraction = 0x9e3779b9;  // Of 2^32.
  const uint32_t fraction = (sample + 1) * kGoldenFraction;
  return count <= kFirstSamples ? sample : uint64_t{fraction} * count >> 32;
}

// The cell of a sample that counts towards the median, from which the first candidate takes its base.
H5WARP_INLINE uint32_t voting_cell(uint32_t sample, uint32_t first_cell, uint32_t cells) {
  return lesser(first_cell + 7 * sample % kGroupSymbols, cells - 1);
}

// A residual's magnitude is cut down to this, after dropping some bits, so that a group's sum fits.
constexpr uint32_t kLargestResidual = (1 << 27) - 1;
H5WARP_INLINE uint32_t dropped_bits_for(uint32_t range) { return range > kLargestResidual ? 4 : 0; }

// Rice coding takes about log2(1 + the mean symbol) bits, and a float's bits are about its logarithm.
template <class Lanes>
H5WARP_INLINE typename Lanes::Bits cost_of_group(typename Lanes::Bits magnitudes, uint32_t dropped_bits) {
  constexpr float kHalfGroup = float{kGroupSymbols} / 2;  // Symbols are twice the magnitudes.
  const auto sums = Lanes::to_float(magnitudes) * static_cast<float>(1 << dropped_bits);
  return (bit_cast<typename Lanes::Bits>(sums + kHalfGroup) - bit_cast<uint32_t>(kHalfGroup)) /
         ((1 << 23) / kCostOfBit);
}

// The candidate with the least rating wins. A near tie goes to the one that decodes faster.
H5WARP_INLINE uint32_t rate_candidate(uint32_t candidate, uint32_t mean_cost) {
  constexpr uint32_t kCostOfPass = kCostOfBit / 128;
  if (candidate == kPlain) return mean_cost * kCandidates;
  const uint32_t passes = candidate % 3 + candidate / 3 % 3 + candidate / 9;
  return (mean_cost + kCostOfPass * passes) * kCandidates + candidate + 1;
}

struct Bases {
  uint32_t least;
  uint32_t median;
  uint32_t first_cell;
};

H5WARP_INLINE Prediction plain_prediction(uint32_t least, uint32_t cost) {
  return {.orders = 0, .symbols = Symbols::plain, .base = least, .cost = cost};
}

H5WARP_INLINE Prediction prediction_of(uint32_t least_rating, uint32_t plain_rating, Bases bases) {
  const uint32_t cost = least_rating / kCandidates;
  const bool is_noise = cost > (kRawClass - 1) * kCostOfBit;
  if (is_noise || least_rating == plain_rating)
    return plain_prediction(bases.least, plain_rating / kCandidates);
  const uint32_t candidate = least_rating % kCandidates - 1;
  return {.orders = candidate % 3 | candidate / 3 % 3 << 2 | candidate / 9 << 4,
          .symbols = Symbols::zigzag,
          .base = candidate == 0 ? bases.median : bases.first_cell,
          .cost = cost};
}

}  // namespace h5warp::lattice
