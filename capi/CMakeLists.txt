add_library(h5warp SHARED arrays.cpp chunks.cpp settings.cpp status.cpp version.cpp)
add_library(h5warp::h5warp ALIAS h5warp)
# Clang leaves the sanitizers' runtime to the program.
if(H5WARP_ELF)
  target_link_options(h5warp PRIVATE $<$<NOT:$<CONFIG:Sanitized>>:LINKER:--no-undefined>)
endif()
target_include_directories(h5warp INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
# The soname stays, whatever the release, since programs that were linked to an earlier one must still load it.
set_target_properties(h5warp PROPERTIES
  PUBLIC_HEADER h5warp.h VERSION ${PROJECT_VERSION} SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
link_with_filter(h5warp)
if(WIN32) # A name other than the plugin's, and the one that MSVC's linker looks for.
  set_target_properties(h5warp PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
elseif(APPLE) # The header makes its structs visible, with their C++ members.
  set_target_properties(h5warp PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(h5warpConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(h5warp.pc.in h5warp.pc @ONLY)

install(TARGETS h5warp EXPORT h5warp
  RUNTIME DESTINATION bin COMPONENT c ARCHIVE DESTINATION lib COMPONENT c
  LIBRARY DESTINATION lib COMPONENT c PUBLIC_HEADER DESTINATION include COMPONENT c)
install(EXPORT h5warp NAMESPACE h5warp:: FILE h5warpConfig.cmake DESTINATION lib/cmake/h5warp COMPONENT c)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/h5warpConfigVersion.cmake DESTINATION lib/cmake/h5warp COMPONENT c)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/h5warp.pc DESTINATION lib/pkgconfig COMPONENT c)
