// The zfp codec on one CPU thread, for a run of consecutive units.
#pragma once

#include <span>

#include "codec/chunk/partitions.hpp"
#include "codec/simd/isa.hpp"
#include "codec/zfp/plan.hpp"

namespace h5warp::zfp {

// Both need IEEE's default floating-point environment.
struct CpuCodec {
  // Encodes a unit for each of `lengths`, one after another, into `stream`. `source` is the whole chunk.
  void (*encode)(const Plan& plan, const Region& source, uint32_t first_unit, std::span<UnitLength> lengths,
                 std::byte* stream);

  // Decodes those of the units that touch `region`. Returns false if one does not end where its span does.
  bool (*decode)(const Plan& plan, const std::byte* stream, uint32_t stream_words, uint32_t first_unit,
                 std::span<const UnitSpan> spans, const Region& region);
};

// `isa` is supported.
CpuCodec cpu_codec(Isa isa);

// The size of a buffer that `encode` cannot overrun, whatever the data.
size_t stream_capacity(const Plan& plan, uint32_t units);

// cpu_target.cpp defines one of these each time it is compiled.
namespace portable {
extern const CpuCodec kCodec;
}
namespace avx2 {
extern const CpuCodec kCodec;
}
namespace avx512 {
extern const CpuCodec kCodec;
}

}  // namespace h5warp::zfp
