#include "codec/simd/isa.hpp"

namespace h5warp {

const char* name_of(Isa isa) {
  switch (isa) {
    case Isa::avx2: return "avx2";
    case Isa::avx512: return "avx512";
    case Isa::portable: break;
  }
  return "portable";
}

#ifdef __x86_64__

// The features that the build's flags for each target let the compiler use.
bool is_supported(Isa isa) {
  __builtin_cpu_init();
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  if (isa != Isa::avx512) return avx2 || isa == Isa::portable;
  return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vpopcntdq");
}

#else

bool is_supported(Isa isa) { return isa == Isa::portable; }

#endif

Isa fastest_isa() {
  if (is_supported(Isa::avx512)) return Isa::avx512;
  return is_supported(Isa::avx2) ? Isa::avx2 : Isa::portable;
}

}  // namespace h5warp
