find_package(GTest REQUIRED)

add_executable(h5warp_tests
  fixtures/decoders.cpp fixtures/lattice_samples.cpp fixtures/samples.cpp
  capi/capi_test.cpp
  codec/index_test.cpp codec/lattice_values_test.cpp codec/libzfp_test.cpp codec/patches_test.cpp codec/settings_test.cpp
  codec/size_bounds_test.cpp
  direct/array_test.cpp direct/batch_test.cpp direct/damage_test.cpp direct/host_test.cpp direct/large_test.cpp
  direct/zfp_stream_test.cpp)
if(H5WARP_HAS_CUDA)
  target_sources(h5warp_tests PRIVATE gpu/encode_test.cpp gpu/gpu_test.cpp gpu/scan_test.cpp)
endif()
target_link_libraries(h5warp_tests PRIVATE h5warp h5warp_support HDF5::HDF5 GTest::gmock GTest::gtest_main)
target_compile_options(h5warp_tests PRIVATE -O1)  # Halves the time to build them.
