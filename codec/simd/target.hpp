// For sources that the build compiles once for each instruction set, which it names in H5WARP_ISA.
// Whatever they define and do not always inline must be in a namespace of that name.
#pragma once

#include "codec/chunk/bit_reader.hpp"
#include "codec/simd/lanes.hpp"

namespace h5warp::target {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
using Reader = ByteReader;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
using Reader = ByteReader;
#else
constexpr int kVectorBytes = 16;
using Reader = WordReader;  // As on the GPU, so that machines without one test its parsing.
#endif

template <class UInt>
using Lanes = VectorLanes<UInt, kVectorBytes>;

}  // namespace h5warp::target
