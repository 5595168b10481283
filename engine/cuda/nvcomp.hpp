// nvCOMP's zstd decoder, found at run time. It does not promise to survive damaged input, so it is used only
// when H5WARP_NVCOMP asks for it.
#pragma once

#include "kernels/foreign/decode.hpp"

namespace h5warp::cuda {

class Nvcomp {
 public:
  // Null unless it is asked for and installed. If it is not installed, that gets one warning.
  static const Nvcomp* if_wanted();
  // Null unless it has ever been wanted. Resident chunks need it even if it no longer is.
  static const Nvcomp* if_loaded();

  [[nodiscard]] uint64_t scratch_bytes(uint64_t chunks, uint64_t chunk_bytes) const;
  [[nodiscard]] cudaError_t decode_zstd(const kernels::foreign::ForeignBatch& batch, std::byte* scratch,
                                        const kernels::Launch& launch) const;

 private:
  // As in version 5. Others have other signatures.
  struct Options {
    int backend = 0;
    char reserved[60] = {};
  };

  bool load();
  [[nodiscard]] size_t temporary_bytes(uint64_t chunks, uint64_t chunk_bytes) const;

  int (*get_temporary_size_)(size_t chunks, size_t most_bytes, Options, size_t* size,
                             size_t total_bytes) = nullptr;
  int (*decompress_)(const void* const* inputs, const size_t* input_sizes, const size_t* output_rooms,
                     size_t* output_sizes, size_t chunks, void* temporary, size_t temporary_bytes,
                     void* const* outputs, Options, int* statuses, cudaStream_t) = nullptr;
};

}  // namespace h5warp::cuda
