#include "filter/chunk_filter.hpp"

#include <string>

#include "codec/error.hpp"
#include "direct/cpu_encode.hpp"
#include "direct/environment.hpp"
#include "direct/huge_pages.hpp"
#include "direct/offload.hpp"
#include "hdf5/filter_words.hpp"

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

const char* describe(Codec codec) {
  switch (codec) {
    case Codec::zfp: return "with zfp";
    case Codec::lattice: return "with the lattice";
    case Codec::verbatim: break;
  }
  return "verbatim";
}

void require(Fault fault) {
  if (fault != Fault::none) throw DamagedChunk(fault, 0);
}

// The dataset does not say how long such a chunk is, but it is stored verbatim, so its own size bounds it.
ChunkSpec variable_spec_of(FilterBuffer chunk) {
  Header header{};
  require(read_header(chunk.data, chunk.size, header));
  if (header.spec.kind != Kind::variable || header.spec.shape[0] == 0) require(Fault::other_dataset);
  return make_variable_spec(header.spec.shape[0]);
}

// By the way that a dataset's settings take, so that it meets all their checks.
ChunkSpec made_anew(const ChunkSpec& spec) {
  std::vector<uint32_t> words{static_cast<uint32_t>(spec.mode) + kIntegersToo};
  words.insert(words.end(), spec.parameters.begin(), spec.parameters.begin() + parameter_count(spec.mode));
  ChunkSpec made =
      make_spec(parse_settings(words), spec.type(), spec.shape, join_words(spec.fill[0], spec.fill[1]),
                join_words(spec.imaginary_fill[0], spec.imaginary_fill[1]));
  if (is_lossy(made.mode) && (spec.kept_values & ChunkSpec::kHasKeep) != 0) {
    made.kept_values |= ChunkSpec::kHasKeep;
    made.keep = spec.keep;
  }
  return made;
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
  if (chunk.codec() == Codec::verbatim || chunk.size() > input.capacity) {
    return replace(library, input, chunk.size(), [&](std::byte* output) { chunk.write(output); });
  }
  chunk.write(input.data);
  return {.data = input.data, .size = chunk.size(), .capacity = input.capacity};
}

FilterBuffer decode_buffer(const hdf5::Library& library, std::span<const uint32_t> words,
                           FilterBuffer input) {
  const auto stored = hdf5::FilterWords::from_stored(words);
  const ChunkSpec spec = stored ? stored->spec() : variable_spec_of(input);
  Chunk before_allocating{};
  require(open_chunk(input.data, input.size, spec, make_plan(spec).coded, before_allocating));
  return replace(library, input, raw_bytes(spec),
                 [&](std::byte* output) { decode_chunk(spec, {input.data, input.size}, output); });
}

ChunkSpec spec_in(std::span<const std::byte> chunk) {
  Header header{};
  require(read_header(chunk.data(), chunk.size(), header));
  try {
    const ChunkSpec spec = made_anew(header.spec);
    Chunk opened{};
    const Fault fault = open_chunk(chunk.data(), chunk.size(), spec, make_plan(spec).coded, opened);
    require(fault == Fault::other_dataset ? Fault::header_field : fault);
    return spec;
  } catch (const DamagedChunk&) {
    throw;
  } catch (const Error&) {
    throw DamagedChunk(Fault::header_field, 0);
  }
}

}  // namespace h5warp
