// A batch of strided copies. A warp takes a piece of one, and its lanes take neighbouring parts of elements,
// so that whichever side is dense is coalesced.
#include "kernels/tuning.hpp"
#include "kernels/warps.cuh"

namespace h5warp::kernels {
namespace {

template <class Part>
__global__ void copy_kernel(WorkItems items, CopyBatch batch, uint32_t parts) {
  items.take([&](uint64_t number, uint32_t piece) {
    const Copy copy = batch.copies[number];
    const uint32_t first = piece * tuning::kCopiedParts;
    const uint32_t end = lesser(copy.elements() * parts, first + tuning::kCopiedParts);
    for (uint32_t i = first + lane_id(); i < end; i += kWarpSize) {
      const Copy::Offsets offsets = copy.locate(i / parts, batch.lists);
      const Part part = reinterpret_cast<const Part*>(copy.from + offsets.from)[i % parts];
      reinterpret_cast<Part*>(copy.to + offsets.to)[i % parts] =
          copy.swaps_bytes ? with_bytes_swapped(part) : part;
    }
  });
}

}  // namespace

cudaError_t copy_batch(ElementType type, std::span<const Copy> copies, const CopyBatch& batch,
                       const Launch& launch) {
  if (copies.empty()) return cudaSuccess;
  uint32_t most_elements = 0;
  for (const Copy& copy : copies) most_elements = greater(most_elements, copy.elements());
  const ItemShape shape{.requests = copies.size(),
                        .per_request = divide_up(most_elements * type.parts, tuning::kCopiedParts),
                        .block_warps = tuning::kWarpsPerBlock};
  return with_part_size(type.part_size(), [&]<class Part>(Part) {
    return launch_items(copy_kernel<Part>, shape, launch, batch, type.parts);
  });
}

}  // namespace h5warp::kernels
