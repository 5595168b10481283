// An array that stays compressed in host or device memory. It is verified once, as it is loaded.
#pragma once

#include "direct/array/lane.hpp"

namespace h5warp {

// Of chunks that are intact, at their addresses in `memory`.
std::unique_ptr<ListedSource> make_resident(ArrayLayout layout, std::vector<StoredChunk> chunks,
                                            std::shared_ptr<std::byte[]> memory, std::optional<int> device);

std::unique_ptr<ListedSource> load_resident(const ChunkSource& source, std::optional<int> device,
                                            const Interrupt& interrupt = {});

}  // namespace h5warp
