// The package's native half. Ids are h5py's, and their callers hold h5py's lock.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <system_error>

#include "array/chunked.hpp"
#include "array/compress.hpp"
#include "codec/size_bounds.hpp"
#include "codec/stated_spec.hpp"
#include "engine/cpu_encode.hpp"
#include "engine/decoders/own_format.hpp"
#include "engine/options.hpp"
#include "engine/requests.hpp"
#include "filter/callbacks.hpp"
#include "foreign/parameters.hpp"
#include "hdf5/by_address.hpp"
#include "hdf5/element_type.hpp"
#include "hdf5/filter_words.hpp"
#include "hdf5/h5z_zfp_words.hpp"
#include "hdf5/id.hpp"
#include "hdf5/pipeline.hpp"
#include "hdf5/write.hpp"
#include "python/native/arguments.hpp"
#include "python/native/gil.hpp"
#include "python/native/settings.hpp"
#include "python/native/source.hpp"

namespace nb = nanobind;

namespace h5warp {
namespace {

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

const char* name_of(Kind kind) {
  switch (kind) {
    case Kind::unsigned_integer: return "uint";
    case Kind::signed_integer: return "int";
    case Kind::ieee_float: return "float";
    case Kind::bfloat16: return "bfloat";
    case Kind::opaque:
    case Kind::variable: break;
  }
  return "opaque";
}

auto parts_of(ElementType type) {
  return std::tuple(name_of(type.kind), type.part_size(), type.big_endian, type.parts);
}

void bind_platform(nb::module_& module) {
  module.def("path_of_descriptor", [](int number) { return nb::bytes(Descriptor::path_of(number).c_str()); });
  module.def("library_behind", [](const nb::bytes& path, const char* function) {
    const void* address = SharedLibrary::if_loaded(path.c_str()).find<void>(function);
    if (address == nullptr) throw Error(std::string("no library that is loaded has ") + function);
    return std::bit_cast<uintptr_t>(SharedLibrary::containing(address).handle());
  });
}

void bind_library(nb::module_& module) {
  using hdf5::Library;
  module.attr("FILTER_ID") = hdf5::kFilterId;
  module.attr("H5Z_ZFP_ID") = hdf5::kH5zZfpId;
  module.attr("OTHER_FILTERS") = foreign::known_filters();
  module.def("instruction_set", [] { return name_of(cpu_options_from_environment().isa); });
  module.def("thread_limit", [] { return cpu_options_from_environment().threads; });
  nb::class_<Library>(module, "Library")
      .def_static("used_by", &Library::used_by, nb::rv_policy::reference)
      .def("register_filter", &register_filter)
      .def("is_unchanging", &hdf5::is_unchanging)
      .def("settings_to_keep_streams", &hdf5::settings_to_keep_streams)
      .def("lists_wrong_addresses", &hdf5::lists_wrong_addresses)
      .def("pipeline_of",
           [](const Library& library, hid_t properties) {
             std::vector<std::tuple<int, Words, nb::bytes>> stages;
             for (const hdf5::PipelineEntry& entry : hdf5::pipeline_of(library, properties))
               stages.emplace_back(entry.id, entry.words, nb::bytes(entry.name.c_str()));
             return stages;
           })
      .def("parts_of",
           [](const Library& library, hid_t type) { return parts_of(hdf5::element_type_of(library, type)); })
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
           [](const Library& library, hid_t dataset, hid_t type, const Axes& axes, const Target& values) {
             const Selection selection = selection_of(axes);
             interruptibly([&](const Interrupt& interrupt) {
               hdf5::write_dataset(library, dataset, type, selection, strided(values), interrupt);
             });
           })
      .def("way_to_read", &hdf5::way_to_read)
      // What h5py's driver for Python's files has for its information is the file object.
      .def("file_object",
           [](const Library& library, hid_t dataset, hid_t driver) {
             const void* information = hdf5::driver_information(library, dataset, driver);
             return information != nullptr ? nb::borrow(static_cast<const PyObject*>(information))
                                           : nb::none();
           })
      .def("boxes",
           [](const Library& library, hid_t type, const Coordinates& dims) {
             return box_layout(hdf5::element_type_of(library, type), dims);
           })
      .def("store",
           [](const Library& library, hid_t dataset, const Coordinates& corner, const Source& source) {
             interruptibly([&](const Interrupt& interrupt) {
               hdf5::store_resident(library, dataset, corner, *source.array(nullptr, {}), interrupt);
             });
           });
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
            const StridedArray from = strided(values);
            const Budget budget{.out = kSpanOf(out), .scratch = kSpanOf(scratch)};
            return Source::resident(interruptibly([&](const Interrupt& interrupt) {
                                      return compress(layout, from, budget, interrupt);
                                    }),
                                    from.device);
          },
          nb::arg(), nb::arg().none(), nb::arg().none());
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
                                const Coordinates& shape, const Input& fill, const Input& values) {
    const ElementType element = std::apply(element_type, dtype);
    if (fill.size() != element.size) throw Error("the fill value must be one element");
    const ChunkSpec spec =
        make_layout(parse_settings(words), element, shape, shape, kBytesOf(fill).data()).spec;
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
  // Its parts, as `parts_of` gives a type's, and its folded shape, slowest axis first.
  module.def("describe_chunk", [](const Input& chunk) {
    const ChunkSpec spec = spec_in(kBytesOf(chunk));
    return std::tuple(parts_of(spec.type()), Coordinates(spec.shape.rbegin(), spec.shape.rend()));
  });
  module.def("folded", [](const Coordinates& shape) {
    const Shape folded = fold_shape(shape);
    return Coordinates(folded.rbegin(), folded.rend());
  });
  // The source borrows the chunk's bytes. Each read verifies those that it uses.
  module.def("open_chunk", [](const Input& chunk, const Coordinates& shape) {
    const ChunkSpec spec = spec_in(kBytesOf(chunk));
    if (fold_shape(shape) != spec.shape) throw Error("the chunk holds values of another shape");
    const auto decoders = std::make_shared<Decoders>(spec, std::make_unique<OwnDecoder>(spec));
    const StoredChunk stored{.address = std::bit_cast<uint64_t>(chunk.data()),
                             .size = chunk.size(),
                             .decoder = &decoders->usual()};
    const ArrayLayout layout{
        .dims = shape, .chunk_dims = shape, .spec = spec, .fill = std::vector<std::byte>(spec.element_size)};
    return Source{.fixed = std::make_shared<ListedArray>(
                      layout, decoders, std::make_shared<MemorySource>(std::nullopt), std::vector{stored})};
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
      nb::arg(), nb::arg().noconvert(), nb::call_guard<WithoutGil>());
}

}  // namespace
}  // namespace h5warp

NB_MODULE(_native, module) {     // NOLINT: nanobind's macro.
  nb::set_leak_warnings(false);  // The workers of data loaders still hold their arrays when they exit.
  h5warp::bind_errors(module);
  h5warp::bind_source(module);
  h5warp::bind_layout(module);
  h5warp::bind_settings(module);
  h5warp::bind_platform(module);
  h5warp::bind_library(module);
  h5warp::bind_chunks(module);
  h5warp::bind_device(module);
}
