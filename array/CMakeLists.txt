add_library(h5warp_array STATIC
  array.cpp chunk_cache.cpp chunked.cpp compactor.cpp compress.cpp cover.cpp joined.cpp layout.cpp excerpts.cpp
  reading.cpp resident.cpp batcher.cpp small_read.cpp write.cpp)
target_link_libraries(h5warp_array PUBLIC h5warp_engine)

if(H5WARP_HAS_CUDA)
  target_sources(h5warp_array PRIVATE cuda/gpu_compress.cpp cuda/gpu_write.cpp cuda/batch_encoder.cpp)
else()
  target_sources(h5warp_array PRIVATE no_cuda.cpp)
endif()
