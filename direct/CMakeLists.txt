add_library(h5warp_direct STATIC
  array/compress.cpp array/cover.cpp array/cpu_lane.cpp array/file.cpp array/file_source.cpp array/lane.cpp
  array/layout.cpp array/read.cpp array/resident.cpp array/slicer.cpp array/source.cpp array/write.cpp
  cpu_copy.cpp cpu_decode.cpp cpu_encode.cpp environment.cpp offload.cpp requests.cpp thread_pool.cpp usable_cpus.cpp
  zfp_stream.cpp)
target_link_libraries(h5warp_direct PUBLIC h5warp_codec Threads::Threads ${CMAKE_DL_LIBS})

if(H5WARP_HAS_CUDA)
  target_sources(h5warp_direct PRIVATE
    cuda/context.cpp cuda/device_memory.cpp cuda/gpu_compress.cpp cuda/gpu_decode.cpp cuda/gpu_lane.cpp
    cuda/gpu_write.cpp cuda/slice_encoder.cpp cuda/storage.cpp cuda/workspace.cpp)
  target_link_libraries(h5warp_direct PUBLIC h5warp_kernels)
else()
  target_sources(h5warp_direct PRIVATE no_cuda.cpp)
endif()
