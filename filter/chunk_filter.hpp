// One chunk through the filter, in either direction.
#pragma once

#include <cstdint>
#include <span>

#include "hdf5/library.hpp"

namespace h5warp {

// Belongs to HDF5.
struct FilterBuffer {
  std::byte* data;
  std::size_t size;
  std::size_t capacity;
};

// Each returns the buffer that takes the input's place. If it throws, the input is as it was.
FilterBuffer encode_buffer(const hdf5::Library& library, std::span<const std::uint32_t> words,
                           FilterBuffer input);
FilterBuffer decode_buffer(const hdf5::Library& library, std::span<const std::uint32_t> words,
                           FilterBuffer input);

}  // namespace h5warp
