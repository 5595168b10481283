#pragma once

#include <span>

#include "codec/request.hpp"

namespace h5warp {

// Throws unless every box lies within the chunk and every pointer that will be used is set.
void check_requests(const ChunkSpec& spec, std::span<const DecodeRequest> requests);

[[noreturn]] void refuse_request(size_t number, const char* cause);

}  // namespace h5warp
