// Ways to read arbitrary bytes as a stored chunk, each of which lets mutations reach one parser.
#pragma once

#include <string_view>

#include "tests/fixtures/samples.hpp"

namespace h5warp::fuzz {

using Input = std::span<const std::byte>;

struct Trial {
  ChunkSpec spec;
  Bytes chunk;   // Its checksums are right.
  Bytes values;  // What it was encoded from, if it was.
};

struct Target {
  std::string_view name;
  // Throws an Error if the input is refused before it becomes a chunk, or would make a large one.
  Trial (*read)(Input input);
  // Valid inputs, for a fuzzer to start from.
  std::vector<Bytes> (*seeds)();
};

inline std::ostream& operator<<(std::ostream& out, const Target& target) { return out << target.name; }

std::span<const Target> all_targets();

}  // namespace h5warp::fuzz
