#include "python/native/source.hpp"

#include <nanobind/stl/string.h>

#include "array/joined.hpp"
#include "array/reading.hpp"
#include "array/resident.hpp"
#include "io/remote.hpp"
#include "python/native/arguments.hpp"
#include "python/native/gil.hpp"

namespace nb = nanobind;

namespace h5warp {
namespace {

nb::handle h5py_lock;  // The package sets it as it is imported.

std::shared_ptr<void> hold_h5py_lock() {
  WithoutGil::with_gil([] { h5py_lock.attr("acquire")(); });
  return {h5py_lock.ptr(), [](PyObject* lock) {
            WithoutGil::with_gil([&] { Py_XDECREF(PyObject_CallMethod(lock, "release", nullptr)); });
          }};
}

// Runs work(caller) without the GIL.
template <class Work>
auto as_caller(Work work) {
  return interruptibly([&](auto interrupt) {
    return work(Caller{.interrupt = std::ref(interrupt), .lock_hdf5 = hold_h5py_lock});
  });
}

void read(const Source& source, const Selection& selection, const StridedArray& destination) {
  as_caller([&](const Caller& caller) {
    const auto rest = [](hdf5::Dataset* dataset) { dataset->rest(); };
    const std::unique_ptr<hdf5::Dataset, decltype(rest)> casual(
        source.is_casual ? source.dataset.get() : nullptr, rest);
    read_array(*source.array(&selection, caller), selection, destination, caller);
  });
}

// One that needs no call into HDF5, if reading the selection makes it worth having.
std::optional<Source> detached(const Source& source, const Axes& axes) {
  const Selection selection = selection_of(axes);
  const auto array = as_caller([&](const Caller& caller) { return source.array(&selection, caller); });
  return array->stands_alone() ? std::optional(Source{.fixed = array}) : std::nullopt;
}

// What is most often between brackets: integers, slices and an ellipsis. Nothing for all else, and for
// mistakes.
class PlainKey {
 public:
  static std::optional<PlainKey> parse(nb::handle key, const Coordinates& dims) {
    const bool is_tuple = PyTuple_CheckExact(key.ptr());
    const size_t count = is_tuple ? PyTuple_GET_SIZE(key.ptr()) : 1;
    PlainKey plain(dims);
    size_t axis = 0;
    bool has_ellipsis = false;
    for (size_t i = 0; i < count; ++i) {
      PyObject* item = is_tuple ? PyTuple_GET_ITEM(key.ptr(), i) : key.ptr();
      if (item == Py_Ellipsis && !std::exchange(has_ellipsis, true) && count - 1 <= dims.size()) {
        axis += dims.size() - (count - 1);
      } else if (axis == dims.size() || !plain.narrow(std::exchange(axis, axis + 1), item)) {
        PyErr_Clear();
        return std::nullopt;
      }
    }
    return plain;
  }

  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] nb::tuple shape() const {
    auto shape = nb::steal<nb::tuple>(
        PyTuple_New(static_cast<Py_ssize_t>(selection_.size()) - std::popcount(dropped_)));
    for (size_t axis = 0, at = 0; axis < selection_.size(); ++axis) {
      if ((dropped_ >> axis & 1) == 0)
        PyTuple_SET_ITEM(shape.ptr(), at++, nb::int_(selection_[axis].count).release().ptr());
    }
    return shape;
  }

 private:
  explicit PlainKey(const Coordinates& dims) : selection_(select_all(dims)) {}

  bool narrow(size_t number, PyObject* item) {
    AxisSelection& axis = selection_[number];
    const auto length = static_cast<Py_ssize_t>(axis.count);
    if (length < 0) return false;
    if (PySlice_Check(item)) {
      Py_ssize_t start = 0;
      Py_ssize_t stop = 0;
      Py_ssize_t step = 0;
      if (PySlice_Unpack(item, &start, &stop, &step) != 0 || step < 1) return false;
      axis.count = PySlice_AdjustIndices(length, &start, &stop, step);
      axis.start = start;
      axis.step = axis.count > 1 ? step : 1;
      return true;
    }
    if (PyIndex_Check(item) == 0 || PySequence_Check(item) != 0) return false;
    const Py_ssize_t index = PyNumber_AsSsize_t(item, nullptr);
    if (PyErr_Occurred() != nullptr || index < -length || index >= length) return false;
    axis.start = index < 0 ? index + length : index;
    axis.count = 1;
    dropped_ |= uint64_t{1} << number;
    return true;
  }

  Selection selection_;
  uint64_t dropped_ = 0;
};

// Reads into a new NumPy array with no Python in between, which would take longer than a small read does.
struct QuickReader {
  Source source;
  Coordinates dims;
  nb::object empty;  // NumPy's.
  nb::object dtype;
  uint32_t element_size;
  uint64_t most_bytes;

  [[nodiscard]] double bytes_in(const PlainKey& key) const {
    double bytes = element_size;
    for (const AxisSelection& axis : key.selection()) bytes *= static_cast<double>(axis.count);
    return bytes;
  }

  // Negative unless the key is plain.
  [[nodiscard]] double bytes_of(nb::handle key) const {
    const std::optional<PlainKey> plain = PlainKey::parse(key, dims);
    return plain ? bytes_in(*plain) : -1;
  }

