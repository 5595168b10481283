#include "codec/zfp/cpu/cpu_codec.hpp"

#include "codec/zfp/patch_reader.hpp"

namespace h5warp::zfp {

CpuCodec cpu_codec([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx512) return avx512::kCodec;
  if (isa == Isa::avx2) {
    // Zen 1 and 2 run PEXT and PDEP in microcode, and the AVX2 encoder needs both for each bit plane.
    const CpuCodec& encoding = __builtin_cpu_is("amdfam17h") ? portable::kCodec : avx2::kCodec;
    return {.encode = encoding.encode, .decode = avx2::kCodec.decode};
  }
#endif
  return portable::kCodec;
}

size_t stream_capacity(const Plan& plan, uint32_t units) {
  // A plane that is written and then cut off, and the look-ahead of writer and reader.
  constexpr size_t kSlackBytes = 128;
  const size_t cells = size_t{plan.grid.unit_blocks} << 2 * plan.grid.rank;
  const size_t value_bits = size_t{8} * plan.element_size;
  const size_t patch_bits =
      kPatchCountBits + kMaxPatches * (kSourceBits + 1 + cells + value_bits) + cells * value_bits;
  return units * divide_up(patch_bits + size_t{plan.grid.unit_blocks} * plan.longest_block, 8) + kSlackBytes;
}

}  // namespace h5warp::zfp
