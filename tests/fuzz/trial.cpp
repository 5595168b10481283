#include "tests/fuzz/trial.hpp"

#include <filesystem>
#include <fstream>

#include "codec/error.hpp"
#include "engine/requests.hpp"

namespace h5warp::fuzz {
namespace {

std::optional<Bytes> decode_box(const auto& decode, const Trial& trial, const Shape& begin,
                                const Shape& end) {
  Region region = packed_region(nullptr, trial.spec.element_size, begin, end);
  Bytes values(element_count(region) * trial.spec.element_size, std::byte{0xcd});
  region.data = values.data();
  const DecodeRequest request = request_for(trial.chunk, region);
  try {
    decode(trial.spec, std::span(&request, 1), values);
  } catch (const DamagedChunk&) {
    return std::nullopt;
  }
  return values;
}

testing::AssertionResult box_agrees(const DecodePath& decoder, const Trial& trial,
                                    std::optional<Bytes> expected) {
  const ChunkSpec& spec = trial.spec;
  std::minstd_rand random(trial.chunk.size() + raw_bytes(spec));
  Shape begin{};
  Shape end{};
  for (int axis = 0; axis < kAxes; ++axis) {
    begin[axis] = random() % spec.shape[axis];
    end[axis] = begin[axis] + 1 + random() % (spec.shape[axis] - begin[axis]);
  }
  // It may well miss the fault of a refused chunk, and then has only to stay within its buffers.
  const std::optional<Bytes> box = decode_box(decoder.decode, trial, begin, end);
  if (!expected) return testing::AssertionSuccess();
  if (!box) return testing::AssertionFailure() << "a box is refused";
  return same_bytes(*box, box_of(spec, *expected, begin, end)) << " in a box";
}

}  // namespace

std::optional<Trial> trial_of(const Target& target, Input input) {
  try {
    return target.read(input);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Bytes> expected_values(const Trial& trial) {
  const auto decode = [](const ChunkSpec& spec, std::span<const DecodeRequest> requests, const Bytes&) {
    decode_on_cpu(spec, requests, {.isa = Isa::portable});
  };
  return decode_box(decode, trial, {}, trial.spec.shape);
}

testing::AssertionResult agrees(const DecodePath& decoder, const Trial& trial,
                                const std::optional<Bytes>& expected) {
  if (decoder.isa != Isa::portable) {
    const std::optional<Bytes> actual = decode_box(decoder.decode, trial, {}, trial.spec.shape);
    if (actual.has_value() != expected.has_value())
      return testing::AssertionFailure() << "the chunk is " << (actual ? "accepted" : "refused");
    if (actual && expected && *actual != *expected) return same_bytes(*actual, *expected);
  }
  return box_agrees(decoder, trial, expected);
}

std::vector<Bytes> inputs_to_replay(std::string_view target, std::vector<Bytes> (*seeds)()) {
  std::vector<Bytes> inputs;
  if (const char* corpus = std::getenv("H5WARP_CORPUS")) {
    std::error_code is_missing;
    for (const auto& file :
         std::filesystem::directory_iterator(std::filesystem::path(corpus) / target, is_missing)) {
      Bytes& input = inputs.emplace_back(file.file_size());
      std::ifstream(file.path(), std::ios::binary)
          .read(reinterpret_cast<char*>(input.data()), static_cast<std::streamsize>(input.size()));
    }
    return inputs;
  }
  Random random(703);
  inputs = seeds();
  for (Bytes& input : inputs) {
    for (uint32_t flips = between(random, 0, 2); flips > 0; --flips)
      input[random() % input.size()] ^= std::byte{1} << random() % 8;
  }
  return inputs;
}

}  // namespace h5warp::fuzz
