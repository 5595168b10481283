# Chunks for the kernels of other filters. Their code, and the compact lattice's, on the CPU.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost CONFIG QUIET COMPONENTS context)
find_package(ZLIB QUIET)
if(NOT (Boost_FOUND AND ZLIB_FOUND AND H5WARP_DEFLATE_LIBRARY AND H5WARP_LZ4_LIBRARY))
  message(STATUS "h5warp: no kernel is emulated without Boost.Context, zlib, libdeflate and lz4")
  return()
endif()

add_library(h5warp_kernel_cases STATIC crafted.cpp emulated.cpp emulated_compact.cpp trial.cpp writers.cpp ../simt/simt.cpp)
target_compile_options(h5warp_kernel_cases PRIVATE -O2 -fno-strict-aliasing -Wno-sign-compare)
set_target_properties(h5warp_kernel_cases PROPERTIES UNITY_BUILD OFF)  # The emulation defines CUDA's keywords.
target_compile_definitions(h5warp_kernel_cases INTERFACE H5WARP_HAS_KERNEL_CASES)
target_link_libraries(h5warp_kernel_cases
  PUBLIC h5warp_fixtures ZLIB::ZLIB PRIVATE h5warp_filter_libraries Boost::context)
if(H5WARP_HAS_CUDA)
  target_sources(h5warp_kernel_cases PRIVATE on_device.cpp)
endif()

target_sources(h5warp_tests PRIVATE compact_test.cpp foreign_test.cpp)
target_link_libraries(h5warp_tests PRIVATE h5warp_kernel_cases)
if(TARGET h5warp_fuzzer)
  target_link_libraries(h5warp_fuzzer PRIVATE h5warp_kernel_cases)
endif()
