// The order in which zfp codes a block's coefficients: roughly, lowest frequencies first.
#pragma once

#include <array>

#include "codec/zfp/layout.hpp"

namespace h5warp::zfp {

// The cell (x + 4y + 16z + 64w) of each coded coefficient.
template <int Rank>
constexpr std::array<uint8_t, kBlockCells<Rank>> coded_cells() {
  if constexpr (Rank == 1) {
    return {0, 1, 2, 3};
  } else if constexpr (Rank == 2) {
    return {0, 1, 4, 5, 2, 8, 6, 9, 3, 12, 10, 7, 13, 11, 14, 15};
  } else if constexpr (Rank == 3) {
    return {0,  1,  4,  16, 20, 17, 5,  2,  8,  32, 21, 6,  18, 24, 9,  33, 36, 3,  12, 48, 22, 25,
            37, 40, 34, 10, 7,  19, 28, 13, 49, 52, 41, 38, 26, 23, 29, 53, 11, 35, 44, 14, 50, 56,
            42, 27, 39, 45, 30, 54, 57, 60, 51, 15, 43, 46, 58, 61, 55, 31, 62, 59, 47, 63};
  } else {
    return {0,   1,   4,   16,  64,  5,   80,  17,  68,  65,  20,  2,   8,   32,  128, 84,  81,  69,  21,
            6,   18,  66,  24,  72,  9,   96,  33,  36,  129, 132, 144, 3,   12,  48,  192, 85,  82,  70,
            22,  73,  25,  88,  37,  100, 97,  148, 145, 133, 10,  160, 34,  136, 130, 40,  7,   19,  67,
            28,  76,  13,  112, 49,  52,  193, 196, 208, 86,  89,  101, 149, 161, 137, 41,  134, 38,  164,
            26,  152, 146, 104, 98,  74,  83,  71,  23,  77,  29,  92,  53,  116, 113, 212, 209, 197, 11,
            35,  131, 44,  140, 14,  176, 50,  56,  194, 200, 224, 90,  165, 102, 153, 150, 105, 168, 162,
            138, 42,  87,  93,  117, 213, 27,  75,  99,  39,  135, 147, 108, 45,  141, 156, 30,  78,  177,
            180, 54,  114, 120, 57,  198, 210, 216, 201, 225, 228, 15,  240, 51,  204, 195, 60,  169, 166,
            154, 106, 91,  103, 151, 109, 157, 94,  181, 118, 121, 214, 217, 229, 163, 139, 43,  142, 46,
            172, 58,  184, 178, 232, 226, 202, 241, 205, 61,  199, 55,  244, 31,  220, 211, 124, 115, 79,
            170, 167, 155, 107, 158, 110, 173, 122, 185, 182, 233, 230, 218, 95,  245, 119, 221, 215, 125,
            242, 206, 62,  203, 59,  248, 47,  236, 227, 188, 179, 143, 171, 174, 186, 234, 246, 222, 126,
            219, 123, 249, 111, 237, 231, 189, 183, 159, 252, 243, 207, 63,  175, 250, 187, 238, 235, 190,
            253, 247, 223, 127, 254, 251, 239, 191, 255};
  }
}

// Exchanges that move each coefficient from its coded position to its cell, in place. Backwards they undo it.
template <int Rank>
struct Exchanges {
  std::array<uint8_t, kBlockCells<Rank>> first{};
  std::array<uint8_t, kBlockCells<Rank>> second{};
  int count = 0;

  constexpr Exchanges() {
    const auto cells = coded_cells<Rank>();
    std::array<bool, kBlockCells<Rank>> placed{};
    for (uint32_t leader = 0; leader < cells.size(); ++leader) {
      for (uint32_t cell = cells[leader]; cell != leader && !placed[leader]; cell = cells[cell]) {
        first[count] = leader;
        second[count++] = cell;
        placed[cell] = true;
      }
    }
  }
};

template <int Rank>
constexpr Exchanges<Rank> kExchanges;

enum class Towards : uint8_t { cells, coded_order };

// All indices are constants, so in registers this costs nothing.
template <int Rank, Towards Direction, class Cells>
H5WARP_INLINE void reorder(Cells cells) {
  constexpr int kCount = kExchanges<Rank>.count;
  H5WARP_GPU_UNROLL(16)
  for (uint32_t block = 0; block < kUnitCells<Rank>; block += kBlockCells<Rank>) {
    each<kCount>([&](auto step) H5WARP_LAMBDA {
      constexpr int kStep = Direction == Towards::cells ? step : kCount - 1 - step;
      constexpr uint32_t kFirst = kExchanges<Rank>.first[kStep];
      constexpr uint32_t kSecond = kExchanges<Rank>.second[kStep];
      const auto held = cells[block + kFirst];
      cells[block + kFirst] = cells[block + kSecond];
      cells[block + kSecond] = held;
    });
  }
}

}  // namespace h5warp::zfp
