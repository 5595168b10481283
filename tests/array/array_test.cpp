// Selections of chunked arrays, between a file or memory and host or device memory.
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

#include "array/compress.hpp"
#include "array/joined.hpp"
#include "array/reading.hpp"
#include "array/resident.hpp"
#include "array/write.hpp"
#include "codec/error.hpp"
#include "engine/decoders/own_format.hpp"
#include "io/file.hpp"
#include "tests/fixtures/decoders.hpp"
#include "tests/fixtures/lattice_samples.hpp"

#ifdef H5WARP_HAS_CUDA
#include "tests/support/device.hpp"
#endif

namespace h5warp {
namespace {

// Chunks of every form, in a file in memory.
struct StoredArray {
  StoredArray(Random& random, ArrayLayout described, bool mixed = true) : layout(std::move(described)) {
    const ChunkSpec& spec = layout.spec;
    for (uint32_t i = 0; i < spec.element_size; ++i) layout.fill.push_back(static_cast<std::byte>(random()));
    for (uint64_t number = 0; number < layout.chunk_count(); ++number) {
      const Form form = mixed && random() % 9 == 0 ? Form::raw : Form::coded;
      Bytes& values = decoded.emplace_back();
      if (mixed && random() % 9 == 0) continue;
      values = random_values(random);
      const Bytes stored = form == Form::raw ? values : encode(spec, values, {}, between(random, 0, 5));
      if (form == Form::coded) values = decode_on_one_core(spec, stored);
      bytes.resize(bytes.size() + random() % 7);
      chunks.push_back({.number = number,
                        .address = bytes.size(),
                        .size = stored.size(),
                        .decoder = form == Form::raw ? &decoders->values() : &decoders->usual()});
      bytes.insert(bytes.end(), stored.begin(), stored.end());
    }
  }

  [[nodiscard]] Bytes random_values(Random& random) const {
    if (is_zfp(layout.spec.mode)) return make_values(random, layout.spec);
    std::vector<uint64_t> parts(raw_bytes(layout.spec) / layout.spec.type().part_size());
    const uint64_t noise = random() % 5 == 0 ? ~uint64_t{0} : 63;
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = i + (random() & noise);
    return from_parts(layout.spec, parts);
  }

  [[nodiscard]] std::shared_ptr<const ChunkedArray> open() const {
    const Descriptor file(memfd_create("array", 0));
    EXPECT_EQ(write(file.number(), bytes.data(), bytes.size()), static_cast<ssize_t>(bytes.size()));
    return std::make_shared<ListedArray>(layout, decoders, File::behind(file.number()), chunks);
  }

  // The chunk, and the byte within it.
  [[nodiscard]] std::pair<uint64_t, uint64_t> locate(const Coordinates& position) const {
    uint64_t chunk = 0;
    uint64_t element = 0;
    for (size_t axis = 0; axis < layout.rank(); ++axis) {
      chunk = chunk * layout.chunks_along(axis) + position[axis] / layout.chunk_dims[axis];
      element = element * layout.chunk_dims[axis] + position[axis] % layout.chunk_dims[axis];
    }
    return {chunk, element * layout.spec.element_size};
  }

  [[nodiscard]] const std::byte* element_at(const Coordinates& position) const {
    const auto [chunk, byte] = locate(position);
    return decoded[chunk].empty() || (is_in_a_gap && is_in_a_gap(position)) ? layout.fill.data()
                                                                            : &decoded[chunk][byte];
  }

