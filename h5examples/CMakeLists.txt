add_executable(write_and_read write_and_read.c)
target_link_libraries(write_and_read PRIVATE HDF5::HDF5 m)

add_executable(read_to_device read_to_device.c)
target_link_libraries(read_to_device PRIVATE h5warp::h5warp HDF5::HDF5 m)
if(H5WARP_HAS_CUDA)
  target_compile_definitions(read_to_device PRIVATE WITH_CUDA)
  target_link_libraries(read_to_device PRIVATE CUDA::cudart_static)
endif()
