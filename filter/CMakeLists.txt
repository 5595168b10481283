add_library(h5warp_plugin MODULE chunk_filter.cpp plugin.cpp)
target_link_libraries(h5warp_plugin PRIVATE h5warp_hdf5)

# nodelete: H5close unloads plugins, but our threads and CUDA's exit handlers point into this one.
target_link_options(h5warp_plugin PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:--no-undefined)

# Alone in its folder, since HDF5 loads every library that it finds there.
set_target_properties(h5warp_plugin PROPERTIES
  OUTPUT_NAME h5warp
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugin
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS h5warp_plugin LIBRARY DESTINATION lib/h5warp/plugin)