  ArrayLayout layout;
  std::shared_ptr<Decoders> decoders =
      std::make_shared<Decoders>(layout.spec, std::make_unique<OwnDecoder>(layout.spec));
  std::vector<Bytes> decoded;  // Empty where missing.
  std::vector<StoredChunk> chunks;
  Bytes bytes;
  std::function<bool(const Coordinates&)> is_in_a_gap;
};

ArrayLayout layout_of(const Words& words, ElementType type, const Coordinates& dims,
                      const Coordinates& chunk_dims) {
  return {.dims = dims,
          .chunk_dims = chunk_dims,
          .spec = spec_of(words, type, fold_shape(chunk_dims)),
          .fill = {}};
}

ArrayLayout random_layout(Random& random, size_t rank) {
  constexpr std::array<uint32_t, 8> kLongest{1, 90000, 330, 50, 16, 8, 5, 4};
  Coordinates dims;
  Coordinates chunk_dims;
  for (size_t axis = 0; axis < rank; ++axis) {
    chunk_dims.push_back(random() % 8 == 0 ? 1 : between(random, kLongest[rank] / 2, kLongest[rank]));
    dims.push_back(between(random, 1, (rank < 4 ? 5 : 3) * chunk_dims.back() / 2 + 1));
  }
  if (random() % 3 == 0)
    return layout_of(accuracy(0.01), random() % 2 == 0 ? kFloat32 : kFloat64, dims, chunk_dims);
  return layout_of({}, kLatticeTypes[random() % (kLatticeTypes.size() - 1)], dims, chunk_dims);
}

Selection ascending_selection(Random& random, const Coordinates& dims) {
  Selection selection(dims.size());
  const size_t listed = random() % (2 * dims.size() + 1);
  for (size_t number = 0; number < dims.size(); ++number) {
    AxisSelection& axis = selection[number];
    const auto length = static_cast<uint32_t>(dims[number]);
    axis.start = random() % 2 == 0 ? 0 : between(random, 0, length - 1);
    axis.step = random() % 3 != 0 ? 1 : between(random, 1, 1 + length / between(random, 1, 8));
    const uint64_t most = (length - 1 - axis.start) / axis.step + 1;
    axis.count = random() % 2 == 0 ? most : between(random, 1, most);
    if (number != listed) continue;
    for (uint64_t position = axis.start; position < length; position += between(random, 1, 2 * axis.step))
      axis.list.push_back(position);
    axis.count = axis.list.size();
  }
  return selection;
}

// Its list may be in any order, and have repeats.
Selection random_selection(Random& random, const Coordinates& dims) {
  Selection selection = ascending_selection(random, dims);
  for (AxisSelection& axis : selection) {
    Coordinates positions = axis.list;
    if (positions.empty() || random() % 3 == 0) continue;
    for (uint64_t repeats = random() % 4; repeats != 0; --repeats)
      positions.push_back(positions[random() % positions.size()]);
    if (random() % 3 != 0) std::ranges::shuffle(positions, random);
    axis = AxisSelection::listed(positions);
  }
  return selection;
}

// A destination with gaps and reversed axes, and what it should hold afterwards.
struct Expected {
  Expected(Random& random, const StoredArray& array, const Selection& selection) {
    const ElementType type = array.layout.spec.type();
    const bool scattered = random() % 2 == 0;
    destination.swaps_bytes = random() % 4 == 0;
    destination.strides.resize(selection.size());
    int64_t size = type.size;
    for (size_t axis = selection.size(); axis-- > 0;) {
      const auto count = static_cast<int64_t>(selection[axis].count);
      const bool reversed = scattered && random() % 3 == 0;
      destination.strides[axis] = reversed ? -size : size;
      if (reversed) first += size * (count - 1);
      size *= count + (scattered && count > 2 ? 1 : 0);
    }
    memory.assign(size, std::byte{0xcd});

    Coordinates position(selection.size());
    for (uint64_t element = 0; element < element_count(selection); ++element) {
      int64_t at = first;
      for (uint64_t axis = 0, rest = element; axis < selection.size(); rest /= selection[axis++].count) {
        const uint64_t i = rest % selection[axis].count;
        position[axis] = selection[axis][i];
        at += static_cast<int64_t>(selection[axis].places.empty() ? i : selection[axis].places[i]) *
              destination.strides[axis];
      }
      std::memcpy(&memory[at], array.element_at(position), type.size);
      for (uint32_t part = 0; part < type.size && destination.swaps_bytes; part += type.part_size())
        std::reverse(&memory[at + part], &memory[at + part] + type.part_size());
    }
  }

  StridedArray destination;
  int64_t first = 0;
  Bytes memory;
};

struct Route {
  const char* name;
  bool resident;
  std::optional<int> home;
  std::optional<int> device;
  const char* host_decoder;
};

std::ostream& operator<<(std::ostream& out, const Route& route) { return out << route.name; }

class ArrayRead : public testing::TestWithParam<Route> {
 protected:
  void SetUp() override {
    if (std::string_view(GetParam().name).starts_with("gpu")) need_gpu();
    setenv("H5WARP_DEVICE", GetParam().host_decoder, 1);
  }
  void TearDown() override { unsetenv("H5WARP_DEVICE"); }

