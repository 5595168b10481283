// Transposing square bit matrices, one in each lane: this turns bit planes into integers and back. A stage
// swaps two corners of each square of some size, and the sizes may come in any order (Hacker's Delight, 7-3):
//
//   row i           A B         A C
//   row i + Shift   C D   ->    B D      each letter is `Shift` bits
#pragma once

#include "codec/simd/lanes.hpp"

namespace h5warp {

// Exchanges the upper group of `Shift` bits in each pair of groups of `a` with the lower one of `b`.
template <class Lanes, int Shift>
H5WARP_INLINE void exchange_bit_groups(typename Lanes::Bits& a, typename Lanes::Bits& b) {
  using UInt = typename Lanes::Scalar;
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(UInt) == 8 && Shift < 32) {  // No bit crosses halves, so 32-bit shifts do.
    uint32_t a_low = a;
    uint32_t b_low = b;
    uint32_t a_high = a >> 32;
    uint32_t b_high = b >> 32;
    exchange_bit_groups<OneLane<uint32_t>, Shift>(a_low, b_low);
    exchange_bit_groups<OneLane<uint32_t>, Shift>(a_high, b_high);
    a = uint64_t{a_high} << 32 | a_low;
    b = uint64_t{b_high} << 32 | b_low;
  } else if constexpr (Shift == 8 || Shift == 16) {
    // Each digit picks a byte: 0 to 3 are those of `a`, and 4 to 7 those of `b`.
    const uint32_t low = __byte_perm(a, b, Shift == 8 ? 0x6240 : 0x5410);
    b = __byte_perm(a, b, Shift == 8 ? 0x7351 : 0x7632);
    a = low;
  } else if constexpr (Shift < 8) {
    // 0xe4 is the truth table of "third ? first : second", for which the compiler would use two instructions.
    constexpr uint32_t kLower = ~0U / ((1U << Shift) + 1);
    const uint32_t down = a >> Shift;
    asm("lop3.b32 %0, %0, %1, %2, 0xe4;" : "+r"(a) : "r"(b << Shift), "n"(kLower));
    asm("lop3.b32 %0, %1, %0, %2, 0xe4;" : "+r"(b) : "r"(down), "n"(kLower));
  } else
#endif
  {
    constexpr UInt kLower = ~UInt{0} / ((UInt{1} << Shift) + 1);  // 0x5555..., 0x3333..., 0x0f0f...
    const auto low = (a & kLower) | (b << Shift & ~kLower);
    b = (a >> Shift & kLower) | (b & ~kLower);
    a = low;
  }
}

// Three stages at a time, on eight rows that fit any processor's registers.
template <class Lanes, int FirstShift, class Rows>
H5WARP_INLINE void transpose_stages(Rows rows, uint32_t first) {
  constexpr int kCount = lesser<int>(8, kBitsOf<typename Lanes::Scalar> / FirstShift);
  typename Lanes::Bits held[kCount];
  H5WARP_UNROLL
  for (int i = 0; i < kCount; ++i) held[i] = rows[first + i * FirstShift];
  each<std::countr_zero(unsigned{kCount})>([&](auto stage) H5WARP_LAMBDA {
    constexpr int kDistance = 1 << stage;
    H5WARP_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (!(i & kDistance)) exchange_bit_groups<Lanes, FirstShift * kDistance>(held[i], held[i + kDistance]);
    }
  });
  H5WARP_UNROLL
  for (int i = 0; i < kCount; ++i) rows[first + i * FirstShift] = held[i];
}

// Takes `Count` rows as consecutive square matrices. In each, bit j of row i and bit i of row j change
// places.
template <class Lanes, int Count, class Rows>
H5WARP_INLINE void transpose_bits(Rows rows) {
  constexpr uint32_t kSide = kBitsOf<typename Lanes::Scalar>;
  H5WARP_GPU_UNROLL((Count <= 64 ? Count : 1))
  for (uint32_t matrix = 0; matrix < Count; matrix += kSide) {
    H5WARP_GPU_UNROLL(8)
    for (uint32_t row = 0; row < kSide; row += 8) transpose_stages<Lanes, 1>(rows, matrix + row);
    H5WARP_GPU_UNROLL(8)
    for (uint32_t row = 0; row < 8; ++row) transpose_stages<Lanes, 8>(rows, matrix + row);
  }
}

}  // namespace h5warp
