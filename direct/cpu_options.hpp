#pragma once

#include "codec/simd/isa.hpp"

namespace h5warp {

// Neither changes any result.
struct CpuOptions {
  unsigned threads = 1;
  Isa isa = fastest_isa();
};

}  // namespace h5warp
