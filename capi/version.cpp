#include "capi/h5warp.h"

uint32_t h5warp_version() { return H5WARP_VERSION; }
