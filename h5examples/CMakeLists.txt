add_executable(write_and_read write_and_read.c)
target_link_libraries(write_and_read PRIVATE HDF5::HDF5 m)

add_executable(read_to_device read_to_device.c)
target_link_libraries(read_to_device PRIVATE h5warp::h5warp HDF5::HDF5 m)
if(H5WARP_HAS_CUDA)
  target_compile_definitions(read_to_device PRIVATE WITH_CUDA)
  target_link_libraries(read_to_device PRIVATE CUDA::cudart_static)
endif()

# By pkg-config, which leaves alone the HDF5 that the rest of the build has found.
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(NETCDF QUIET IMPORTED_TARGET netcdf)
  pkg_search_module(PARALLEL_HDF5 QUIET IMPORTED_TARGET hdf5-openmpi)
endif()

if(NETCDF_FOUND)
  add_executable(with_netcdf with_netcdf.c)
  target_link_libraries(with_netcdf PRIVATE PkgConfig::NETCDF m)
endif()

if(PARALLEL_HDF5_FOUND)
  add_executable(with_mpi with_mpi.c)
  add_executable(mpi_cases ${PROJECT_SOURCE_DIR}/tests/python/mpi_cases.c)
  foreach(program with_mpi mpi_cases)
    target_link_libraries(${program} PRIVATE h5warp::h5warp PkgConfig::PARALLEL_HDF5 m)
  endforeach()
endif()
