find_package(GTest REQUIRED)
add_library(h5warp_fuzz OBJECT seeds.cpp targets.cpp trial.cpp ../fixtures/promises.cpp)
target_link_libraries(h5warp_fuzz PUBLIC h5warp_filter h5warp_support GTest::gtest)
target_sources(h5warp_tests PRIVATE replay_test.cpp)
target_link_libraries(h5warp_tests PRIVATE h5warp_fuzz)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a
    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_executable(h5warp_fuzzer fuzzer.cpp ../fixtures/decoders.cpp ../fixtures/lattice_samples.cpp ../fixtures/samples.cpp)
  target_link_libraries(h5warp_fuzzer PRIVATE h5warp_fuzz ${libfuzzer})
endif()