  static std::shared_ptr<const Array> open(const StoredArray& array) {
    return GetParam().resident ? array.open()->load(GetParam().home, {}) : array.open();
  }

  // Calls read(destination) and gives the memory afterwards.
  template <class Fill>
  static Bytes filled(StridedArray destination, int64_t first, size_t size, Fill read) {
    Bytes memory(size, std::byte{0xcd});
    destination.device = GetParam().device;
#ifdef H5WARP_HAS_CUDA
    if (destination.device) {
      const DeviceBuffer buffer(memory);
      destination.data = buffer.data() + first;
      read(destination);
      buffer.download(memory);
      return memory;
    }
#endif
    destination.data = memory.data() + first;
    read(destination);
    return memory;
  }

  // Calls use(values).
  template <class Use>
  static void with_values(Expected& expected, Use use) {
    StridedArray values = expected.destination;
    values.device = GetParam().device;
    values.data = expected.memory.data() + expected.first;
#ifdef H5WARP_HAS_CUDA
    const auto buffer = values.device ? std::make_unique<DeviceBuffer>(expected.memory) : nullptr;
    if (buffer) values.data = buffer->data() + expected.first;
#endif
    use(values);
  }

  static void check(Random& random, const StoredArray& array, const Array& source,
                    const Selection& selection) {
    const Expected expected(random, array, selection);
    const auto read = [&](const StridedArray& destination) { read_array(source, selection, destination); };
    ASSERT_TRUE(same_bytes(filled(expected.destination, expected.first, expected.memory.size(), read),
                           expected.memory));
  }
};

INSTANTIATE_TEST_SUITE_P(, ArrayRead,
                         testing::Values(Route{"file_to_host", false, {}, {}, "cpu"},
                                         Route{"host_to_host", true, {}, {}, "cpu"},
                                         Route{"gpu_file_to_device", false, {}, 0, "cpu"},
                                         Route{"gpu_file_to_host", false, {}, {}, "cuda"},
                                         Route{"gpu_host_to_device", true, {}, 0, "cpu"},
                                         Route{"gpu_device_to_device", true, 0, 0, "cpu"},
                                         Route{"gpu_device_to_host", true, 0, {}, "cpu"}),
                         testing::PrintToStringParamName());

TEST_P(ArrayRead, GivesEachSelectionAndTouchesNothingElse) {
  Random random(200);
  for (int round = 0; round < 64 && !HasFailure(); ++round) {
    const StoredArray array(random, random_layout(random, round % 8));
    SCOPED_TRACE(describe(array.layout.spec) + ", round " + std::to_string(round));
    const auto source = open(array);
    for (int i = 0; i < 5; ++i) check(random, array, *source, random_selection(random, array.layout.dims));
  }
}

TEST_P(ArrayRead, GoesThroughManySlices) {
  Random random(201);
  for (const Coordinates& chunk_dims : {Coordinates{1, 8, 8}, Coordinates{40, 128, 128}}) {
    const bool tiny = chunk_dims[0] == 1;
    const StoredArray array(
        random,
        layout_of({}, kInt64, tiny ? Coordinates{90, 80, 80} : Coordinates{120, 128, 128}, chunk_dims));
    Selection all(3);
    for (size_t axis = 0; axis < 3; ++axis) all[axis].count = array.layout.dims[axis];
    check(random, array, *open(array), all);
  }
}

TEST_P(ArrayRead, GivesTheSameWhenSmallReadsRecur) {
  Random random(208);
  const StoredArray array(random, layout_of({}, kInt32, {50, 300, 90}, {16, 100, 64}));
  const auto source = open(array);
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    Selection row = random_selection(random, array.layout.dims);
    row[0] = {.start = random() % 50, .count = 1};
    check(random, array, *source, row);
  }
}

// Members that are windows of one array, at their own places, are that array but for the gaps.
TEST_P(ArrayRead, JoinsMembersThatInterleaveOrLeaveGaps) {
  Random random(209);
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    const ArrayLayout layout = random_layout(random, 2 + round % 3);
    StoredArray array(random, layout, false);
    const auto source = array.open();
    const size_t axis = random() % layout.rank();
    const uint64_t period = between(random, 1, 3);
    const uint64_t stretch = period * between(random, 1, 1 + layout.dims[axis] / 2);
    std::vector<Member> members;
    std::vector<bool> is_covered(layout.dims[axis]);
    for (uint64_t first = 0; first < layout.dims[axis];
         first += first % period == period - 1 ? stretch - period + 1 : 1) {
      if (random() % 5 == 0) continue;
      Selection& place =
          members.emplace_back(Member{.place = select_all(layout.dims), .name = "a member"}).place;
      place[axis] = {.start = first,
                     .step = period,
                     .count = lesser(stretch / period, divide_up(layout.dims[axis] - first, period))};
      for (uint64_t i = 0; i < place[axis].count; ++i) is_covered[place[axis][i]] = true;
    }
    std::ranges::shuffle(members, random);
    ASSERT_FALSE(may_overlap(members));
    ArrayLayout boxes = box_layout(layout.spec.type(), layout.dims);
    boxes.fill = array.layout.fill;
    std::shared_ptr<const Array> joined = std::make_shared<JoinedArray>(
        boxes, members,
        [&](size_t member, const Caller&) { return View{.array = source, .window = members[member].place}; },
        true);
    if (GetParam().resident) joined = joined->load(GetParam().home, {});
    array.is_in_a_gap = [&](const Coordinates& position) { return !is_covered[position[axis]]; };
    for (int i = 0; i < 4; ++i) check(random, array, *joined, random_selection(random, layout.dims));
    if (members.empty()) continue;
    members.push_back(members.front());
    members.back().place[axis] = {.start = members.front().place[axis][members.front().place[axis].count - 1],
                                  .count = 1};
    EXPECT_TRUE(may_overlap(members));
  }
}

