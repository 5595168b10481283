# What the tests and the benchmark share.
add_library(h5warp_support STATIC chunks.cpp libzfp.cpp)
target_include_directories(h5warp_support SYSTEM PRIVATE ${ZFP_INCLUDE_DIR})
target_link_libraries(h5warp_support PUBLIC h5warp_direct PRIVATE ${ZFP_LIBRARY})
if(H5WARP_HAS_CUDA)
  target_sources(h5warp_support PRIVATE device.cpp)
  target_compile_definitions(h5warp_support PUBLIC H5WARP_HAS_CUDA)
endif()
