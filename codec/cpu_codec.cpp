#include "codec/cpu_codec.hpp"

#include "codec/float_environment.hpp"
#include "codec/lattice/layout.hpp"
#include "codec/simd/cpuid.hpp"
#include "codec/zfp/patch_reader.hpp"

namespace h5warp {
namespace {

size_t zfp_unit_cells(const zfp::Plan& plan) { return size_t{plan.grid.unit_blocks} << 2 * plan.grid.rank; }

size_t longest_zfp_unit(const zfp::Plan& plan) {
  const size_t cells = zfp_unit_cells(plan);
  const size_t value_bits = size_t{8} * plan.element_size;
  const size_t patch_bits = zfp::kPatchCountBits +
                            zfp::kMaxPatches * (zfp::kSourceBits + 1 + cells + value_bits) +
                            cells * value_bits;
  return divide_up(patch_bits + size_t{plan.grid.unit_blocks} * plan.longest_block, 8);
}

size_t longest_tile(const lattice::Plan& plan) {
  return size_t{4} * lattice::most_tile_words(plan.tiling.cells, plan.number.size);
}

}  // namespace

CpuCode code_for([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx512)
    return {.zfp = avx512::kZfp, .lattice = avx512::kLattice, .measure_zfp = avx512::measure_zfp};
  if (isa == Isa::avx2) {
    CpuCode code{.zfp = avx2::kZfp, .lattice = avx2::kLattice, .measure_zfp = avx2::measure_zfp};
    // Zen 1 and 2 run PEXT and PDEP in microcode, and the AVX2 encoder needs both for each bit plane.
    if (x86_features().is_zen_1_or_2) code.zfp.encode = portable::kZfp.encode;
    return code;
  }
#elif defined(__aarch64__)
  if (isa == Isa::neon)
    return {.zfp = neon::kZfp, .lattice = neon::kLattice, .measure_zfp = neon::measure_zfp};
#endif
  return {.zfp = portable::kZfp, .lattice = portable::kLattice, .measure_zfp = portable::measure_zfp};
}

void encode_units(const Plan& plan, Isa isa, const Region& source, uint32_t first_unit,
                  std::span<UnitLength> lengths, std::byte* stream) {
  const DefaultFloatEnvironment environment;
  if (plan.coded.codec == Codec::zfp)
    return code_for(isa).zfp.encode(plan.zfp, source, first_unit, lengths, stream);
  code_for(isa).lattice.encode(plan.lattice, source, first_unit, lengths, stream);
}

bool decode_units(const Plan& plan, Isa isa, WordReader stream, uint32_t first_unit,
                  std::span<const UnitSpan> spans, const Region& region) {
  const DefaultFloatEnvironment environment;
  if (plan.coded.codec == Codec::zfp)
    return code_for(isa).zfp.decode(plan.zfp, stream, first_unit, spans, region);
  return code_for(isa).lattice.decode(plan.lattice, stream, first_unit, spans, region);
}

uint32_t measure_units(const Plan& plan, Isa isa, WordReader stream, uint32_t bit, uint32_t first_unit,
                       std::span<UnitLength> lengths) {
  const zfp::Grid& grid = plan.zfp.grid;
  const uint32_t blocks =
      lesser(grid.blocks - first_unit * grid.unit_blocks, lengths.size() * grid.unit_blocks);
  return code_for(isa).measure_zfp(plan.zfp, stream, bit, blocks, lengths.data());
}

size_t stream_capacity(const Plan& plan, uint32_t units) {
  // A zfp plane that is written and then cut off, and the look-ahead of writer and reader.
  constexpr size_t kSlackBytes = 128;
  return units * (plan.coded.codec == Codec::zfp ? longest_zfp_unit(plan.zfp) : longest_tile(plan.lattice)) +
         kSlackBytes;
}

uint32_t unit_bytes(const Plan& plan) {
  return plan.coded.codec == Codec::zfp ? zfp_unit_cells(plan.zfp) * plan.zfp.element_size
                                        : size_t{plan.lattice.tiling.cells} * plan.lattice.number.size;
}

}  // namespace h5warp
