cmake_minimum_required(VERSION 3.25)
project(h5warp VERSION 0.1.0 LANGUAGES C CXX)

set(H5WARP_CUDA AUTO CACHE STRING "Build the GPU decoder: AUTO (if there is a CUDA Toolkit), ON or OFF")
option(H5WARP_TESTS "Build the tests and examples (needs GoogleTest)" OFF)
option(H5WARP_BENCH "Build the benchmark" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)  # Static libraries need not wait for the slow SIMD objects to compile.

# A fused multiply-add rounds differently, and only some processors have one.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-ffp-contract=off;-fno-semantic-interposition>")
include_directories(${PROJECT_SOURCE_DIR})

include(cmake/Cuda.cmake)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)

add_subdirectory(codec)
if(H5WARP_HAS_CUDA)
  add_subdirectory(kernels)
endif()
add_subdirectory(direct)
add_subdirectory(hdf5)
add_subdirectory(filter)

if(H5WARP_TESTS OR H5WARP_BENCH)
  add_subdirectory(tests/support)
endif()
if(H5WARP_TESTS)
  add_subdirectory(tests)
  add_subdirectory(h5examples)
endif()
if(H5WARP_BENCH)
  add_subdirectory(bench)
endif()
