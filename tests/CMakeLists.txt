find_package(GTest REQUIRED)
add_compile_options(-O1)  # Halves the time to build the tests.

# What the tests and the fuzzer share.
add_library(h5warp_fixtures STATIC
  fixtures/compact_samples.cpp fixtures/decoders.cpp fixtures/lattice_samples.cpp fixtures/promises.cpp
  fixtures/samples.cpp fuzz/seeds.cpp fuzz/targets.cpp fuzz/trial.cpp)
target_link_libraries(h5warp_fixtures PUBLIC h5warp_filter h5warp_support GTest::gtest)

set_source_files_properties(fuzz/pipelines.cpp PROPERTIES
  COMPILE_DEFINITIONS H5WARP_PIPELINES="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/pipelines.h5")

add_executable(h5warp_tests
  array/array_test.cpp
  capi/capi_test.cpp
  codec/compact_test.cpp codec/fast_paths_test.cpp codec/index_test.cpp codec/lattice_values_test.cpp
  codec/libzfp_test.cpp codec/patches_test.cpp codec/settings_test.cpp codec/size_bounds_test.cpp
  engine/batch_test.cpp engine/damage_test.cpp engine/division_test.cpp engine/host_test.cpp
  engine/large_test.cpp engine/malformed_test.cpp engine/staging_test.cpp engine/zfp_stream_test.cpp
  fixtures/golden.cpp
  foreign/pipeline_test.cpp foreign/refusals_test.cpp fuzz/pipelines.cpp
  fuzz/replay_test.cpp
  process/fork_test.cpp process/growth_test.cpp)
if(H5WARP_HAS_CUDA)
  target_sources(h5warp_tests PRIVATE gpu/encode_test.cpp gpu/gpu_test.cpp gpu/scan_test.cpp process/full_gpu_test.cpp)
endif()
target_compile_definitions(h5warp_tests PRIVATE H5WARP_GOLDEN="${CMAKE_CURRENT_SOURCE_DIR}/golden/")
target_link_libraries(h5warp_tests PRIVATE h5warp h5warp_fixtures HDF5::HDF5 GTest::gmock GTest::gtest_main)

add_executable(close_and_reuse python/close_and_reuse.c)
target_link_libraries(close_and_reuse PRIVATE h5warp HDF5::HDF5)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a
    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_executable(h5warp_fuzzer fuzz/environment.cpp fuzz/fuzzer.cpp fuzz/pipelines.cpp)
  target_link_libraries(h5warp_fuzzer PRIVATE h5warp_fixtures HDF5::HDF5 ${libfuzzer})
endif()

add_subdirectory(kernels)

# ThreadSanitizer needs its own objects. To be quick they are one file, with no optimiser and no CUDA. The codecs'
# vector code, which has no threads or state, is the ordinary build's.
add_executable(h5warp_races EXCLUDE_FROM_ALL process/race_test.cpp ${PROJECT_SOURCE_DIR}/engine/no_cuda.cpp ${PROJECT_SOURCE_DIR}/array/no_cuda.cpp)
foreach(library h5warp h5warp_filter h5warp_hdf5 h5warp_array h5warp_engine h5warp_foreign h5warp_io h5warp_platform h5warp_codec)
  get_target_property(folder ${library} SOURCE_DIR)
  get_target_property(sources ${library} SOURCES)
  list(FILTER sources EXCLUDE REGEX "cuda")
  list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/$]")
  target_sources(h5warp_races PRIVATE ${sources})
endforeach()
target_include_directories(h5warp_races PRIVATE ${PROJECT_SOURCE_DIR}/capi)
target_compile_options(h5warp_races PRIVATE -O0 -g1 -fsanitize=thread)
target_link_options(h5warp_races PRIVATE -fsanitize=thread)
target_link_libraries(h5warp_races PRIVATE h5warp_filter_libraries HDF5::HDF5 GTest::gtest_main ${CMAKE_DL_LIBS})
set_target_properties(h5warp_races PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# GoogleTest's headers take longer to compile than most tests do.
set_target_properties(h5warp_fixtures h5warp_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
