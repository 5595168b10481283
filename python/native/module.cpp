// The package's native half. Ids are h5py's, and their callers hold h5py's lock.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <system_error>

#include "codec/size_bounds.hpp"
#include "direct/array/compress.hpp"
#include "direct/array/read.hpp"
#include "direct/array/resident.hpp"
#include "direct/cpu_encode.hpp"
#include "direct/device_memory.hpp"
#include "direct/environment.hpp"
#include "direct/offload.hpp"
#include "filter/callbacks.hpp"
#include "filter/chunk_filter.hpp"
#include "hdf5/dataset.hpp"
#include "hdf5/element_type.hpp"
#include "hdf5/filter_words.hpp"
#include "hdf5/id.hpp"
#include "hdf5/write.hpp"

namespace nb = nanobind;

namespace h5warp {
namespace {

using Words = std::vector<uint32_t>;
using Strides = std::vector<int64_t>;
using Axis = std::tuple<uint64_t, uint64_t, uint64_t, std::vector<uint64_t>>;
using Target = std::tuple<uintptr_t, Strides, std::optional<int>, uintptr_t, bool>;
using TypeCode = std::tuple<uint8_t, uint8_t>;  // DLPack's code and bits.

Selection selection_of(const std::vector<Axis>& axes) {
  Selection selection;
  selection.reserve(axes.size());
  for (const auto& [start, step, count, list] : axes)
    selection.push_back({.start = start, .step = step, .count = count, .list = list});
  return selection;
}

CUstream_st* stream_of(uintptr_t handle) { return std::bit_cast<CUstream_st*>(handle); }

StridedArray strided(const Target& target) {
  const auto& [address, strides, device, stream, swaps_bytes] = target;
  return {.data = std::bit_cast<std::byte*>(address),
          .strides = strides,
          .device = device,
          .stream = stream_of(stream),
          .swaps_bytes = swaps_bytes};
}

// Runs work(interrupt) without the GIL. Taking that back for a look at the signals may mean a wait, so it is
// rare.
template <class Work>
auto interruptibly(Work work) {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval(50);
  const nb::gil_scoped_release released;
  return work([next = Clock::now() + kInterval]() mutable {
    if (Clock::now() < next) return;
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    next = Clock::now() + kInterval;
  });
}

void bind_errors(nb::module_& module) {
  // The latest registered is tried first.
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const hdf5::LibraryError& error) {
      PyErr_SetString(PyExc_OSError, error.what());
    } catch (const Error& error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    } catch (const std::system_error& error) {
      PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), error.what()).ptr());
    }
  });
  const nb::exception<DamagedChunk> damaged(module, "DamagedChunkError", PyExc_OSError);
  const nb::exception<GpuError> gpu(module, "GpuError", PyExc_RuntimeError);
  const nb::exception<TooSmall> too_small(module, "BufferTooSmallError", PyExc_ValueError);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const TooSmall& error) {
          const nb::object raised = nb::handle(static_cast<PyObject*>(type))(error.what());
          raised.attr("needed") = error.needed();
          PyErr_SetObject(static_cast<PyObject*>(type), raised.ptr());
        }
      },
      too_small.ptr());
}

