// Arithmetic is written once, over "lanes". A GPU thread has one lane; a CPU vector has several, each
// working on a unit of its own.
#pragma once

#include "codec/portable.hpp"

namespace h5warp {

template <class UInt>
using FloatOf = std::conditional_t<sizeof(UInt) == 4, float, double>;

// The type of a vector's lanes, or a scalar's own.
template <class Word>
H5WARP_INLINE constexpr auto first_lane(Word word) {
  if constexpr (std::is_integral_v<Word>) {
    return word;
  } else {
    return word[0];
  }
}
template <class Word>
using ScalarOf = decltype(first_lane(Word{}));

template <class UInt>
struct OneLane {
  using Scalar = UInt;
  using Bits = UInt;
  using Signed = std::make_signed_t<UInt>;
  using Float = FloatOf<UInt>;

  static H5WARP_INLINE Float to_float(Bits integer) {
    return static_cast<Float>(static_cast<Signed>(integer));
  }
};

#ifndef __CUDACC__
template <class UInt, int Bytes>
struct VectorLanes {
  static constexpr uint32_t kCount = Bytes / sizeof(UInt);

  using Scalar = UInt;
  using Bits [[gnu::vector_size(Bytes)]] = UInt;
  using Signed [[gnu::vector_size(Bytes)]] = std::make_signed_t<UInt>;
  using Float [[gnu::vector_size(Bytes)]] = FloatOf<UInt>;

  static H5WARP_INLINE Float to_float(Bits integer) {
    return __builtin_convertvector(bit_cast<Signed>(integer), Float);
  }
  static H5WARP_INLINE Bits truncate(Float value) {
    return bit_cast<Bits>(__builtin_convertvector(value, Signed));
  }

  // A bit for each lane where a comparison held.
  static H5WARP_INLINE uint32_t where(Signed condition) {
    Signed bits{};
    for (uint32_t lane = 0; lane < kCount; ++lane) bits[lane] = 1 << lane;
    bits &= condition;
    uint32_t lanes = 0;
    for (uint32_t lane = 0; lane < kCount; ++lane) lanes |= bits[lane];
    return lanes;
  }

  // Exchanges vectors and lanes in a square of kCount vectors, by swapping the corners of ever larger
  // squares.
  static H5WARP_INLINE void transpose(Bits (&square)[kCount]) {
    each<std::countr_zero(kCount)>([&](auto stage) H5WARP_LAMBDA {
      constexpr int kDistance = 1 << stage;
      H5WARP_UNROLL
      for (uint32_t i = 0; i < kCount; ++i) {
        if (!(i & kDistance))
          exchange<kDistance>(square[i], square[i + kDistance], std::make_integer_sequence<int, kCount>{});
      }
    });
  }

 private:
  template <int Distance, int... Lane>
  static H5WARP_INLINE void exchange(Bits& a, Bits& b, std::integer_sequence<int, Lane...> /*lanes*/) {
    const Bits low = __builtin_shufflevector(a, b, (Lane & Distance ? Lane - Distance + kCount : Lane)...);
    b = __builtin_shufflevector(a, b, (Lane & Distance ? Lane + kCount : Lane + Distance)...);
    a = low;
  }
};
#endif

template <class Bits>
struct LanesFor {
#ifndef __CUDACC__
  using Type = VectorLanes<ScalarOf<Bits>, sizeof(Bits)>;
#endif
};
template <std::integral Bits>
struct LanesFor<Bits> {
  using Type = OneLane<Bits>;
};
template <class Bits>
using LanesOf = typename LanesFor<Bits>::Type;

// An arithmetic shift. Values are otherwise kept unsigned, so that overflow wraps.
template <class Lanes>
H5WARP_INLINE typename Lanes::Bits shift_signed(typename Lanes::Bits bits, int count) {
  return bit_cast<typename Lanes::Bits>(bit_cast<typename Lanes::Signed>(bits) >> count);
}

// One lane's elements in an array whose rows hold `Stride` lanes.
template <class T, int Stride>
struct Column {
  T* first;

  H5WARP_INLINE T& operator[](uint32_t row) const { return first[size_t{row} * Stride]; }
};

}  // namespace h5warp
