#include "filter/chunk_filter.hpp"

#include <string>

#include "codec/error.hpp"
#include "codec/stated_spec.hpp"
#include "engine/cpu_encode.hpp"
#include "engine/options.hpp"
#include "engine/requests.hpp"
#include "hdf5/filter_words.hpp"
#include "platform/pages.hpp"

namespace h5warp {
namespace {

template <class Fill>
FilterBuffer replace(const hdf5::Library& library, FilterBuffer input, size_t size, Fill fill) {
  auto* output = static_cast<std::byte*>(library.allocate(size));
  ask_for_huge_pages(output, size);
  try {
    fill(output);
  } catch (...) {
    library.release(output);
    throw;
  }
  library.release(input.data);
  return {.data = output, .size = size, .capacity = size};
}

}  // namespace

// Before HDF5 2.1, a variable-length dataset reaches the filter with only the user's words.
FilterBuffer encode_buffer(const hdf5::Library& library, std::span<const uint32_t> words,
                           FilterBuffer input) {
  const auto stored = hdf5::FilterWords::from_stored(words);
  const CpuOptions options = cpu_options_from_environment();
  const EncodedChunk chunk(stored ? stored->spec() : make_variable_spec(input.size),
                           std::span(input.data, input.size), options);
  if (is_logging()) {
    print_line("encoded " + std::to_string(input.size) + " bytes as " + std::to_string(chunk.size()) + ", " +
               describe(chunk.codec()) + ", on " + describe(options));
  }
  // One that has not shrunk may be copied from the input as it is written.
  if (chunk.size() > input.size) {
    return replace(library, input, chunk.size(), [&](std::byte* output) { chunk.write(output); });
  }
  chunk.write(input.data);
  return {.data = input.data, .size = chunk.size(), .capacity = input.capacity};
}

FilterBuffer decode_buffer(const hdf5::Library& library, std::span<const uint32_t> words,
                           FilterBuffer input) {
  const auto stored = hdf5::FilterWords::from_stored(words);
  const ChunkSpec spec = stored ? stored->spec() : variable_spec_in({input.data, input.size});
  Chunk before_allocating{};
  require_intact(open_chunk(input.data, input.size, spec, make_plan(spec).coded, before_allocating));
  return replace(library, input, raw_bytes(spec),
                 [&](std::byte* output) { decode_chunk(spec, {input.data, input.size}, output); });
}

}  // namespace h5warp