void bind_library(nb::module_& module) {
  using hdf5::Library;
  module.attr("FILTER_ID") = hdf5::kFilterId;
  module.def("thread_limit", [] { return cpu_options_from_environment().threads; });
  module.def("check_settings", [](const Words& words) { parse_settings(words); });
  nb::class_<Library>(module, "Library")
      .def_static("used_by", &Library::used_by, nb::rv_policy::reference)
      .def("register_filter", &register_filter)
      .def("is_unchanging", &hdf5::is_unchanging)
      .def("settings_to_keep_streams", &hdf5::settings_to_keep_streams)
      .def("lists_wrong_addresses", &hdf5::lists_wrong_addresses)
      .def("is_bfloat16",
           [](const Library& library, hid_t type) {
             const ElementType element = hdf5::element_type_of(library, type);
             return element.kind == Kind::bfloat16 && element.parts == 1;
           })
      .def("size_bounds",
           [](const Library& library, const Words& words, hid_t type, const Coordinates& shape) {
             const SizeBounds bounds = size_bounds(
                 make_spec(parse_settings(words), hdf5::element_type_of(library, type), fold_shape(shape)));
             return std::tuple(bounds.unpatched, bounds.any);
           })
      .def("layout",
           [](const Library& library, const Words& words, hid_t type, const Coordinates& dims,
              const Coordinates& chunks, const nb::bytes& fill) {
             const ElementType element = hdf5::element_type_of(library, type);
             if (fill.size() != element.size) throw Error("the fill value must be one element");
             return make_layout(parse_settings(words), element, dims, chunks,
                                static_cast<const std::byte*>(fill.data()));
           })
      .def("write",
           [](const Library& library, hid_t dataset, hid_t type, const std::vector<Axis>& axes,
              const Target& values) {
             interruptibly([&](const Interrupt& interrupt) {
               hdf5::write_dataset(library, dataset, type, selection_of(axes), strided(values), interrupt);
             });
           })
      .def("store",
           [](const Library& library, hid_t dataset, const Coordinates& corner, const ChunkSource& array) {
             interruptibly([&](const Interrupt& interrupt) {
               hdf5::store_resident(library, dataset, corner, array, interrupt);
             });
           })
      .def(
          "open",
          [](const Library& library, hid_t dataset, hid_t type,
             const std::optional<std::vector<Axis>>& only) {
            const Selection selection = selection_of(only.value_or(std::vector<Axis>{}));
            return hdf5::open_dataset(library, dataset, type, only ? &selection : nullptr);
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::call_guard<nb::gil_scoped_release>());
}

// Freeing a device's memory waits for all of its work, which may include a callback that needs the GIL.
template <class T>
std::shared_ptr<T> freed_without_gil(std::shared_ptr<T> owner) {
  auto* const address = owner.get();
  return {address, [owner = std::move(owner)](const void*) mutable {
            const nb::gil_scoped_release released;
            owner.reset();
          }};
}

std::tuple<std::shared_ptr<ChunkSource>, uint64_t> with_size(const std::shared_ptr<ListedSource>& resident) {
  return {resident->memory_device() ? freed_without_gil(resident) : resident, resident->stored_bytes()};
}

void bind_layout(nb::module_& module) {
  using Bytes = std::optional<std::tuple<uintptr_t, size_t>>;
  static constexpr auto kSpanOf = [](const Bytes& bytes) {
    return bytes
               ? std::optional(std::span(std::bit_cast<std::byte*>(std::get<0>(*bytes)), std::get<1>(*bytes)))
               : std::nullopt;
  };
  nb::class_<ArrayLayout>(module, "Layout")
      .def("budget_sizes",
           [](const ArrayLayout& layout) {
             const BudgetSizes sizes = budget_sizes(layout);
             return std::tuple(sizes.unpatched, sizes.any, sizes.scratch);
           })
      .def(
          "compress",
          [](const ArrayLayout& layout, const Target& values, const Bytes& out, const Bytes& scratch) {
            return with_size(interruptibly([&](const Interrupt& interrupt) {
              return compress(layout, strided(values), {.out = kSpanOf(out), .scratch = kSpanOf(scratch)},
                              interrupt);
            }));
          },
          nb::arg(), nb::arg().none(), nb::arg().none());
}

void bind_source(nb::module_& module) {
  using Corners = nb::ndarray<const uint64_t, nb::c_contig, nb::device::cpu>;
  nb::class_<ChunkSource>(module, "Source")
      .def_prop_ro("calls_hdf5", [](const ChunkSource& source) { return !source.serves_any_thread(); })
      .def_prop_ro("chunks", [](const ChunkSource& source) { return source.layout().chunk_dims; })
      .def("read",
           [](const ChunkSource& source, const std::vector<Axis>& axes, const Target& target) {
             interruptibly([&](const Interrupt& interrupt) {
               read_array(source, selection_of(axes), strided(target), interrupt);
             });
           })
      .def("gather",
           [](const ChunkSource& source, const Corners& corners, const Coordinates& shape,
              const Target& target) {
             interruptibly([&](const Interrupt& interrupt) {
               gather_boxes(source, {corners.data(), corners.size()}, shape, strided(target), interrupt);
             });
           })
      .def(
          "load",
          [](const ChunkSource& source, std::optional<int> device) {
            return with_size(interruptibly(
                [&](const Interrupt& interrupt) { return load_resident(source, device, interrupt); }));
          },
          nb::arg().none());
}

// From NumPy's letter for the kind. Times, text and records are no quantities that a bound could apply to.
ElementType element_type(char letter, uint32_t size, bool big_endian) {
  ElementType type{.size = size, .big_endian = big_endian, .parts = letter == 'c' ? 2U : 1U};
  if (letter == 'u') type.kind = Kind::unsigned_integer;
  if (letter == 'i') type.kind = Kind::signed_integer;
  if (letter == 'f' || letter == 'c') type.kind = Kind::ieee_float;
  return is_valid(type) ? type : opaque_bytes(size);
}

// One chunk on its own, for containers other than HDF5. Zarr calls these on its own threads, maybe while the
// caller holds h5py's lock, so they must not need that.
void bind_chunks(nb::module_& module) {
  using Input = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  using Output = nb::ndarray<uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  static constexpr auto kBytesOf = [](const Input& input) {
    return std::as_bytes(std::span(input.data(), input.size()));
  };
  module.def("encode_chunk", [](const Words& words, const std::tuple<char, uint32_t, bool>& dtype,
                                const Coordinates& shape, const Input& values) {
    const ChunkSpec spec =
        make_spec(parse_settings(words), std::apply(element_type, dtype), fold_shape(shape));
    if (values.size() != raw_bytes(spec)) throw Error("the values must be one whole chunk");
    const EncodedChunk chunk = interruptibly([&](const Interrupt&) {
      return EncodedChunk(spec, kBytesOf(values), cpu_options_from_environment());
    });
    nb::bytes bytes(nullptr, chunk.size());
    interruptibly([&, out = PyBytes_AsString(bytes.ptr())](const Interrupt&) {
      chunk.write(reinterpret_cast<std::byte*>(out));
    });
    return bytes;
  });
  module.def("decoded_size", [](const Input& chunk) { return raw_bytes(spec_in(kBytesOf(chunk))); });
  module.def(
      "decode_chunk",
      [](const Input& chunk, const Output& values) {
        const ChunkSpec spec = spec_in(kBytesOf(chunk));
        if (values.size() != raw_bytes(spec)) {
          throw Error("out has " + std::to_string(values.size()) + " bytes, but the chunk's values have " +
                      std::to_string(raw_bytes(spec)));
        }
        decode_chunk(spec, kBytesOf(chunk), reinterpret_cast<std::byte*>(values.data()));
      },
      nb::arg(), nb::arg().noconvert(), nb::call_guard<nb::gil_scoped_release>());
}

// DLPack 1's wrapper. Not every nanobind knows it, and none tells its flags.
struct VersionedTensor {
  static constexpr uint64_t kReadOnly = 1;
  static constexpr uint64_t kCopied = 2;

  uint32_t major_version;
  uint32_t minor_version;
  void* context;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};

// Gives the address, the shape, the strides in elements unless it is packed, the type, and whether writing
// there is allowed and reaches the array. The capsule stays unused, and so keeps the memory alive.
auto look_into_dlpack(const nb::capsule& capsule) {
  const nb::dlpack::dltensor* tensor = nullptr;
  bool writable = true;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    tensor = static_cast<const nb::dlpack::dltensor*>(capsule.data());
  } else if (const auto* versioned = static_cast<const VersionedTensor*>(capsule.data());
             PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0 && versioned->major_version == 1) {
    tensor = &versioned->tensor;
    writable = (versioned->flags & (VersionedTensor::kReadOnly | VersionedTensor::kCopied)) == 0;
  } else {
    throw nb::buffer_error("__dlpack__ gave no tensor of DLPack 0 or 1");
  }
  if (tensor->dtype.lanes != 1) throw nb::type_error("DLPack's vector types are not supported");
  const auto each_axis = [&](const int64_t* values) { return Strides(values, values + tensor->ndim); };
  return std::tuple(std::bit_cast<uintptr_t>(tensor->data) + tensor->byte_offset, each_axis(tensor->shape),
                    tensor->strides != nullptr ? std::optional(each_axis(tensor->strides)) : std::nullopt,
                    TypeCode(tensor->dtype.code, tensor->dtype.bits), writable);
}

