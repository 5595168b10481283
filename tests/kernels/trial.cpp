#include <zlib.h>

#include "codec/error.hpp"
#include "tests/kernels/cases.hpp"

namespace h5warp {
namespace {

constexpr size_t kMostBytes = 1 << 20;

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(std::string("the kernels ") + otherwise);
}

struct Inflated {
  Bytes values;
  size_t stream_bytes;
};

// A negative `window_bits` means a bare stream.
std::optional<Inflated> through_zlib(std::span<const std::byte> packed, int window_bits, size_t most_bytes) {
  z_stream stream{};
  inflateInit2(&stream, window_bits);
  Bytes values(most_bytes + 1);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(packed.data()));
  stream.avail_in = packed.size();
  stream.next_out = reinterpret_cast<Bytef*>(values.data());
  stream.avail_out = values.size();
  const bool has_ended = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_out <= most_bytes;
  values.resize(stream.total_out);
  const size_t stream_bytes = stream.total_in;
  inflateEnd(&stream);
  return has_ended ? std::optional(Inflated{std::move(values), stream_bytes}) : std::nullopt;
}

void dress(Bytes& bare, Shape& shape, uint32_t most_bytes) {
  if (const std::optional<Inflated> inflated = through_zlib(bare, -MAX_WBITS, most_bytes)) {
    const Bytes& values = inflated->values;
    shape = {static_cast<uint32_t>(greater(values.size(), 1)), 1, 1, 1, 1};
    const uint32_t adler = adler32(1, reinterpret_cast<const Bytef*>(values.data()), values.size());
    bare.resize(inflated->stream_bytes);
    for (int shift = 24; shift >= 0; shift -= 8) bare.push_back(static_cast<std::byte>(adler >> shift));
  }
  bare.insert(bare.begin(), {std::byte{0x78}, std::byte{0x9c}});
}

foreign::Pipeline pipeline_of(const Layout& layout) {
  const std::array<uint32_t, 1> shuffle{layout.element_size};
  const std::array<uint32_t, 5> bitshuffle{0, 0, layout.element_size, 0, 2};
  std::vector<foreign::Filter> filters;
  if (layout.sums_values != 0) filters.push_back({3, {}});
  if (layout.shuffles != 0) filters.push_back({2, shuffle});
  filters.push_back(layout.codec == Layout::bitshuffle_lz4
                        ? foreign::Filter{32008, bitshuffle}
                        : foreign::Filter{layout.codec == Layout::lz4 ? 32004 : 1, {}});
  if (layout.sums_stored != 0) filters.push_back({3, {}});
  return foreign::Pipeline::of(filters).value();  // NOLINT(bugprone-unchecked-optional-access)
}

// A part of the chunk, in memory that may have gaps, run backwards or be misaligned.
Region random_box(const ChunkSpec& spec, uint8_t seed, Bytes& memory) {
  Random random(seed);
  Region box{.data = nullptr, .strides = {}, .begin = {}, .end = spec.shape};
  const uint32_t misalignment = seed != 0 && one_in(random, 8) ? 1 : 0;
  int64_t stride = spec.element_size;
  int64_t offset = misalignment;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (seed != 0 && one_in(random, 2)) box.begin[axis] = between(random, 0, box.end[axis] - 1);
    if (seed != 0 && one_in(random, 2)) box.end[axis] = between(random, box.begin[axis] + 1, box.end[axis]);
    const int64_t length = box.end[axis] - box.begin[axis];
    if (seed != 0 && one_in(random, 4)) stride += spec.element_size;
    const bool is_backwards = seed != 0 && one_in(random, 6);
    box.strides[axis] = is_backwards ? -stride : stride;
    offset += is_backwards ? (length - 1) * stride : 0;
    stride *= length;
  }
  memory.assign(stride + misalignment, std::byte{0xcd});
  box.data = memory.data() + offset;
  return box;
}

void put_into(const Region& box, const ChunkSpec& spec, const Bytes& values) {
  for (size_t element = 0; element * spec.element_size < values.size(); ++element) {
    Shape position{};
    bool is_inside = true;
    for (size_t axis = 0, rest = element; axis < kAxes; rest /= spec.shape[axis++]) {
      position[axis] = rest % spec.shape[axis];
      is_inside = is_inside && position[axis] >= box.begin[axis] && position[axis] < box.end[axis];
    }
    if (is_inside)
      std::memcpy(box.address_of(position), &values[element * spec.element_size], spec.element_size);
  }
}

}  // namespace

Fault try_case(KernelRun run, std::span<const std::byte> input) {
  Layout layout{};
  if (input.size() <= sizeof layout) return Fault::no_header;
  std::memcpy(&layout, input.data(), sizeof layout);
  if (layout.bytes() == 0 || layout.bytes() > kMostBytes) return Fault::no_header;
  Bytes stored(input.begin() + sizeof layout, input.end());
  Shape shape = fold_shape(std::array<uint64_t, 3>{layout.shape[2], layout.shape[1], layout.shape[0]});
  if (layout.codec >= Layout::bare_deflate) {
    dress(stored, shape, kMostBytes / 8);
    layout = {.codec = Layout::deflate,
              .element_size = 1,
              .shuffles = 0,
              .sums_values = 0,
              .sums_stored = 0,
              .box_seed = 0,
              .shape = {}};
  }
  return try_chunk(run, make_spec({}, opaque_bytes(layout.element_size), shape), pipeline_of(layout), stored,
                   layout.box_seed);
}

Fault try_chunk(KernelRun run, const ChunkSpec& spec, const foreign::Pipeline& pipeline,
                std::span<const std::byte> stored, uint8_t box_seed) {
  const std::optional<GpuRecipe> recipe = recipe_for(spec, pipeline);
  if (!recipe || recipe->codec.kind == foreign::Step::Kind::zstd || stored.empty()) return Fault::no_header;

  Bytes found;
  const Region box = random_box(spec, box_seed, found);
  const Fault fault = run(*recipe, stored, box, found);
  if (recipe->codec.kind == foreign::Step::Kind::deflate && !recipe->rest.sums_values &&
      !recipe->rest.sums_stored) {
    const std::optional<Inflated> inflated = through_zlib(stored, MAX_WBITS, raw_bytes(spec));
    require((inflated && inflated->values.size() == raw_bytes(spec)) == (fault == Fault::none),
            "and zlib disagree");
  }
  if (fault != Fault::none) return fault;

  Bytes values(raw_bytes(spec));
  try {
    pipeline.undo(stored, values);
  } catch (const DamagedChunk&) {
    require(false, "accept what the CPU refuses");
  }
  Bytes expected;
  put_into(random_box(spec, box_seed, expected), spec, values);
  require(found == expected, "give other values");
  return fault;
}

}  // namespace h5warp
