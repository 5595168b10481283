// Both transposes are made of one move, the riffle: the first half of some bytes is interleaved with the
// second. With 2^k planes side by side, k riffles bring each element's bytes together:
//
//   a0 b0 | a1 b1 | a2 b2 | a3 b3   ->   a0 a2 b0 b2 | a1 a3 b1 b3   ->   a0 a1 a2 a3 | b0 b1 b2 b3
//
// Vectors of 16 bytes riffle in one instruction on every processor, and about keep up with memory, so there
// is no code for each instruction set.
#include "foreign/transpose.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "foreign/tuning.hpp"
#include "platform/scratch.hpp"
#include "platform/thread_pool.hpp"

namespace h5warp::foreign {
namespace {

constexpr size_t kWidth = 16;
using Vector = uint8_t __attribute__((vector_size(kWidth)));
using Words = uint64_t __attribute__((vector_size(kWidth)));

template <size_t Count>
H5WARP_INLINE void interleave(Vector (&vectors)[Count]) {
  H5WARP_UNROLL
  for (size_t round = 1; round < Count; round *= 2) {
    Vector riffled[Count];
    H5WARP_UNROLL
    for (size_t i = 0; i < Count / 2; ++i) {
      const Vector a = vectors[i];
      const Vector b = vectors[i + Count / 2];
      riffled[2 * i] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      riffled[2 * i + 1] =
          __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
    H5WARP_UNROLL
    for (size_t i = 0; i < Count; ++i) vectors[i] = riffled[i];
  }
}

template <size_t Count>
H5WARP_INLINE void load_rows(Vector (&vectors)[Count], const std::byte* first, size_t stride) {
  H5WARP_UNROLL
  for (size_t i = 0; i < Count; ++i) std::memcpy(&vectors[i], first + i * stride, kWidth);
}

template <size_t Count>
H5WARP_INLINE void store_rows(const Vector (&vectors)[Count], std::byte* to) {
  H5WARP_UNROLL
  for (size_t i = 0; i < Count; ++i) std::memcpy(to + i * kWidth, &vectors[i], kWidth);
}

struct Planes {
  const std::byte* first;
  size_t stride;
  size_t elements;
};

// Gives `Count` bytes of each element.
template <size_t Count>
void merge_some(Planes planes, std::byte* to, size_t element_size) {
  size_t at = 0;
  for (; at + kWidth <= planes.elements; at += kWidth) {
    Vector vectors[Count];
    load_rows(vectors, planes.first + at, planes.stride);
    interleave(vectors);
    if (element_size == Count) {
      store_rows(vectors, to + at * Count);
      continue;
    }
    std::byte merged[Count * kWidth];
    store_rows(vectors, merged);
    H5WARP_UNROLL
    for (size_t i = 0; i < kWidth; ++i) std::memcpy(to + (at + i) * element_size, merged + i * Count, Count);
  }
  for (; at < planes.elements; ++at) {
    for (size_t byte = 0; byte < Count; ++byte)
      to[at * element_size + byte] = planes.first[byte * planes.stride + at];
  }
}

// An element of 12 bytes takes a pass for 8 of them, and one for 4.
void merge_planes(Planes planes, std::byte* to, size_t element_size) {
  constexpr std::array kPasses{merge_some<1>, merge_some<2>, merge_some<4>, merge_some<8>, merge_some<16>};
  for (size_t byte = 0; byte < element_size;) {
    const size_t count = std::bit_floor(lesser(element_size - byte, kWidth));
    kPasses[std::countr_zero(count)](planes, to + byte, element_size);
    planes.first += count * planes.stride;
    byte += count;
  }
}

// At each of the 16 places, bit j of row k and bit k of row j change places. So row j then has the bytes of
// elements j, j + 8 and so on, and interleaving puts those in order.
H5WARP_INLINE void bits_to_bytes(Vector (&rows)[8]) {
  each<3>([&](auto stage) H5WARP_LAMBDA {
    constexpr int kShift = 1 << stage;
    constexpr uint64_t kLower = ~uint64_t{0} / ((1 << kShift) + 1);  // 0x55..., 0x33..., 0x0f...
    H5WARP_UNROLL
    for (int row = 0; row < 8; ++row) {
      if (row & kShift) continue;
      const Words moved =
          (bit_cast<Words>(rows[row]) >> kShift ^ bit_cast<Words>(rows[row + kShift])) & kLower;
      rows[row] ^= bit_cast<Vector>(moved << kShift);
      rows[row + kShift] ^= bit_cast<Vector>(moved);
    }
  });
  interleave(rows);
}

// Makes a plane of bytes from so many columns of 8 rows.
void merge_rows(const std::byte* first, size_t stride, size_t columns, std::byte* plane) {
  size_t at = 0;
  for (; at + kWidth <= columns; at += kWidth) {
    Vector rows[8];
    load_rows(rows, first + at, stride);
    bits_to_bytes(rows);
    store_rows(rows, plane + 8 * at);
  }
  if (at == columns) return;
  Vector rows[8]{};
  for (size_t row = 0; row < 8; ++row) std::memcpy(&rows[row], first + row * stride + at, columns - at);
  bits_to_bytes(rows);
  std::memcpy(plane + 8 * at, rows, 8 * (columns - at));
}

// A multiple of `grain` elements that has about so many bytes.
size_t elements_in(size_t bytes, size_t element_size, size_t grain) {
  return greater(bytes / element_size / grain, 1) * grain;
}

}  // namespace

void unshuffle(Input planes, std::byte* to, size_t element_size, unsigned threads) {
  const size_t elements = planes.size() / element_size;
  const size_t at_once = elements_in(tuning::kBytesAtOnce, element_size, 4 * kWidth);
  const size_t share = elements_in(tuning::kShareBytes, element_size, at_once);
  parallel_for(divide_up(elements, share), threads, [&](size_t number) {
    for (size_t at = number * share; at < lesser((number + 1) * share, elements); at += at_once) {
      merge_planes({.first = &planes[at], .stride = elements, .elements = lesser(at_once, elements - at)},
                   to + at * element_size, element_size);
    }
  });
  std::ranges::copy(planes.subspan(elements * element_size), to + elements * element_size);
}

void unshuffle_bits(Input rows, std::byte* to, size_t element_size) {
  const size_t elements = rows.size() / element_size;
  const size_t stride = elements / 8;
  if (element_size == 1) return merge_rows(rows.data(), stride, stride, to);

  const size_t at_once = lesser(elements_in(tuning::kBytesAtOnce, element_size, 8 * kWidth), elements);
  std::byte small[tuning::kBytesAtOnce];
  std::optional<Scratch> large;
  std::byte* planes =
      at_once * element_size <= sizeof small ? small : large.emplace(at_once * element_size).bytes().data();
  for (size_t at = 0; at < elements; at += at_once) {
    const size_t count = lesser(at_once, elements - at);
    for (size_t byte = 0; byte < element_size; ++byte)
      merge_rows(&rows[8 * byte * stride + at / 8], stride, count / 8, planes + byte * count);
    merge_planes({.first = planes, .stride = count, .elements = count}, to + at * element_size, element_size);
  }
}

}  // namespace h5warp::foreign
