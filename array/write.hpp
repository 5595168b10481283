// Writing a selection of a chunked array from host or device memory.
#pragma once

#include "array/batcher.hpp"

namespace h5warp {

// Gives `store` each chunk that the selection touches, in order, while later ones are being encoded. What it
// does not cover of them comes from `old`. The values are read after the work that is on their stream, and
// are free again when this returns.
void write_array(const ChunkedArray& old, const Selection& selection, const StridedArray& values, Form form,
                 const Store& store, const Interrupt& interrupt = {});

// Throws unless the values suit the selection. Returns whether there are any.
bool check_values(const ArrayLayout& layout, const Selection& selection, const StridedArray& values);

// For values on a device.
void write_from_gpu(const Batcher& batcher, const Store& store, const Interrupt& interrupt);

}  // namespace h5warp
