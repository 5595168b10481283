// Reading a selection of a chunked array into host or device memory.
#pragma once

#include "direct/array/lane.hpp"

namespace h5warp {

// Returns once the values are verified and in place, and waits first for the destination's stream. Only from
// chunks in a device's memory to that device is the work ordered on that stream and not waited for.
//
// For host memory, H5WARP_DEVICE chooses where to decode. After an error, the destination's contents are
// unspecified.
void read_array(const ChunkSource& source, const Selection& selection, const StridedArray& destination,
                const Interrupt& interrupt = {});

// The same for boxes of one shape. `corners` has a position along each axis for each box, and the destination
// one more stride, ahead of the others, that leads from box to box.
void gather_boxes(const ChunkSource& source, std::span<const uint64_t> corners,
                  std::span<const uint64_t> shape, const StridedArray& destination,
                  const Interrupt& interrupt = {});

// How many threads can hold that many bytes each, within the memory that a read may take.
unsigned lanes_for(const ChunkSource& source, uint64_t lane_bytes, unsigned threads);

}  // namespace h5warp