TEST_P(ArrayRead, GathersBoxes) {
  Random random(202);
  const StoredArray array(random, layout_of(tolerance(1), kInt32, {50, 70, 90}, {16, 40, 64}));
  const auto source = open(array);
  const Coordinates shape{9, 20, 33};
  Coordinates corners;
  Bytes expected;
  for (int box = 0; box < 100; ++box) {
    Coordinates corner;
    for (size_t axis = 0; axis < 3; ++axis)
      corner.push_back(between(random, 0, array.layout.dims[axis] - shape[axis]));
    corners.insert(corners.end(), corner.begin(), corner.end());
    for (uint64_t i = 0; i < shape[0] * shape[1] * shape[2]; ++i) {
      const std::byte* element =
          array.element_at({corner[0] + i / 660, corner[1] + i / 33 % 20, corner[2] + i % 33});
      expected.insert(expected.end(), element, element + 4);
    }
  }
  StridedArray stacked;
  stacked.strides = packed_strides(Coordinates{100, 9, 20, 33}, 4);
  const auto gather = [&](const StridedArray& destination) {
    gather_boxes(*source, corners, shape, destination);
  };
  EXPECT_TRUE(same_bytes(filled(stacked, 0, expected.size(), gather), expected));
}

// A chunk's unread parts are not verified, so damage there must never reach a value.
TEST_P(ArrayRead, ReportsDamageByItsPlaceOrIsUnharmed) {
  Random random(203);
  for (const Words& words : {Words{}, accuracy(0.01)}) {
    const StoredArray intact(random, layout_of(words, kFloat32, {40, 64, 128}, {40, 64, 64}), false);
    int reported = 0;
    for (int round = 0; round < 30; ++round) {
      StoredArray array = intact;
      array.bytes[array.chunks[1].address + random() % (round % 2 == 0 ? 400 : array.chunks[1].size)] ^=
          std::byte{4};
      try {
        check(random, array, *open(array), random_selection(random, array.layout.dims));
      } catch (const DamagedChunk& damage) {
        EXPECT_THAT(damage.what(), testing::StartsWith("damaged chunk at (0, 0, 64): "));
        ++reported;
      }
    }
    EXPECT_GT(reported, 3);
  }
}

