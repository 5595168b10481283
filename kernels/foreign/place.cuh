// Unshuffles unpacked bytes straight into a request's box. A thread takes an octet of 8 elements:
//
//   byte shuffle                          bitshuffle, within each block
//   plane 0   ... a0 b0 c0 ... h0 ...     row 0    ... [bit 0 of a0 ... h0] ...  \  8 x 8 bits, transposed,
//   plane 1   ... a1 b1 c1 ... h1 ...     row 7    ... [bit 7 of a0 ... h0] ...  /  are a0 b0 c0 ... h0
//
// Neighbouring threads take neighbouring octets, so loads from each plane or row are coalesced.
#pragma once

#include "kernels/foreign/bytes.cuh"

namespace h5warp::kernels::foreign {

// Bit j of byte i becomes bit i of byte j, by swapping the corners of ever larger squares. Each mask has the
// upper right corners of the squares of side 2, 4 and 8; the lower left ones lie 7 bits on for each row.
__device__ __forceinline__ uint64_t transpose_bits(uint64_t square) {
  const auto swap_corners = [&](uint32_t distance, uint64_t corners) {
    const uint64_t differ = (square ^ square >> distance) & corners;
    square ^= differ | differ << distance;
  };
  swap_corners(7, 0x00aa00aa00aa00aa);
  swap_corners(14, 0x0000cccc0000cccc);
  swap_corners(28, 0x00000000f0f0f0f0);
  return square;
}

// Where one octet's bytes lie.
class Octet {
 public:
  __device__ __forceinline__ Octet(const Recipe& recipe, const uint8_t* unpacked, uint32_t block_bytes,
                                   uint32_t number)
      : shuffle_(recipe.shuffle) {
    const uint32_t whole_octets = recipe.elements / kOctet;
    if (shuffle_ == Shuffle::bytes) {
      first_ = unpacked + size_t{kOctet} * number;
      step_ = recipe.plane_bytes();
    } else if (shuffle_ == Shuffle::bits && number < whole_octets) {
      const uint32_t block_octets = block_bytes / (kOctet * recipe.element_size);
      const uint32_t within = number % block_octets;
      first_ = unpacked + size_t{number - within} * kOctet * recipe.element_size + within;
      step_ = lesser(block_octets, whole_octets - (number - within));
    } else {
      shuffle_ = Shuffle::none;  // As are the elements after bitshuffle's last whole octet.
      first_ = unpacked + size_t{number} * kOctet * recipe.element_size;
    }
  }

  template <class Element>
  [[nodiscard]] __device__ __forceinline__ std::array<Element, kOctet> elements() const {
    using Words = std::array<uint64_t, sizeof(Element)>;
    if (shuffle_ == Shuffle::none) {
      Words words;
      H5WARP_UNROLL
      for (uint32_t i = 0; i < sizeof(Element); ++i) words[i] = reinterpret_cast<const uint64_t*>(first_)[i];
      return gathered<Element>([&](uint32_t element) {
        return words[element * sizeof(Element) / 8] >> element * kBitsOf<Element> % 64;
      });
    }
    std::array<Element, kOctet> values{};
    H5WARP_UNROLL
    for (uint32_t byte = 0; byte < sizeof(Element); ++byte) {
      const uint64_t bytes = of_plane(byte);
      values = gathered<Element>([&](uint32_t i) { return values[i] | (bytes >> 8 * i & 0xff) << 8 * byte; });
    }
    return values;
  }

  [[nodiscard]] __device__ __forceinline__ uint8_t byte_of(uint32_t element, uint32_t byte,
                                                           uint32_t element_size) const {
    return shuffle_ == Shuffle::none ? first_[element * element_size + byte] : of_plane(byte) >> 8 * element;
  }

 private:
  template <class Element, class Value>
  static __device__ __forceinline__ std::array<Element, kOctet> gathered(Value value) {
    std::array<Element, kOctet> values;
    H5WARP_UNROLL
    for (uint32_t i = 0; i < kOctet; ++i) values[i] = static_cast<Element>(value(i));
    return values;
  }

  // That byte of each element.
  [[nodiscard]] __device__ __forceinline__ uint64_t of_plane(uint32_t byte) const {
    if (shuffle_ == Shuffle::bytes) return load_bytes(first_ + size_t{byte} * step_);
    uint64_t rows = 0;
    H5WARP_UNROLL
    for (uint32_t bit = 0; bit < 8; ++bit)
      rows |= uint64_t{first_[size_t{8 * byte + bit} * step_]} << 8 * bit;
    return transpose_bits(rows);
  }

