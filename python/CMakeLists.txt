find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_STATIC NB_SUPPRESS_WARNINGS
  native/device.cpp native/module.cpp native/settings.cpp native/source.cpp)
link_with_filter(_native)
if(WIN32 AND CMAKE_CROSSCOMPILING) # nanobind has asked the wrong system's Python.
  set_target_properties(_native PROPERTIES SUFFIX .pyd)
endif()

# Only pip asks for this component; a plain `cmake --install` leaves it out.
install(TARGETS _native LIBRARY DESTINATION h5warp COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS h5warp_plugin LIBRARY DESTINATION h5warp/plugin COMPONENT python EXCLUDE_FROM_ALL)
