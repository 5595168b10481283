// For sources that the build compiles once for each instruction set, which it names in H5WARP_ISA.
// Whatever they define and do not always inline must be in a namespace of that name.
#pragma once

#include "codec/simd/lanes.hpp"

namespace h5warp::target {

#ifdef __AVX512F__
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

template <class UInt>
using Lanes = VectorLanes<UInt, kVectorBytes>;

}  // namespace h5warp::target