  Shuffle shuffle_;
  const uint8_t* first_;
  uint32_t step_ = 0;  // From a plane or row to the next.
};

// Where an element of the chunk goes.
struct Spot {
  std::byte* address;  // Null if the box does not have it.
  uint32_t alike;      // How many from it on are in the same row, and all inside the box or all outside.
};

__device__ __forceinline__ Spot spot_of(const Recipe& recipe, const Region& box, uint32_t element) {
  uint32_t rest = recipe.lengths[0].quotient(element);
  const uint32_t column = element - rest * recipe.lengths[0].value;
  if (column < box.begin[0]) return {nullptr, box.begin[0] - column};
  bool is_inside = column < box.end[0];
  int64_t offset = (column - box.begin[0]) * box.strides[0];
  H5WARP_UNROLL
  for (int axis = 1; axis < kAxes; ++axis) {
    const uint32_t above = axis < kAxes - 1 ? recipe.lengths[axis % (kAxes - 1)].quotient(rest) : 0;
    const uint32_t position = rest - above * recipe.lengths[axis % (kAxes - 1)].value;
    is_inside = is_inside && position >= box.begin[axis] && position < box.end[axis];
    if (is_inside) offset += (position - box.begin[axis]) * box.strides[axis];
    rest = above;
  }
  return is_inside ? Spot{box.data + offset, box.end[0] - column}
                   : Spot{nullptr, recipe.lengths[0].value - column};
}

template <class Element>
__device__ __forceinline__ void place_elements(const Recipe& recipe, const Region& box, const Octet& octet,
                                               uint32_t first) {
  struct alignas(lesser(sizeof(Element) * kOctet, 16)) Vector {
    std::array<Element, kOctet> values;
  };
  Spot spot = spot_of(recipe, box, first);
  if (spot.address == nullptr && spot.alike >= kOctet) return;
  std::array<Element, kOctet> values = octet.elements<Element>();
  if (spot.alike >= kOctet && box.strides[0] == sizeof(Element) &&
      reinterpret_cast<uintptr_t>(spot.address) % alignof(Vector) == 0) {
    *reinterpret_cast<Vector*>(spot.address) = {values};
    return;
  }
  H5WARP_GPU_UNROLL(1)
  for (uint32_t i = 0; i < kOctet; ++i, --spot.alike) {
    if (spot.alike == 0) spot = spot_of(recipe, box, first + i);
    if (spot.address != nullptr) {
      *reinterpret_cast<Element*>(spot.address) = values[0];
      spot.address += box.strides[0];
    }
    // Registers cannot be indexed.
    H5WARP_UNROLL
    for (uint32_t later = 1; later < kOctet; ++later) values[later - 1] = values[later];
  }
}

// For elements of any size and alignment.
__device__ __forceinline__ void place_bytes(const Recipe& recipe, const Region& box, const Octet& octet,
                                            uint32_t first) {
  H5WARP_GPU_UNROLL(1)
  for (uint32_t i = 0; i < kOctet; ++i) {
    std::byte* to = spot_of(recipe, box, first + i).address;
    H5WARP_GPU_UNROLL(1)
    for (uint32_t byte = 0; to != nullptr && byte < recipe.element_size; ++byte)
      to[byte] = std::byte{octet.byte_of(i, byte, recipe.element_size)};
  }
}

// This is thread `thread` of all that place the request.
__device__ __forceinline__ void place(const ForeignBatch& batch, uint32_t request, uint32_t block_bytes,
                                      uint32_t thread, uint32_t threads) {
  const Recipe& recipe = batch.recipe;
  const Region& box = batch.requests[request].region;
  if (element_count(box) == 0) return;
  uint32_t first = box.begin[kAxes - 1];
  uint32_t last = box.end[kAxes - 1] - 1;
  uintptr_t addresses = reinterpret_cast<uintptr_t>(box.data) | box.strides[kAxes - 1];
  H5WARP_UNROLL
  for (int axis = kAxes - 2; axis >= 0; --axis) {
    first = first * recipe.lengths[axis].value + box.begin[axis];
    last = last * recipe.lengths[axis].value + box.end[axis] - 1;
    addresses |= box.strides[axis];
  }
  const uint32_t aligned_size = (addresses & (recipe.element_size - 1)) == 0 ? recipe.element_size : 0;
  for (uint32_t number = first / kOctet + thread; number <= last / kOctet; number += threads) {
    const Octet octet(recipe, batch.unpacked(request), block_bytes, number);
    switch (aligned_size) {
      case 1: place_elements<uint8_t>(recipe, box, octet, kOctet * number); break;
      case 2: place_elements<uint16_t>(recipe, box, octet, kOctet * number); break;
      case 4: place_elements<uint32_t>(recipe, box, octet, kOctet * number); break;
      case 8: place_elements<uint64_t>(recipe, box, octet, kOctet * number); break;
      default: place_bytes(recipe, box, octet, kOctet * number);
    }
  }
}

}  // namespace h5warp::kernels::foreign
