# Enables CUDA as H5WARP_CUDA asks, and sets H5WARP_HAS_CUDA.

set(H5WARP_HAS_CUDA OFF)
if(H5WARP_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    message(STATUS "h5warp: no CUDA Toolkit was found, so this build decodes on the CPU only; "
                   "for the GPU, put nvcc on the PATH and build afresh")
    return()
  endif()
elseif(NOT H5WARP_CUDA)
  message(STATUS "h5warp: H5WARP_CUDA is OFF, so this build decodes on the CPU only")
  return()
endif()

# One architecture and its PTX: that of the first GPU here, or sm_90.
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE capability ERROR_QUIET)
  set(architecture 90)
  if(capability MATCHES "^([0-9]+)\\.([0-9])")
    if("${CMAKE_MATCH_1}${CMAKE_MATCH_2}" GREATER_EQUAL 75)
      set(architecture "${CMAKE_MATCH_1}${CMAKE_MATCH_2}")
    endif()
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "CUDA architectures")
endif()

if(H5WARP_CUDA STREQUAL "AUTO")
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(banner MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 LESS 12)
    message(STATUS "h5warp: the CUDA Toolkit is older than 12, so this build decodes on the CPU only")
    return()
  endif()
endif()

enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
if(CMAKE_VERSION VERSION_LESS 3.25.2) # Debian 12's does not know the flag.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(H5WARP_HAS_CUDA ON)
message(STATUS "h5warp: building the GPU code for architecture ${CMAKE_CUDA_ARCHITECTURES}")

# Off under pip: another nvcc or GPU may spill registers, and a slower kernel is no reason to refuse an install.
string(COMPARE EQUAL "${SKBUILD}" "" outside_pip)
option(H5WARP_STRICT_KERNELS "Fail the build if a kernel uses local memory" ${outside_pip})

set(H5WARP_CUDA_FLAGS --expt-relaxed-constexpr --fmad=false)
if(H5WARP_STRICT_KERNELS)
  list(APPEND H5WARP_CUDA_FLAGS -Xptxas=--warn-on-local-memory-usage,--warn-on-spills,--warning-as-error)
endif()
