// Streams that no compressor writes. Each is sound but for one thing, so that only one check can refuse it.
#pragma once

#include "tests/kernels/cases.hpp"

namespace h5warp {

struct CraftedCase {
  const char* name;
  Fault fault;
  Bytes input;  // For try_case.
};

std::vector<CraftedCase> crafted_deflate_cases();
std::vector<CraftedCase> crafted_lz4_cases();

}  // namespace h5warp
