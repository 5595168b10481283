#include "engine/cuda/nvcomp.hpp"

#include <atomic>
#include <string>

#include "engine/device_memory.hpp"
#include "engine/options.hpp"
#include "platform/shared_library.hpp"

namespace h5warp::cuda {
namespace {

constexpr const char* kLibraryName = "libnvcomp.so.5";
constexpr uint32_t kMajorVersion = 5;
constexpr uint64_t kArrays = sizeof(kernels::foreign::Delegation) / sizeof(void*);

constinit std::atomic<const Nvcomp*> loaded{nullptr};

// Of each of the delegation's arrays.
uint64_t array_bytes(uint64_t chunks) { return divide_up(chunks * sizeof(size_t), 256) * 256; }

void require_success(int status) {
  if (status != 0)
    throw GpuError("nvCOMP failed with status " + std::to_string(status) + "; unset H5WARP_NVCOMP");
}

}  // namespace

bool Nvcomp::load() {
  struct Properties {
    uint32_t version;  // 1000 times the major one, and more.
    uint32_t cuda_version;
  } properties{};
  int (*get_properties)(Properties*) = nullptr;
  const SharedLibrary library = SharedLibrary::load(kLibraryName);
  return library && library.take("nvcompGetProperties", get_properties) && get_properties(&properties) == 0 &&
         properties.version / 1000 == kMajorVersion &&
         library.take("nvcompBatchedZstdDecompressGetTempSizeAsync", get_temporary_size_) &&
         library.take("nvcompBatchedZstdDecompressAsync", decompress_);
}

const Nvcomp* Nvcomp::if_wanted() {
  if (!wants_nvcomp()) return nullptr;
  static Nvcomp nvcomp;
  static const bool is_there = [] {
    if (nvcomp.load()) return loaded = &nvcomp, true;
    print_line(std::string("H5WARP_NVCOMP is set, but ") + kLibraryName +
               " is not on the library path, so the CPU decodes zstd");
    return false;
  }();
  return is_there ? &nvcomp : nullptr;
}

const Nvcomp* Nvcomp::if_loaded() { return loaded; }

size_t Nvcomp::temporary_bytes(uint64_t chunks, uint64_t chunk_bytes) const {
  size_t size = 0;
  require_success(get_temporary_size_(chunks, chunk_bytes, {}, &size, chunks * chunk_bytes));
  return size;
}

uint64_t Nvcomp::scratch_bytes(uint64_t chunks, uint64_t chunk_bytes) const {
  return kArrays * array_bytes(chunks) + temporary_bytes(chunks, chunk_bytes);
}

cudaError_t Nvcomp::decode_zstd(const kernels::foreign::ForeignBatch& batch, std::byte* scratch,
                                const kernels::Launch& launch) const {
  const auto next_array = [&]<class T>(T*& array) {
    array = reinterpret_cast<T*>(std::exchange(scratch, scratch + array_bytes(batch.count)));
  };
  kernels::foreign::Delegation work{};
  std::apply([&](auto&... arrays) { (next_array(arrays), ...); },
             std::tie(work.inputs, work.input_sizes, work.outputs, work.output_rooms, work.output_sizes,
                      work.statuses));
  const auto unpack = [&] {
    require_success(decompress_(work.inputs, work.input_sizes, work.output_rooms, work.output_sizes,
                                batch.count, scratch,
                                temporary_bytes(batch.count, batch.recipe.unpacked_bytes()), work.outputs, {},
                                work.statuses, launch.stream));
  };
  return kernels::foreign::decode_delegated(batch, work, unpack, launch);
}

}  // namespace h5warp::cuda