struct DeviceMemory {
  std::shared_ptr<std::byte[]> bytes;
  int device;
};

void bind_device(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  module.def("started_gpu", &started_gpu);
  module.def(
      "wait_for_stream", [](int device, uintptr_t stream) { wait_for_stream(device, stream_of(stream)); },
      without_gil);
  module.def("wait_for_device", &wait_for_device, without_gil);
  nb::class_<StreamMark>(module, "StreamMark")
      .def("__init__", [](StreamMark* mark, int device,
                          uintptr_t stream) { new (mark) StreamMark(device, stream_of(stream)); })
      .def("wait", &StreamMark::wait, without_gil)
      .def("make_stream_wait",
           [](const StreamMark& mark, uintptr_t stream) { mark.make_stream_wait(stream_of(stream)); });
  nb::class_<DeviceMemory>(module, "DeviceMemory")
      .def("__init__",
           [](DeviceMemory* memory, uint64_t bytes, int device) {
             auto owner = interruptibly([&](const Interrupt&) { return allocate_on_device(bytes, device); });
             new (memory) DeviceMemory{.bytes = freed_without_gil(std::move(owner)), .device = device};
           })
      .def_prop_ro("address",
                   [](const DeviceMemory& memory) { return std::bit_cast<uintptr_t>(memory.bytes.get()); })
      .def("to_dlpack", [](const DeviceMemory& memory, const std::vector<size_t>& shape, TypeCode type) {
        const nb::dlpack::dtype dtype{.code = std::get<0>(type), .bits = std::get<1>(type), .lanes = 1};
        return nb::ndarray<>(memory.bytes.get(), shape.size(), shape.data(), nb::find(memory), nullptr, dtype,
                             nb::device::cuda::value, memory.device);
      });

  module.def("look_into_dlpack", &look_into_dlpack);
}

}  // namespace
}  // namespace h5warp

NB_MODULE(_native, module) {     // NOLINT: nanobind's macro.
  nb::set_leak_warnings(false);  // The workers of data loaders still hold their arrays when they exit.
  h5warp::bind_errors(module);
  h5warp::bind_source(module);
  h5warp::bind_layout(module);
  h5warp::bind_library(module);
  h5warp::bind_chunks(module);
  h5warp::bind_device(module);
}
