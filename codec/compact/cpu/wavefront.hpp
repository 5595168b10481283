// The wavefront on the CPU, for encoder and decoder alike. A step's 32 lanes are a few vectors.
//
// Cells are kept by step and lane. Each tap is then an earlier step's vector, moved over by a lane or two:
//
//              lane - 2   lane - 1   lane
//   step - 4   NN         NWW
//   step - 3   NNE        NW
//   step - 2              N          WW
//   step - 1              NE         W          the plane before is nx steps earlier
//
// Weights are kept by tap and lane too, and only the few lanes that meet a new border get new ones.
#pragma once

#include "codec/compact/cpu/steps.hpp"
#include "codec/compact/prediction.hpp"

namespace h5warp::compact::H5WARP_ISA {

constexpr uint32_t kVectors = kMostLanes / kWordLanes;

template <class Body>
H5WARP_INLINE void each_of_step(Body body) {
  each<kVectors>([&](auto vector) H5WARP_LAMBDA { body(vector.value, vector.value * kWordLanes); });
}

// What is known of a vector's cells before they are coded.
struct Forecast {
  Words sum;
  Words north;  // Which a masked cell takes for its own, as the later ones see it.
  Words context;

  [[nodiscard]] H5WARP_INLINE Prediction<Words> prediction() const { return {sum, north}; }
};

template <bool Masked>
class Wavefront {
 public:
  Wavefront(const Sheets& sheets, const Weights* weights, Steps cells, Steps masks)
      : sheets_(sheets), by_border_(weights), cells_(cells), masks_(masks), up_(sheets.lanes_above(1)) {
    for (uint32_t lane = 0; lane < kMostLanes; ++lane) lengths_[lane] = sheets.length(lane);
    change_weights(0);
    // Or the compiler would take the weights for registers, and copy them all whenever one changes.
    asm volatile("" ::"r"(weights_) : "memory");
  }

  // Calls code(step, forecasts), which calls `settle` for each vector.
  template <class Code>
  H5WARP_INLINE void run(Code code) {
    for (uint32_t step = 0, steps = sheets_.steps(); step < steps; ++step) {
      Forecast forecasts[kVectors];
      each_of_step([&](uint32_t vector, uint32_t lane)
                       H5WARP_LAMBDA { forecasts[vector] = forecast(step, lane); });
      change_weights(step + 1);  // Early, since a vector's load cannot take a lane from a store on its way.
      code(step, forecasts);
    }
  }

  H5WARP_INLINE void settle(uint32_t step, uint32_t lane, Words cell, Words residual) {
    store(cells_[step] + lane, cell);
    store(residuals(step) + lane, residual);
  }

 private:
  static constexpr uint32_t kRecentSteps = 4;
  static constexpr uint32_t kRecentBorders = kSkew * kMostLanes;

  H5WARP_INLINE uint32_t* residuals(uint32_t step) {
    return residuals_ + size_t{1 + step % kRecentSteps} * kMostLanes;
  }

  [[nodiscard]] H5WARP_INLINE Words above(const uint32_t* step, uint32_t lane) const {
    const Words moved = load(step + lane - up_);
    if (lane != 0) return moved;
    return lane_numbers<uint32_t>() == 0 ? load(step) : moved;
  }

  H5WARP_INLINE Forecast forecast(uint32_t step, uint32_t lane) {
    const ptrdiff_t now = step;
    const Words north = above(cells_[now - kSkew], lane);
    const auto term = [&](auto tap, const uint32_t* plane) H5WARP_LAMBDA {
      constexpr Offset kBack = kOffsets[tap];
      constexpr ptrdiff_t kWords = (kBack.x + int{kSkew} * kBack.y) * int{kMostLanes} + kBack.y;
      return load(weights_[tap] + lane) * (tap == kN ? north : load(plane + lane - kWords));
    };
    Words sum{};
    if (sheets_.nz > 1) {
      each<kTaps - kFlatTaps>([&](auto tap) H5WARP_LAMBDA {
        sum += term(std::integral_constant<int, kFlatTaps + tap>{}, cells_[now - sheets_.nx]);
      });
    }
    each<kFlatTaps>([&](auto tap) H5WARP_LAMBDA {
      sum += term(std::integral_constant<int, kFlatTaps - 1 - tap>{}, cells_[now]);
    });

    const Words activity = above(residuals(step - 3), lane) + above(residuals(step - 2), lane) +
                           above(residuals(step - 1), lane) + load(residuals(step - 1) + lane);
    Words context = plain_context(activity, Prediction<Words>(sum, north).doubt());
    if (Masked) {
      Words fourth = above(masks_[now - 3], lane);
      if (sheets_.nz > 1)
        fourth = load(has_plane_ + lane) != 0 ? load(masks_[now - sheets_.nx] + lane) : fourth;
      context = masked_context(context, load(masks_[now - 1] + lane), above(masks_[now - 1], lane),
                               above(masks_[now - 2], lane), fourth);
    }
    const Words along = step - kSkew * (lane_numbers<uint32_t>() + lane);  // Huge before its start.
    return {.sum = sum,
            .north = north,
            .context = along < load(lengths_ + lane) ? context : Words{} + kIdleContext};
  }

  // Each lane meets the borders that lane 0 met some steps before.
  H5WARP_INLINE void change_weights(uint32_t step) {
    const uint32_t border = borders_[step % kRecentBorders] = Border::at(x_, sheets_.nx, 0, z_).number;
    const bool changes = step == 0 || border != borders_[(step - 1) % kRecentBorders];
    if (++x_ == sheets_.nx) {
      x_ = 0;
      z_ = z_ + 1 == sheets_.nz ? 0 : z_ + 1;
    }
    uint32_t& changing = changing_[step % kSkew];
    changing = changing << 1 | (changes ? 1 : 0);
    for (uint32_t lanes = changing; lanes != 0; lanes &= lanes - 1) {
      const uint32_t lane = lowest_one(lanes);
      const Weights& weights = by_border_[borders_[(step - kSkew * lane) % kRecentBorders] +
                                          Border::kRowStride * lesser(lane * up_, 2)];
      H5WARP_UNROLL
      for (uint32_t tap = 0; tap < kTaps; ++tap) weights_[tap][lane] = weights.of[tap];
      if constexpr (Masked) has_plane_[lane] = weights.has_plane;
    }
  }

  alignas(kCacheLine) uint32_t weights_[kTaps][kMostLanes] = {};
  uint32_t has_plane_[kMostLanes] = {};
  uint32_t lengths_[kMostLanes];
  uint32_t residuals_[(1 + kRecentSteps) * kMostLanes] = {};
  uint8_t borders_[kRecentBorders] = {};
  uint32_t changing_[kSkew] = {};  // A bit for each lane, in even and in odd steps.
  uint32_t x_ = 0;
  uint32_t z_ = 0;
  const Sheets sheets_;
  const Weights* const by_border_;
  const Steps cells_;
  const Steps masks_;
  const uint32_t up_;
};

}  // namespace h5warp::compact::H5WARP_ISA
