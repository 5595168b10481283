// The plugin's entry points. Nothing runs at load time.
#include <H5PLextern.h>

#include "filter/callbacks.hpp"

H5PL_type_t H5PLget_plugin_type() { return H5PL_TYPE_FILTER; }

const void* H5PLget_plugin_info() { return &h5warp::kFilterClass; }
