#include "hdf5/virtual_dataset.hpp"

#include <algorithm>
#include <filesystem>

#include "array/joined.hpp"
#include "hdf5/by_address.hpp"
#include "hdf5/id.hpp"
#include "hdf5/through_library.hpp"
#include "platform/paths.hpp"

namespace h5warp::hdf5 {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAction = "reading the virtual dataset's sources";

struct Mapping {
  std::string file;
  std::string dataset;
  std::optional<Selection> window;  // Without one, all of it.
};

template <class Get>
std::string text_of(Get get) {
  std::string text(check(get(nullptr, 0), kAction), '\0');
  check(get(text.data(), text.size() + 1), kAction);
  return text;
}

// Nothing unless it has an end, and is positions in steps along each axis.
std::optional<Selection> hyperslab_of(const Library& library, hid_t space) {
  if (library.H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || library.H5Sis_regular_hyperslab(space) <= 0)
    return std::nullopt;
  Selection selection(dims_of(library, space).size());
  std::array<std::array<hsize_t, H5S_MAX_RANK>, 4> numbers{};
  auto& [start, stride, count, block] = numbers;
  check(library.H5Sget_regular_hyperslab(space, start.data(), stride.data(), count.data(), block.data()),
        kAction);
  for (size_t axis = 0; axis < selection.size(); ++axis) {
    const bool is_dense = count[axis] == 1 || stride[axis] == block[axis];
    if (count[axis] == H5S_UNLIMITED || block[axis] == H5S_UNLIMITED || (!is_dense && block[axis] != 1))
      return std::nullopt;
    selection[axis] = {
        .start = start[axis], .step = is_dense ? 1 : stride[axis], .count = count[axis] * block[axis]};
  }
  return selection;
}

bool lies_within(const Selection& selection, const Coordinates& dims) {
  return std::ranges::equal(selection, dims, [](const AxisSelection& axis, uint64_t length) {
    return axis.count != 0 && axis.count_before(length) == axis.count;
  });
}

Coordinates long_axes_of(const Selection& selection) {
  Coordinates lengths = shape_of(selection);
  std::erase(lengths, 1);
  return lengths;
}

// Where HDF5 looks for a source whose name is relative. Nothing if it has been told to look elsewhere first,
// or the file's own name no longer leads to it.
std::optional<fs::path> folder_of(const StoredDataset& dataset, const File& file) {
  const Library& library = dataset.library;
  const Id access(library, library.H5Dget_access_plist(dataset.id), kAction);
  if (!environment_variable("HDF5_VDS_PREFIX").empty() || library.get_virtual_prefix == nullptr ||
      library.get_virtual_prefix(access, nullptr, 0) != 0)
    return std::nullopt;
  const std::string name =
      text_of([&](char* text, size_t size) { return library.H5Fget_name(dataset.id, text, size); });
  const std::optional<FileIdentity> found = FileIdentity::at(name);
  return found && found->is_same_file(file.identity())
             ? std::optional(fs::absolute(path_from(name)).parent_path())
             : std::nullopt;
}

class Sources {
 public:
  Sources(const StoredDataset& dataset, std::optional<fs::path> folder)
      : dataset_(dataset), through_library_(open_by_box(dataset)), folder_(std::move(folder)) {}

  void add(Mapping mapping, Selection place) { mappings_.emplace_back(std::move(mapping), std::move(place)); }

  // Whatever is in doubt is left to HDF5, also a source that is missing or bad.
  View operator()(size_t member, const Caller& caller) const {
    const auto& [mapping, place] = mappings_[member];
    const auto lock = caller.hdf5_lock();
    try {
      const Library::QuietErrors quiet(dataset_.library);
      if (const std::shared_ptr<const Array> array = open(mapping)) {
        const Selection window = mapping.window.value_or(select_all(array->layout().dims));
        if (lies_within(window, array->layout().dims) && long_axes_of(window) == long_axes_of(place))
          return {.array = array, .window = window};
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
    return {.array = through_library_, .window = place};
  }

 private:
  // A path that leads nowhere is tried again beside the virtual dataset, by its last part.
  [[nodiscard]] std::optional<fs::path> find(const fs::path& name) const {
    if (name.is_absolute() && FileIdentity::at(name_from(name))) return name;
    if (!folder_) return std::nullopt;
    return *folder_ / (name.is_absolute() ? name.filename() : name);
  }

  [[nodiscard]] std::shared_ptr<const Array> open(const Mapping& mapping) const {
    const Library& library = dataset_.library;
    const std::optional<fs::path> path = find(path_from(mapping.file));
    const bool is_here = mapping.file == ".";
    // A percent sign starts a pattern.
    if ((mapping.file + mapping.dataset).find('%') != std::string::npos || (!is_here && !path))
      return nullptr;
    const Id own(library, library.H5Iget_file_id(dataset_.id), kAction);
    const Id access(library, library.H5Fget_access_plist(own), kAction);
    const Id file(
        library,
        is_here ? library.H5Iget_file_id(dataset_.id) : library.H5Fopen(name_from(*path).c_str(), 0, access),
        kAction);
    const Id source(library, library.H5Dopen2(file, mapping.dataset.c_str(), H5P_DEFAULT), kAction);
    return open_by_address(inspect_dataset(library, source, dataset_.memory_type, Access::read),
                           file_of(library, source));
  }

  StoredDataset dataset_;
  std::shared_ptr<const Array> through_library_;
  std::optional<fs::path> folder_;
  std::vector<std::pair<Mapping, Selection>> mappings_;
};

}  // namespace

std::shared_ptr<const Array> open_virtual(const StoredDataset& dataset) {
  const Library& library = dataset.library;
  const std::shared_ptr<const File> file = dataset.is_unchanging ? file_of(library, dataset.id) : nullptr;
  if (!file) return nullptr;
  const Id properties(library, library.H5Dget_create_plist(dataset.id), "opening the dataset");
  size_t count = 0;
  check(library.H5Pget_virtual_count(properties, &count), kAction);

  Sources sources(dataset, folder_of(dataset, *file));
  std::vector<Member> members;
  for (size_t number = 0; number < count; ++number) {
    const Id here(library, library.H5Pget_virtual_vspace(properties, number), kAction);
    if (library.H5Sget_select_type(here) == H5S_SEL_NONE) continue;
    const Id there(library, library.H5Pget_virtual_srcspace(properties, number), kAction);
    const auto is_all = [&](hid_t space) { return library.H5Sget_select_type(space) == H5S_SEL_ALL; };
    const std::optional<Selection> place =
        is_all(here) ? select_all(dims_of(library, here)) : hyperslab_of(library, here);
    const Mapping mapping{.file = text_of([&](char* text, size_t size) {
                            return library.H5Pget_virtual_filename(properties, number, text, size);
                          }),
                          .dataset = text_of([&](char* text, size_t size) {
                            return library.H5Pget_virtual_dsetname(properties, number, text, size);
                          }),
                          .window = hyperslab_of(library, there)};
    if (!place || !lies_within(*place, dataset.layout.dims) || (!mapping.window && !is_all(there)))
      return nullptr;
    members.push_back(
        {.place = *place,
         .name = "the source " + mapping.dataset + (mapping.file == "." ? "" : " in " + mapping.file)});
    sources.add(mapping, *place);
  }
  if (members.empty() || may_overlap(members)) return nullptr;
  return std::make_shared<JoinedArray>(dataset.layout, std::move(members), std::move(sources), false);
}

}  // namespace h5warp::hdf5
