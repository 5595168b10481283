#include "direct/requests.hpp"

#include <string>

#include "codec/error.hpp"

namespace h5warp {

void check_requests(const ChunkSpec& spec, std::span<const DecodeRequest> requests) {
  for (size_t i = 0; i < requests.size(); ++i) {
    const Region& region = requests[i].region;
    for (int axis = 0; axis < kAxes; ++axis) {
      if (region.begin[axis] > region.end[axis] || region.end[axis] > spec.shape[axis])
        refuse_request(i, "its box is not within the chunk");
    }
    if (requests[i].chunk == nullptr && requests[i].chunk_size != 0) refuse_request(i, "its chunk is null");
    if (region.data == nullptr && element_count(region) != 0) refuse_request(i, "its destination is null");
  }
}

void refuse_request(size_t number, const char* cause) {
  throw Error("request " + std::to_string(number) + ": " + cause);
}

}  // namespace h5warp
