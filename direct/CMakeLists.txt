add_library(h5warp_direct STATIC
  cpu_decode.cpp cpu_encode.cpp environment.cpp offload.cpp requests.cpp thread_pool.cpp usable_cpus.cpp)
target_link_libraries(h5warp_direct PUBLIC h5warp_codec Threads::Threads ${CMAKE_DL_LIBS})

if(H5WARP_HAS_CUDA)
  target_sources(h5warp_direct PRIVATE cuda/context.cpp cuda/gpu_decode.cpp cuda/workspace.cpp)
  target_link_libraries(h5warp_direct PUBLIC h5warp_kernels)
else()
  target_sources(h5warp_direct PRIVATE no_cuda.cpp)
endif()