  [[nodiscard]] nb::object get(nb::handle key) const {
    const std::optional<PlainKey> plain = PlainKey::parse(key, dims);
    if (!plain) return nb::none();
    if (bytes_in(*plain) > static_cast<double>(most_bytes)) return nb::none();

    const nb::tuple lengths = plain->shape();
    const nb::object values = empty(lengths, dtype);
    Py_buffer buffer{};
    if (PyObject_GetBuffer(values.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
    auto* data = static_cast<std::byte*>(buffer.buf);
    PyBuffer_Release(&buffer);
    read(source, plain->selection(),
         {.data = data, .strides = packed_strides(shape_of(plain->selection()), element_size), .device = {}});
    return lengths.empty() ? values[lengths] : values;
  }
};

// `fetch` takes a list of (position, size), and gives the bytes of each.
std::shared_ptr<const ByteSource> remote_source(nb::object fetch, uint64_t size) {
  const auto call = [fetch = shared_with_any_thread(std::move(fetch))](std::span<const Transfer> requests) {
    WithoutGil::with_gil([&] {
      nb::list ranges;
      for (const Transfer& each : requests) ranges.append(nb::make_tuple(each.position, each.size));
      const auto replies = nb::cast<std::vector<nb::bytes>>((*fetch)(ranges));
      for (size_t i = 0; i < requests.size(); ++i) {
        if (replies.at(i).size() != requests[i].size)
          throw Error("internal error: a reply has another size than its request");
        std::memcpy(requests[i].to, replies[i].data(), requests[i].size);
      }
    });
  };
  return std::make_shared<RemoteSource>(call, size);
}

// `open` takes a part's number, and gives its source and whatever keeps that valid.
Source join(const ArrayLayout& layout, size_t axis, const Coordinates& lengths,
            const std::vector<std::string>& names, nb::object open) {
  std::vector<Member> members;
  std::vector<size_t> numbers;
  Selection place = select_all(layout.dims);
  for (size_t part = 0; part < lengths.size(); place[axis].start += lengths[part++]) {
    place.at(axis).count = lengths[part];
    if (element_count(place) == 0) continue;
    members.push_back({.place = place, .name = names.at(part)});
    numbers.push_back(part);
  }
  const auto open_member = [numbers, open = shared_with_any_thread(std::move(open))](size_t member,
                                                                                     const Caller& caller) {
    Source source;
    std::shared_ptr<nb::object> owner;
    WithoutGil::with_gil([&] {
      owner = shared_with_any_thread((*open)(numbers[member]));
      source = nb::cast<Source>((*owner)[0]);
    });
    std::shared_ptr<const Array> array = source.array(nullptr, caller);
    if (!array->stands_alone())
      array = {std::make_shared<std::tuple<decltype(owner), decltype(array)>>(owner, array), array.get()};
    return View{.array = array, .window = select_all(array->layout().dims)};
  };
  return {.fixed = std::make_shared<JoinedArray>(layout, std::move(members), open_member, false)};
}

void bind_ways_in(nb::class_<Source>& type) {
  type.def_static(
          "of_dataset",
          [](const hdf5::Library& library, hid_t id, hid_t type, bool is_casual,
             std::optional<std::tuple<nb::object, uint64_t>> remote) {
            auto bytes = remote ? std::apply(remote_source, *remote) : nullptr;
            return Source{.fixed = nullptr,
                          .dataset = std::make_shared<hdf5::Dataset>(library, id, type, std::move(bytes)),
                          .is_casual = is_casual};
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_static("of_values",
                  [](const ArrayLayout& layout, uintptr_t address) {
                    return Source{.fixed = std::make_shared<ContiguousArray>(
                                      layout, std::make_shared<MemorySource>(std::nullopt), address)};
                  })
      .def_static("join", &join);
}

}  // namespace

Source Source::resident(std::shared_ptr<const Array> array, std::optional<int> device) {
  return {.fixed = device ? freed_without_gil(std::move(array)) : std::move(array)};
}

void bind_source(nb::module_& module) {
  module.def("use_lock", [](nb::handle lock) { h5py_lock = lock.inc_ref(); });
  nb::class_<Source> type(module, "Source");
  bind_ways_in(type);
  type.def_prop_ro("chunks", [](const Source& source) { return source.fixed->layout().chunk_dims; })
      .def_prop_ro("stored_bytes", [](const Source& source) { return source.fixed->stored_bytes(); })
      .def("stored_chunk",
           [](const Source& source, uint64_t number) {
             const std::vector<std::byte> bytes =
                 in_own_format(dynamic_cast<const ChunkedArray&>(*source.fixed), number);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("detached", &detached)
      .def("read", [](const Source& source, const Axes& axes,
                      const Target& target) { read(source, selection_of(axes), strided(target)); })
      .def(
          "gather",
          [](const Source& source, const Positions& corners, const Coordinates& shape, const Target& target) {
            as_caller([&](const Caller& caller) {
              gather_boxes(*source.array(nullptr, caller), {corners.data(), corners.size()}, shape,
                           strided(target), caller);
            });
          })
      .def(
          "load",
          [](const Source& source, std::optional<int> device) {
            return Source::resident(as_caller([&](const Caller& caller) {
                                      return source.array(nullptr, caller)->load(device, caller);
                                    }),
                                    device);
          },
          nb::arg().none());
  nb::class_<QuickReader>(module, "QuickReader")
      .def(nb::init<Source, Coordinates, nb::object, nb::object, uint32_t, uint64_t>())
      .def("bytes_of", &QuickReader::bytes_of, nb::arg().none())
      .def("get", &QuickReader::get, nb::arg().none());
}

}  // namespace h5warp
