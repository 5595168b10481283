#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

namespace h5warp {

// As HDF5 has it: over big-endian pairs of bytes, and with 65535 in place of 0 unless all of them are zeros.
//
// Modulo 65535, swapping a pair's bytes multiplies it by 256. So the pairs are summed as they lie, and only
// the two sums are swapped. Each of a vector's 8 pairs has sums of its own, which are combined
// before they overflow.
inline uint32_t fletcher32(std::span<const std::byte> bytes) {
  using Lanes = uint32_t __attribute__((vector_size(16)));
  constexpr size_t kMostVectors = 256;  // Within which the lanes cannot overflow.
  const auto reduced = [](uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 0xffff + 1; };
  uint64_t sum = 0;
  uint64_t sum_of_sums = 0;
  while (bytes.size() >= sizeof(Lanes)) {
    const size_t vectors = std::min(bytes.size() / sizeof(Lanes), kMostVectors);
    Lanes sums[2]{};
    Lanes sums_of_sums[2]{};
    for (size_t i = 0; i < vectors; ++i) {
      Lanes pairs;
      std::memcpy(&pairs, &bytes[i * sizeof pairs], sizeof pairs);
      sums_of_sums[0] += sums[0] += pairs & 0xffff;
      sums_of_sums[1] += sums[1] += pairs >> 16;
    }
    sum_of_sums += 8 * vectors * sum;
    for (uint64_t pair = 0; pair < 8; ++pair) {
      sum += sums[pair % 2][pair / 2];
      sum_of_sums += uint64_t{8} * sums_of_sums[pair % 2][pair / 2] - pair * sums[pair % 2][pair / 2];
    }
    sum = reduced(sum);
    sum_of_sums = reduced(sum_of_sums);
    bytes = bytes.subspan(vectors * sizeof(Lanes));
  }
  const auto at = [&](size_t i) { return i < bytes.size() ? std::to_integer<uint64_t>(bytes[i]) : 0; };
  for (size_t i = 0; i < bytes.size(); i += 2) sum_of_sums += sum += at(i) | at(i + 1) << 8;
  return reduced(sum_of_sums << 8) << 16 | reduced(sum << 8);
}

}  // namespace h5warp
