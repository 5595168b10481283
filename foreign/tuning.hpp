// Values that change speed and nothing else.
#pragma once

#include <cstddef>

namespace h5warp::foreign::tuning {

// Threads that share a chunk take so many of its bytes at a time.
constexpr std::size_t kShareBytes = 256 << 10;

// Transposing in several passes takes so much at a time, which stays in the first cache.
constexpr std::size_t kBytesAtOnce = 8 << 10;

}  // namespace h5warp::foreign::tuning
