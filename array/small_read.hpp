// A small read on the host, through its array's cache of decoded chunks.
#pragma once

#include "array/excerpts.hpp"

namespace h5warp {

// Returns false, having read nothing, if the cache does not serve it. `read` reads other excerpts without
// that.
bool read_through_cache(Excerpt& excerpt, const std::function<void(std::span<Excerpt>)>& read);

}  // namespace h5warp
