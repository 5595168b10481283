#include "tests/fuzz/pipelines.hpp"

#include <hdf5.h>

#include <array>

#include "foreign/bytes.hpp"
#include "tests/fixtures/stored_chunk.hpp"

namespace h5warp::fuzz {
namespace {

using Bytes = std::vector<std::byte>;
using foreign::Input;

constexpr uint32_t kMostValueBytes = 1 << 19;
constexpr uint32_t kMostFilters = 4;
constexpr uint32_t kMostParameters = 12;

std::optional<Bytes> undone(const FilteredChunk& chunk, unsigned threads) {
  Bytes values(chunk.value_bytes, std::byte(threads));
  try {
    chunk.pipeline.undo(chunk.stored, values, threads);
    return values;
  } catch (const DamagedChunk&) {
    return std::nullopt;
  }
}

Bytes seed_of(hid_t dataset) {
  const hid_t properties = H5Dget_create_plist(dataset);
  const hid_t space = H5Dget_space(dataset);
  const hid_t type = H5Dget_type(dataset);
  const uint32_t filters = H5Pget_nfilters(properties);
  std::vector<uint32_t> words{static_cast<uint32_t>(H5Sget_simple_extent_npoints(space) * H5Tget_size(type)),
                              filters};
  for (uint32_t i = 0; i < filters; ++i) {
    std::array<uint32_t, kMostParameters> parameters{};
    size_t count = parameters.size();
    words.push_back(H5Pget_filter2(properties, i, nullptr, &count, parameters.data(), 0, nullptr, nullptr));
    words.push_back(count);
    words.insert(words.end(), parameters.begin(), parameters.begin() + count);
  }
  for (const hid_t id : {properties, space, type}) H5Idec_ref(id);

  const Input header = std::as_bytes(std::span(words));
  Bytes seed(header.begin(), header.end());
  const Bytes chunk = first_stored_chunk(dataset);
  seed.insert(seed.end(), chunk.begin(), chunk.end());
  return seed;
}

}  // namespace

std::optional<FilteredChunk> filtered_chunk_in(Input input) {
  const auto take_word = [&] { return input.size() < 4 ? 0 : load_word(foreign::take(input, 4).data(), 0); };
  const uint32_t value_bytes = greater(take_word() % kMostValueBytes, 1);
  std::vector<foreign::Filter> filters(take_word() % (kMostFilters + 1));
  std::vector<std::vector<uint32_t>> parameters(filters.size());
  for (size_t i = 0; i < filters.size(); ++i) {
    filters[i].id = static_cast<int>(take_word());
    parameters[i].resize(take_word() % (kMostParameters + 1));
    for (uint32_t& parameter : parameters[i]) parameter = take_word();
    filters[i].parameters = parameters[i];
  }
  const std::optional<foreign::Pipeline> pipeline = foreign::Pipeline::of(filters);
  if (!pipeline) return std::nullopt;
  return FilteredChunk{.value_bytes = value_bytes, .pipeline = *pipeline, .stored = input};
}

std::optional<Bytes> try_pipeline(Input input) {
  const std::optional<FilteredChunk> chunk = filtered_chunk_in(input);
  if (!chunk) return std::nullopt;
  std::optional<Bytes> values = undone(*chunk, 1);
  if (values != undone(*chunk, 2)) throw std::logic_error(chunk->pipeline.name() + " has two outcomes");
  return values;
}

std::vector<Bytes> pipeline_seeds() {
  const hid_t file = H5Fopen(pipelines_file(), H5F_ACC_RDONLY, H5P_DEFAULT);
  H5G_info_t group{};
  H5Gget_info_by_name(file, "filtered", &group, H5P_DEFAULT);
  std::vector<Bytes> seeds;
  for (hsize_t i = 0; i < group.nlinks; ++i) {
    const hid_t dataset = H5Oopen_by_idx(file, "filtered", H5_INDEX_NAME, H5_ITER_INC, i, H5P_DEFAULT);
    if (Bytes seed = seed_of(dataset); filtered_chunk_in(seed)) seeds.push_back(std::move(seed));
    H5Idec_ref(dataset);
  }
  H5Idec_ref(file);
  return seeds;
}

Bytes pipeline_seed(const std::string& name) {
  const hid_t file = H5Fopen(pipelines_file(), H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t dataset = H5Dopen2(file, ("filtered/" + name).c_str(), H5P_DEFAULT);
  Bytes seed = seed_of(dataset);
  for (const hid_t id : {dataset, file}) H5Idec_ref(id);
  return seed;
}

const char* pipelines_file() { return H5WARP_PIPELINES; }

}  // namespace h5warp::fuzz
