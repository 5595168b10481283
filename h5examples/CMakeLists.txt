add_executable(write_and_read write_and_read.c)
target_link_libraries(write_and_read PRIVATE HDF5::HDF5 m)
