// What the lean encoder needs to know of a kind of number. Each kind says whether a tile has no special
// cells, and turns values into codes in the same order.
#pragma once

#include <cmath>

#include "kernels/lattice/encode/survey.cuh"

namespace h5warp::kernels::tiles {

template <class Word, class CodeOf>
__device__ __forceinline__ Cells<4> code_each(const std::array<Word, 4>& four, CodeOf code_of) {
  Cells<4> codes;
#pragma unroll
  for (uint32_t i = 0; i < 4; ++i) codes.at[i] = code_of(four[i]);
  return codes;
}

// float32 or float64 under a tolerance.
template <class WordType>
class FloatCodes {
 public:
  using Word = WordType;
  using Real = FloatOf<Word>;
  static constexpr bool kAreIntegers = false;

  static bool suits(const lattice::Plan& plan) {
    constexpr Real kFar = 0x1p100;  // The step, its half and its inverse must be normal numbers.
    const Real step = real(plan.lattice.step);
    return plan.mode == Mode::tolerance && plan.number.floating && plan.number.size == sizeof(Word) &&
           step > 1 / kFar && step < kFar;
  }

  explicit FloatCodes(const lattice::Plan& plan)
      : step_(real(plan.lattice.step)),
        inverse_(1 / step_),
        end_(bit_cast<Word>(real(plan.lattice.coarse_bits) - 2 * step_)) {}

  static __device__ Keys<Word> keys() {
    Number number{};
    number.floating = true;
    number.sign_at = kBitsOf<Word> - 1;
    return Keys<Word>(number);
  }

  static __device__ __forceinline__ void load(const lattice::Plan& plan, const Geometry& tile,
                                              Values<Word>& values) {
    values.template load<Word>(tile, plan.number);
  }

  // All are in the lattice's first stretch, and no kept value is near. Each lane looks at one of those.
  [[nodiscard]] __device__ __forceinline__ bool are_ordinary(const lattice::Plan& plan,
                                                             const Geometry& /*tile*/,
                                                             Values<Word>& /*values*/,
                                                             Range<Word> range) const {
    const Real kept = real(plan.kept[lesser(lane_id(), plan.kept_count - 1)].bits);
    const bool is_near =
        kept >= real(keys().value(range.least)) - step_ && kept <= real(keys().value(range.most)) + step_;
    return !__any_sync(kAllLanes, is_near) && range.most_magnitude() < end_;
  }

  // Calls body(code_of).
  template <class Body>
  __device__ __forceinline__ void with_codes(const lattice::Plan& plan, uint32_t /*shift*/, Body body) const {
    body([&](Word value) { return code_in_first_stretch(plan, value); });
  }

  // The same as code_of for each, in a third of the steps. Adding a large number leaves the nearest integer
  // in the low bits, which is the code unless the value lies about halfway between two.
  template <class CodeOf>
  __device__ __forceinline__ Cells<4> code_four(const std::array<Word, 4>& four, CodeOf code_of) const {
    constexpr Real kRounder = sizeof(Word) == 4 ? 0x3p22 : 0x3p51;
    Cells<4> codes;
    bool in_doubt = false;
#pragma unroll
    for (uint32_t i = 0; i < 4; ++i) {
      const Real sum = std::fma(real(four[i]), inverse_, kRounder);
      in_doubt |= std::abs(std::fma(kRounder - sum, step_, real(four[i]))) >= step_ / 2;
      codes.at[i] = bit_cast<Word>(sum) - bit_cast<Word>(kRounder);
    }
    if (in_doubt) [[unlikely]]
      return code_each(four, code_of);
    return codes;
  }

 private:
  static H5WARP_INLINE Real real(uint64_t bits) { return bit_cast<Real>(static_cast<Word>(bits)); }

  Real step_;
  Real inverse_;
  Word end_;  // Smaller magnitudes are well within the first stretch.
};

// Integers and opaque parts: of 8 or 16 bits, or of 32 without loss.
class IntegerCodes {
 public:
  using Word = uint32_t;
  static constexpr bool kAreIntegers = true;

  static bool suits(const lattice::Plan& plan) {
    return !plan.number.floating && plan.number.size <= (is_lossy(plan.mode) ? 2 : 4);
  }

  // The step is odd, so there are no ties: whole steps make every value positive, and one division rounds it.
  explicit IntegerCodes(const lattice::Plan& plan)
      : steps_(is_lossy(plan.mode) ? plan.lattice.short_step.quotient(1 << 15) + 1 : 0),
        offset_(steps_ * plan.lattice.short_step.value + plan.lattice.short_step.value / 2) {}

  static __device__ Keys<Word> keys() { return Keys<Word>(Number{}); }

  static __device__ __forceinline__ void load(const lattice::Plan& plan, const Geometry& tile,
                                              Values<Word>& values) {
    values.load<uint8_t, uint16_t, uint32_t>(tile, plan.number);
  }

  // None misses the bound, is a kept value, or may round to a declared one. Has barriers.
  static __device__ __forceinline__ bool are_ordinary(const lattice::Plan& plan, const Geometry& tile,
                                                      Values<Word>& values, Range<Word> range) {
#pragma unroll 1
    for (uint32_t i = 0; i < plan.kept_count; ++i) {
      const uint32_t reach = plan.kept[i].origin == KeptValue::Origin::declared ? plan.lattice.tolerance : 0;
      const uint32_t first = word_of<Word>(plan.kept[i], plan.number) - reach;
      if (first - range.least > range.width() && range.least - first > 2 * reach) continue;
      bool found = false;
      values.sweep(tile.cell_count, [&](const std::array<Word, 4>& four, Cells<4>& /*place*/) {
#pragma unroll
        for (const Word value : four) found |= value - first <= 2 * reach;
      });
      if (block_any(found)) return false;
    }
    return !may_miss(plan, range);
  }

  // `shift` is that of the tile's header.
  template <class Body>
  __device__ __forceinline__ void with_codes(const lattice::Plan& plan, uint32_t shift, Body body) const {
    if (shift != 0)
      return body([&](Word value) -> Word { return static_cast<int32_t>(value) >> (shift - 1); });
    body([&](Word value) { return plan.lattice.short_step.quotient(value + offset_) - steps_; });
  }

  template <class CodeOf>
  static __device__ __forceinline__ Cells<4> code_four(const std::array<Word, 4>& four, CodeOf code_of) {
    return code_each(four, code_of);
  }

 private:
  uint32_t steps_;
  uint32_t offset_;
};

}  // namespace h5warp::kernels::tiles