TEST_P(ArrayRead, StopsWhenInterrupted) {
  Random random(204);
  const StoredArray array(random, layout_of({}, kInt32, {3, 64}, {1, 64}));
  const auto source = open(array);
  StridedArray rows;
  rows.strides = {256, 4};
  const auto read = [&](const StridedArray& destination) {
    read_array(*source, {{.count = 3}, {.count = 64}}, destination,
               {.interrupt = [] { throw std::domain_error("stop"); }, .lock_hdf5 = {}});
  };
  EXPECT_THROW(filled(rows, 0, 768, read), std::domain_error);
}

using ArrayWrite = ArrayRead;
INSTANTIATE_TEST_SUITE_P(, ArrayWrite,
                         testing::Values(Route{"host", false, {}, {}, "cpu"},
                                         Route{"gpu", false, {}, 0, "cpu"}),
                         testing::PrintToStringParamName());

using Chunks = std::map<uint64_t, Bytes>;

// What the filter would store, had `news`' selection been written over `array`, an element at a time.
Chunks merged_chunks(const StoredArray& array, const StoredArray& news, const Selection& selection) {
  const ArrayLayout& layout = array.layout;
  const size_t size = layout.spec.element_size;
  std::map<uint64_t, std::vector<std::pair<uint64_t, const std::byte*>>> changes;
  Coordinates position(layout.rank());
  for (uint64_t element = 0; element < element_count(selection); ++element) {
    for (uint64_t axis = 0, rest = element; axis < selection.size(); rest /= selection[axis++].count)
      position[axis] = selection[axis][rest % selection[axis].count];
    const auto [chunk, byte] = array.locate(position);
    changes[chunk].emplace_back(byte, news.element_at(position));
  }
  Chunks chunks;
  for (const auto& [number, elements] : changes) {
    Bytes values = elements.size() == product_of(layout.extent_of(number)) ? Bytes() : array.decoded[number];
    while (values.size() < raw_bytes(layout.spec))
      values.insert(values.end(), layout.fill.begin(), layout.fill.end());
    for (const auto& [byte, element] : elements) std::memcpy(&values[byte], element, size);
    chunks[number] = encode(layout.spec, values);
  }
  return chunks;
}

TEST_P(ArrayWrite, StoresEachTouchedChunkAsTheFilterWould) {
  Random random(205);
  for (int round = 0; round < 48 && !HasFailure(); ++round) {
    const ArrayLayout layout = random_layout(random, round % 8);
    SCOPED_TRACE(describe(layout.spec) + ", round " + std::to_string(round));
    const StoredArray array(random, layout);
    const StoredArray news(random, layout);
    const Selection selection =
        round % 3 == 0 ? select_all(layout.dims) : ascending_selection(random, layout.dims);
    Expected given(random, news, selection);
    Chunks stored;
    with_values(given, [&](const StridedArray& values) {
      write_array(*array.open(), selection, values, Form::coded,
                  [&](uint64_t number, std::span<const std::byte> chunk) {
                    EXPECT_TRUE(stored.emplace(number, Bytes(chunk.begin(), chunk.end())).second);
                  });
    });
    EXPECT_TRUE(stored == merged_chunks(array, news, selection));
  }
}

TEST_P(ArrayWrite, CompressesToAnArrayThatReadsBack) {
  Random random(206);
  for (int round = 0; round < 24 && !HasFailure(); ++round) {
    const StoredArray array(random, random_layout(random, round % 8));
    if (is_lossy(array.layout.spec.mode)) continue;
    Expected given(random, array, select_all(array.layout.dims));
    with_values(given, [&](const StridedArray& values) {
      check(random, array, *compress(array.layout, values), random_selection(random, array.layout.dims));
    });
  }
}

TEST_P(ArrayWrite, StopsAtAFailureAndWorksAfterIt) {
  Random random(207);
  const StoredArray array(random, layout_of({}, kInt32, {40, 64}, {1, 64}));
  const Selection all = select_all(array.layout.dims);
  Expected given(random, array, all);
  with_values(given, [&](const StridedArray& values) {
    uint64_t room = 7;
    const auto write = [&] {
      write_array(*array.open(), all, values, Form::coded, [&](uint64_t, std::span<const std::byte>) {
        if (room == 0) throw std::domain_error("full");
        --room;
      });
    };
    EXPECT_THROW(write(), std::domain_error);
    room = 50;
    write();
    EXPECT_EQ(room, 10);
  });
}

}  // namespace
}  // namespace h5warp
