// Arbitrary text as the value of every environment variable that we parse.
#pragma once

#include "tests/support/chunks.hpp"

namespace h5warp::fuzz {

// It changes the environment for good. Throws std::logic_error if the text is taken for what it does not say.
void try_environment(std::span<const std::byte> input);

std::vector<Bytes> environment_seeds();

}  // namespace h5warp::fuzz
