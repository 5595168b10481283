// A dataset's codec on one CPU thread, for a run of consecutive units. `isa` is supported.
#pragma once

#include <span>

#include "codec/chunk/partitions.hpp"
#include "codec/plan.hpp"
#include "codec/simd/isa.hpp"

namespace h5warp {

// Encodes a unit for each of `lengths`, one after another, into `stream`. `source` is the whole chunk.
void encode_units(const Plan& plan, Isa isa, const Region& source, uint32_t first_unit,
                  std::span<UnitLength> lengths, std::byte* stream);

// Decodes those of the units that touch `region`. Returns false if one of them is malformed.
[[nodiscard]] bool decode_units(const Plan& plan, Isa isa, WordReader stream, uint32_t first_unit,
                                std::span<const UnitSpan> spans, const Region& region);

// Finds the lengths of zfp units that follow each other from `bit` on, with no patches. Returns their end.
uint32_t measure_units(const Plan& plan, Isa isa, WordReader stream, uint32_t bit, uint32_t first_unit,
                       std::span<UnitLength> lengths);

// The size of a buffer that `encode_units` cannot overrun, whatever the data.
size_t stream_capacity(const Plan& plan, uint32_t units);

// The size of a whole unit's values.
uint32_t unit_bytes(const Plan& plan);

// What each codec's cpu_target.cpp defines, once for each instruction set.
template <class CodecPlan>
struct CpuTarget {
  void (*encode)(const CodecPlan& plan, const Region& source, uint32_t first_unit,
                 std::span<UnitLength> lengths, std::byte* stream);
  bool (*decode)(const CodecPlan& plan, WordReader stream, uint32_t first_unit,
                 std::span<const UnitSpan> spans, const Region& region);
};

using Measure = uint32_t(const zfp::Plan& plan, WordReader stream, uint32_t bit, uint32_t blocks,
                         UnitLength* lengths);

struct CpuCode {
  CpuTarget<zfp::Plan> zfp;
  CpuTarget<lattice::Plan> lattice;
  Measure* measure_zfp;
};

CpuCode code_for(Isa isa);

namespace portable {
extern const CpuTarget<zfp::Plan> kZfp;
extern const CpuTarget<lattice::Plan> kLattice;
Measure measure_zfp;
}  // namespace portable
namespace avx2 {
extern const CpuTarget<zfp::Plan> kZfp;
extern const CpuTarget<lattice::Plan> kLattice;
Measure measure_zfp;
}  // namespace avx2
namespace avx512 {
extern const CpuTarget<zfp::Plan> kZfp;
extern const CpuTarget<lattice::Plan> kLattice;
Measure measure_zfp;
}  // namespace avx512
namespace neon {
extern const CpuTarget<zfp::Plan> kZfp;
extern const CpuTarget<lattice::Plan> kLattice;
Measure measure_zfp;
}  // namespace neon

}  // namespace h5warp
