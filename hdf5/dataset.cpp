#include "hdf5/dataset.hpp"

#include "direct/tuning.hpp"
#include "hdf5/stored_dataset.hpp"

namespace h5warp::hdf5 {

std::unique_ptr<ChunkSource> open_dataset(const Library& library, hid_t dataset, hid_t memory_type,
                                          const Selection* only) {
  const StoredDataset stored = inspect_dataset(library, dataset, memory_type, Access::read);
  const uint64_t chunks = stored.layout.chunk_count();
  if (only != nullptr) check_selection(stored.layout, *only);
  if (!stored.is_ours) return open_by_box(stored);

  stored.flush();
  const bool worth_listing = only == nullptr || chunks / tuning::kChunksListedPerRead <=
                                                    32 + most_touched_chunks(stored.layout, *only);
  std::unique_ptr<ChunkSource> source =
      worth_listing && is_unchanging(library, dataset) ? open_by_address(stored) : nullptr;
  if (!source) source = open_by_chunk(stored);
  return stored.has_streams() ? index_streams(stored, std::move(source)) : std::move(source);
}

}  // namespace h5warp::hdf5
