// Settings by name, so that the package never takes the filter's words apart or puts them together.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

namespace h5warp {

using Words = std::vector<uint32_t>;

void bind_settings(nanobind::module_& module);

}  // namespace h5warp
