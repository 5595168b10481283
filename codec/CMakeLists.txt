add_library(h5warp_codec STATIC
  cpu_codec.cpp element.cpp pieces.cpp plan.cpp settings.cpp size_bounds.cpp spec.cpp stated_spec.cpp touched.cpp
  chunk/checksums.cpp chunk/partitions.cpp
  compact/decoder.cpp compact/tiling.cpp
  compact/encoder/binning.cpp compact/encoder/encoder.cpp compact/encoder/fit.cpp compact/encoder/model_writer.cpp
  compact/encoder/survey.cpp compact/encoder/tile_writer.cpp
  lattice/plan.cpp lattice/tiling.cpp
  simd/isa.cpp
  zfp/plan.cpp)

# The same source for each instruction set. simd/isa.cpp checks for these features at run time.
function(add_isa name)
  add_library(h5warp_${name} OBJECT
    compact/cpu/cpu_target.cpp lattice/cpu/cpu_target.cpp zfp/cpu/cpu_target.cpp zfp/cpu/measure.cpp)
  target_compile_definitions(h5warp_${name} PRIVATE H5WARP_ISA=${name})
  target_compile_options(h5warp_${name} PRIVATE ${ARGN})
  # These checks would more than double the time to compile, and AddressSanitizer finds the bad accesses.
  target_compile_options(h5warp_${name} PRIVATE
    $<$<CONFIG:Sanitized>:-fno-sanitize=alignment,null,object-size,pointer-overflow,vptr>)
  set_target_properties(h5warp_${name} PROPERTIES UNITY_BUILD OFF)  # Each source is large enough to need a core.
  target_sources(h5warp_codec PRIVATE $<TARGET_OBJECTS:h5warp_${name}>)
endfunction()

# A step of the wavefront is several long chains, which GCC otherwise leaves one behind the other.
set_source_files_properties(compact/cpu/cpu_target.cpp PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

add_isa(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mbmi -mbmi2 -mlzcnt -mpopcnt)
  add_isa(avx2 ${avx2_flags})
  add_isa(avx512 ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512vbmi2 -mavx512vpopcntdq)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  add_isa(neon -DH5WARP_NEON_VECTORS)
endif()
