// All that the zfp codec needs to know about a dataset, worked out once from its spec.
#pragma once

#include "codec/zfp/grid.hpp"

namespace h5warp::zfp {

// Every mode comes down to these.
struct Coding {
  uint32_t min_bits;
  uint32_t max_bits;
  uint32_t max_planes;
  int32_t min_exponent;
  bool floating;
  bool reversible;
  bool bounded;  // Whether `max_bits` can cut a block short.

  // How many planes a lossy floating-point block has, if its values are below 2^exponent.
  template <int Rank, class Signed>
  [[nodiscard]] H5WARP_INLINE Signed planes_for(Signed exponent) const {
    const Signed zero{};
    return lesser(greater(exponent - min_exponent + 2 * (Rank + 1), zero),
                  zero + static_cast<int32_t>(max_planes));
  }
};

// Where a patch takes its value from. The first six are known without reading further.
enum PatchSource : uint8_t { kFill, kKeep, kNan, kNegativeNan, k1e20, kNetcdfFill, kLiteral, kList };

struct Plan {
  Coding coding;
  Grid grid;
  uint32_t element_size;
  bool big_endian;
  bool has_fill;
  bool has_keep;
  double tolerance;  // Zero outside accuracy mode.
  std::array<uint64_t, kLiteral> known_values;
  uint32_t longest_block;  // In bits.
};

// Throws if the settings leave a block too few bits.
Plan make_plan(const ChunkSpec& spec);

}  // namespace h5warp::zfp
