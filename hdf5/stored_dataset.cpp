#include "hdf5/stored_dataset.hpp"

#include <algorithm>

#include "codec/chunk/container.hpp"
#include "direct/tuning.hpp"
#include "direct/zfp_stream.hpp"
#include "hdf5/dataset.hpp"
#include "hdf5/element_type.hpp"
#include "hdf5/filter_words.hpp"
#include "hdf5/h5z_zfp_words.hpp"
#include "hdf5/id.hpp"
#include "hdf5/new_dataset.hpp"
#include "hdf5/pipeline.hpp"

namespace h5warp::hdf5 {
namespace {

constexpr unsigned kOpenForWriting = 1;  // H5F_ACC_RDWR and H5F_ACC_SWMR_READ, whose macros call the library.
constexpr unsigned kSwmrReader = 0x40;

unsigned intent_of(const Library& library, hid_t dataset) {
  const Id file(library, library.H5Iget_file_id(dataset), "finding the dataset's file");
  unsigned intent = 0;
  check(library.H5Fget_intent(file, &intent), "asking how the file is open");
  return intent;
}

Coordinates dims_of(const Library& library, hid_t dataset) {
  const Id space(library, library.H5Dget_space(dataset), "reading the dataset's shape");
  if (library.H5Sget_simple_extent_type(space) == H5S_NULL)
    throw Error("the dataset has a null dataspace, and so no values");
  Sizes dims(H5S_MAX_RANK);
  dims.resize(
      check(library.H5Sget_simple_extent_dims(space, dims.data(), nullptr), "reading the dataset's shape"));
  return {dims.begin(), dims.end()};
}

// HDF5 leaves the caller's buffer alone where there is no fill, and h5py's starts as zeros.
std::vector<std::byte> fill_of(const Library& library, hid_t properties, hid_t type, size_t size) {
  std::vector<std::byte> fill(size);
  H5D_fill_value_t status{};
  H5D_fill_time_t time{};
  check(library.H5Pfill_value_defined(properties, &status), "reading the fill value");
  check(library.H5Pget_fill_time(properties, &time), "reading the fill value");
  if (status == H5D_FILL_VALUE_USER_DEFINED && time != H5D_FILL_TIME_NEVER)
    check(library.H5Pget_fill_value(properties, type, fill.data()), "reading the fill value");
  return fill;
}

bool differ_in_order_at_most(const Library& library, hid_t stored, hid_t wanted) {
  ElementType twin = element_type_of(library, stored);
  const ElementType type = element_type_of(library, wanted);
  twin.big_endian = type.big_endian;
  return (twin == type && type.kind != Kind::opaque) || library.H5Tequal(stored, wanted) > 0;
}

std::optional<FilterWords> our_words(const StoredDataset& dataset, const PipelineEntry& filter, hid_t type) {
  std::optional<FilterWords> words = FilterWords::from_stored(filter.words);
  if (!words) return words;
  // A later version may learn what a type is that was stored as plain bytes.
  const ElementType actual = element_type_of(dataset.library, type);
  const bool fits =
      words->type.kind == Kind::opaque ? words->type.size == actual.size : words->type == actual;
  if (!fits || words->shape != fold_shape(dataset.layout.chunk_dims))
    throw LibraryError("the dataset's filter parameters are damaged: they have another type or chunk shape");
  return words;
}

std::optional<FilterWords> h5z_zfp_words(StoredDataset& dataset, const PipelineEntry& filter,
                                         hid_t properties, hid_t type) {
  FilterWords words = describe_dataset(dataset.library, properties, type);
  dataset.stream_settings = words.user = settings_of_h5z_zfp(filter.words, words.type, words.shape);
  if (words.user.empty()) return std::nullopt;
  if (is_integer(words.type.kind)) words.type.kind = Kind::signed_integer;  // As libzfp took them.
  return words;
}

// Fills in what it learns, and returns false unless we can code the chunks ourselves.
bool inspect_chunks(StoredDataset& dataset, hid_t properties, Access access) {
  const Library& library = dataset.library;
  if (dataset.layout.chunk_dims.empty()) return false;  // A scalar may list filters, which HDF5 ignores.
  const std::vector<PipelineEntry> pipeline = pipeline_of(library, properties);
  dataset.has_fletcher32 = pipeline.size() == 2 && pipeline[1].id == H5Z_FILTER_FLETCHER32;
  if (pipeline.size() != (dataset.has_fletcher32 ? 2 : 1) || library.read_chunk == nullptr) return false;
  const Id type(library, library.H5Dget_type(dataset.id), "reading the dataset's type");
  if (!differ_in_order_at_most(library, type, dataset.memory_type)) return false;
  std::optional<FilterWords> words;
  if (pipeline[0].id == kFilterId) words = our_words(dataset, pipeline[0], type);
  if (pipeline[0].id == kH5zZfpId && access == Access::read)
    words = h5z_zfp_words(dataset, pipeline[0], properties, type);
  if (!words) return false;

  unsigned options = 0;
  check(library.H5Pget_chunk_opts(properties, &options), "reading the chunk options");
  dataset.has_raw_edges = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
  dataset.layout.spec = words->spec();
  dataset.layout.fill = fill_of(library, properties, type, words->type.size);
  dataset.most_chunk_bytes = stored_bytes(verbatim_words(dataset.layout.spec));
  if (dataset.has_streams()) {
    const uint64_t stream = lesser(largest_stream(make_plan(dataset.layout.spec)), kMaxChunkBytes);
    dataset.most_chunk_bytes = greater(dataset.most_chunk_bytes, stream);
  }
  return true;
}

}  // namespace

Coordinates chunk_dims_of(const Library& library, hid_t properties) {
  if (library.H5Pget_layout(properties) != H5D_CHUNKED) return {};
  Sizes dims(H5S_MAX_RANK);
  dims.resize(check(library.H5Pget_chunk(properties, H5S_MAX_RANK, dims.data()), "reading the chunk shape"));
  return {dims.begin(), dims.end()};
}

Coordinates box_dims(const Coordinates& dims, Coordinates box, uint32_t element_size) {
  double bytes = element_size;
  for (const uint64_t length : box) bytes *= static_cast<double>(length);
  double most_bytes = std::min(tuning::kBoxBytes, tuning::kMostBoxChunks * bytes);
  if (box.empty() || bytes > tuning::kLargestBoxBytes) {
    box.assign(dims.size(), 1);
    bytes = element_size;
    most_bytes = tuning::kBoxBytes;
  }
  for (size_t axis = dims.size(); axis-- > 0;) {
    const auto room = static_cast<uint64_t>(most_bytes / bytes);
    const uint64_t factor = greater(std::min(room, divide_up(dims[axis], box[axis])), 1);
    box[axis] *= factor;
    bytes *= static_cast<double>(factor);
  }
  return box;
}

void StoredDataset::flush() const {
  if (is_writable && library.H5Dflush(id) < 0) fail("flushing the dataset");
}

void StoredDataset::fail(const std::string& action) const {
  throw LibraryError("HDF5 failed while " + action + ": " + library.last_error());
}

uint64_t StoredDataset::size_of_chunk(uint64_t number) const {
  const Library::QuietErrors quiet(library);
  hsize_t size = 0;
  if (library.get_chunk_size(id, to_sizes(layout.corner_of(number)).data(), &size) >= 0) return size;
  // Some versions fail for a chunk that was never written, too.
  const std::string cause = library.last_error();
  if (cause != "chunk address isn't defined" && cause != "chunk storage is not allocated")
    fail("reading the " + layout.describe(number));
  return 0;
}

// HDF5 is not told the buffer's size, and a SWMR writer may have replaced the chunk since we asked. It does
// remember its last answer.
uint32_t StoredDataset::read_chunk(uint64_t number, std::span<std::byte> to) const {
  if (size_of_chunk(number) != to.size())
    throw LibraryError("the " + layout.describe(number) + " changed while it was being read");
  uint32_t mask = 0;
  if (library.read_chunk(id, H5P_DEFAULT, to_sizes(layout.corner_of(number)).data(), &mask, to.data()) < 0)
    fail("reading the " + layout.describe(number));
  return mask;
}

std::optional<StoredChunk> StoredDataset::describe_chunk(uint64_t number, unsigned skipped_filters,
                                                         uint64_t size) const {
  if (has_raw_edges) {
    const Coordinates corner = layout.corner_of(number);
    for (size_t axis = 0; axis < layout.rank(); ++axis) {
      if (layout.dims[axis] - corner[axis] < layout.chunk_dims[axis]) skipped_filters = ~0U;
    }
  }
  const bool raw = (skipped_filters & 1) != 0;
  const bool summed = has_fletcher32 && (skipped_filters & 2) == 0;
  const uint64_t ours = size - (summed ? 4 : 0);
  if (raw ? summed || size != raw_bytes(layout.spec) : ours > most_chunk_bytes) return std::nullopt;
  if (has_streams() && !raw && summed != has_fletcher32) return std::nullopt;
  // Our own checksums cover all that Fletcher's does, but a stream has no other.
  return StoredChunk{.number = number,
                     .size = static_cast<uint32_t>(has_streams() ? size : ours),
                     .form = raw ? StoredChunk::Form::raw : StoredChunk::Form::coded};
}

StoredDataset inspect_dataset(const Library& library, hid_t dataset, hid_t memory_type, Access access) {
  library.require_functions();
  const Id properties(library, library.H5Dget_create_plist(dataset), "opening the dataset");
  if (library.H5Tdetect_class(memory_type, H5T_VLEN) > 0 ||
      library.H5Tdetect_class(memory_type, H5T_REFERENCE) > 0 ||
      library.H5Tis_variable_str(memory_type) > 0) {
    throw Error("variable-length data and references can only go through HDF5 itself");
  }
  StoredDataset stored{
      .library = library, .id = dataset, .memory_type = memory_type, .layout = {}, .stream_settings = {}};
  ArrayLayout& layout = stored.layout;
  layout.dims = dims_of(library, dataset);
  layout.chunk_dims = chunk_dims_of(library, properties);

  stored.is_writable = (intent_of(library, dataset) & kOpenForWriting) != 0;
  stored.is_ours = inspect_chunks(stored, properties, access);
  if (!stored.is_ours) {
    const ElementType type = element_type_of(library, memory_type);
    layout.chunk_dims = box_dims(layout.dims, layout.chunk_dims, type.size);
    layout.spec = make_spec({}, type, fold_shape(layout.chunk_dims));
  }
  return stored;
}

bool is_unchanging(const Library& library, hid_t dataset) {
  return (intent_of(library, dataset) & (kOpenForWriting | kSwmrReader)) == 0;
}

}  // namespace h5warp::hdf5
