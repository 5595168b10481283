#include "direct/array/layout.hpp"

#include <algorithm>

#include "codec/error.hpp"

namespace h5warp {

uint64_t ArrayLayout::chunk_count() const {
  uint64_t count = 1;
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (__builtin_mul_overflow(count, chunks_along(axis), &count))
      throw Error("the dataset has more than 2^64 chunks");
  }
  return count;
}

Coordinates ArrayLayout::corner_of(uint64_t chunk) const {
  Coordinates corner(rank());
  for (size_t axis = rank(); axis-- > 0; chunk /= chunks_along(axis))
    corner[axis] = chunk % chunks_along(axis) * chunk_dims[axis];
  return corner;
}

std::string ArrayLayout::describe(uint64_t chunk) const {
  std::string text;
  for (const uint64_t position : corner_of(chunk))
    text += (text.empty() ? "" : ", ") + std::to_string(position);
  return "chunk at (" + text + ")";
}

void check_selection(const ArrayLayout& layout, const Selection& selection) {
  if (selection.size() != layout.rank())
    throw Error("the selection has " + std::to_string(selection.size()) + " axes, but the array has " +
                std::to_string(layout.rank()));
  if (std::ranges::count_if(selection, [](const AxisSelection& axis) { return !axis.list.empty(); }) > 1)
    throw Error("only one axis may have a list of indices");
  for (size_t number = 0; number < selection.size(); ++number) {
    const AxisSelection& axis = selection[number];
    const uint64_t length = layout.dims[number];
    const auto refuse = [&](const std::string& cause) {
      throw Error("along axis " + std::to_string(number) + ", " + cause);
    };
    if (axis.step == 0) refuse("the step is zero");
    if (std::ranges::adjacent_find(axis.list, std::greater_equal{}) != axis.list.end())
      refuse("the indices do not ascend");
    if (axis.count == 0) continue;
    const bool inside = axis.list.empty()
                            ? axis.start < length && axis.count - 1 <= (length - 1 - axis.start) / axis.step
                            : axis.count == axis.list.size() && axis.list.back() < length;
    if (!inside) refuse("the selection goes beyond the array's length of " + std::to_string(length));
  }
}

uint64_t element_count(const Selection& selection) {
  uint64_t count = 1;
  for (const AxisSelection& axis : selection) count *= axis.count;
  return count;
}

std::vector<int64_t> packed_strides(std::span<const uint64_t> dims, uint32_t element_size) {
  std::vector<int64_t> strides(dims.size());
  uint64_t stride = element_size;
  for (size_t axis = dims.size(); axis-- > 0; stride *= dims[axis])
    strides[axis] = static_cast<int64_t>(stride);
  return strides;
}

}  // namespace h5warp
