// What must hold for any chunk at all.
#pragma once

#include "tests/fixtures/decoders.hpp"
#include "tests/fuzz/targets.hpp"

namespace h5warp::fuzz {

// Nothing if the target refuses the input.
std::optional<Trial> trial_of(const Target& target, Input input);

// By the portable code. Nothing if the chunk is refused.
std::optional<Bytes> expected_values(const Trial& trial);

// The decoder refuses the same or gives the same bits, for the whole chunk and for a box within it.
testing::AssertionResult agrees(const DecodePath& decoder, const Trial& trial,
                                const std::optional<Bytes>& expected);

// Those in that target's folder of H5WARP_CORPUS or, without that variable, seeded mutations of its seeds.
std::vector<Bytes> inputs_to_replay(std::string_view target, std::vector<Bytes> (*seeds)());

}  // namespace h5warp::fuzz
