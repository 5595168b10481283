// Arbitrary bytes as a chunk of other filters.
//
// An input is words: the bytes of the values, the number of filters, and for each its id, the number of its
// parameters and those. The stored chunk follows.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "foreign/pipeline.hpp"

namespace h5warp::fuzz {

struct FilteredChunk {
  uint32_t value_bytes;
  foreign::Pipeline pipeline;
  std::span<const std::byte> stored;  // Within the input.
};

// Nothing unless this build has a step for each filter.
std::optional<FilteredChunk> filtered_chunk_in(std::span<const std::byte> input);

// The values, or nothing if it is refused. Throws if the outcome depends on the threads or on what the
// destination held.
std::optional<std::vector<std::byte>> try_pipeline(std::span<const std::byte> input);

// Those of pipelines.h5 that this build decodes.
std::vector<std::vector<std::byte>> pipeline_seeds();
std::vector<std::byte> pipeline_seed(const std::string& name);

// Its group "filtered" has datasets of one chunk. Their attribute "values" names an equal one with only gzip.
const char* pipelines_file();

}  // namespace h5warp::fuzz
