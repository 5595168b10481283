#include "hdf5/dataset.hpp"

#include "direct/tuning.hpp"
#include "hdf5/element_type.hpp"
#include "hdf5/id.hpp"
#include "hdf5/stored_dataset.hpp"

namespace h5warp::hdf5 {

std::unique_ptr<ChunkSource> open_dataset(const Library& library, hid_t dataset, hid_t memory_type,
                                          const Selection* only) {
  const StoredDataset stored = inspect_dataset(library, dataset, memory_type, Access::read);
  const uint64_t chunks = stored.layout.chunk_count();
  if (only != nullptr) check_selection(stored.layout, *only);
  if (!stored.is_ours) return open_by_box(stored);

  // Under MPI a flush, or a look at the driver, would need all ranks.
  const bool is_shared = library.uses_mpi(dataset);
  if (!is_shared) stored.flush();
  const bool worth_listing = only == nullptr || chunks / tuning::kChunksListedPerRead <=
                                                    32 + most_touched_chunks(stored.layout, *only);
  std::unique_ptr<ChunkSource> source =
      !is_shared && worth_listing && is_unchanging(library, dataset) ? open_by_address(stored) : nullptr;
  if (!source) source = open_by_chunk(stored);
  return stored.has_streams() ? index_streams(stored, std::move(source)) : std::move(source);
}

std::vector<uint32_t> settings_to_keep_streams(const Library& library, hid_t dataset) {
  const Id type(library, library.H5Dget_type(dataset), "reading the dataset's type");
  const StoredDataset stored = inspect_dataset(library, dataset, type, Access::read);
  // Our zfp codec takes no unsigned integers.
  return stored.layout.spec.type() == element_type_of(library, type) ? stored.stream_settings
                                                                     : std::vector<uint32_t>{};
}

}  // namespace h5warp::hdf5
