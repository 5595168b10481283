// What the process holds does not grow with the number of calls, whether they succeed or fail.
#include <malloc.h>

#include <filesystem>
#include <fstream>

#include "tests/fixtures/decoders.hpp"
#include "tests/process/test_file.hpp"

#ifdef H5WARP_HAS_CUDA
#include "tests/support/device.hpp"
#endif

namespace h5warp {
namespace {

constexpr int kCalls = 100'000;
constexpr Dims kDims{4, 8, 16};
constexpr Dims kChunk{2, 8, 16};
constexpr Dims kInside{1, 1, 1};
constexpr Dims kPart{2, 4, 4};

int64_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), std::filesystem::directory_iterator());
}

// A leaked id of any kind takes heap too, but one that is only never released does not.
struct Holdings {
  explicit Holdings(hid_t dataset) : references(H5Iget_ref(dataset)) {}

  int64_t heap = static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
  int64_t descriptors = entries_in("/proc/self/fd");
  int64_t threads = entries_in("/proc/self/task");
  int64_t ids = H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL);
  int references;
};

// The filter reports each failure on stderr, and so does HDF5.
class Silence {
 public:
  Silence() {
    testing::internal::CaptureStderr();
    H5Eget_auto2(H5E_DEFAULT, &printer_, &context_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  ~Silence() {
    H5Eset_auto2(H5E_DEFAULT, printer_, context_);
    testing::internal::GetCapturedStderr();
  }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;

 private:
  H5E_auto2_t printer_ = nullptr;
  void* context_ = nullptr;
};

class Growth : public testing::Test {
 protected:
  using Call = std::function<bool()>;

  Growth() {
    damaged.damage();
    fixed.reopen_read_only();
    damaged.reopen_read_only();
  }

  // Each says whether it ended as it should. `memory` has the values, on that device.
  [[nodiscard]] std::vector<Call> calls_with(void* memory, int device) {
    const h5warp_buffer buffer = buffer_at(memory, device);
    const auto read = [=](const ArrayHandle& array, const Dims& start = {}) {
      return h5warp_read(array.get(), start.data(), nullptr, kDims.data(), buffer);
    };
    const auto compress = [=, this](h5warp_budget* budget) {
      return made_by(h5warp_compress, &format, kDims.data(), buffer, budget);
    };
    const auto write = [=](const TestFile& file) {
      return h5warp_write(file.open().get(), kInside.data(), nullptr, kPart.data(), buffer);
    };
    const auto shared = std::make_shared<ArrayHandle>(fixed.open());
    const auto resident = std::make_shared<ArrayHandle>(made_by(h5warp_load, shared->get(), device));
    return {
        [=] { return read(*shared) == H5WARP_OK; },
        [=] { return read(*resident) == H5WARP_OK; },
        [=, this] { return read(fixed.open()) == H5WARP_OK; },
        [=] { return made_by(h5warp_load, shared->get(), device) != nullptr; },
        [=] { return compress(nullptr) != nullptr; },
        [=, this] { return write(changing) == H5WARP_OK; },
        [this] { return changing.write_through_filter(values); },
        [this] { return fixed.read_through_filter() == values; },

        [=] { return read(*shared, kInside) == H5WARP_INVALID; },
        [=, this] { return write(fixed) == H5WARP_INVALID; },
        [=, this] { return read(damaged.open()) == H5WARP_DAMAGED; },
        [=, this] { return made_by(h5warp_load, damaged.open().get(), device) == nullptr; },
        [=, this] { return made_by(h5warp_open, fixed.dataset(), H5I_INVALID_HID) == nullptr; },
        [=] {
          h5warp_budget budget{
              .out = memory, .out_size = 0, .scratch = nullptr, .scratch_size = 0, .needed = 0};
          return compress(&budget) == nullptr && budget.needed != 0;
        },
        [this] { return damaged.read_through_filter().empty(); },
        [this] { return !fixed.write_through_filter(values); },
    };
  }

  // Gives the number of the first call that ended otherwise, or -1.
  static int repeat(const std::vector<Call>& calls, int count) {
    const Silence silence;
    for (int i = 0; i < count; ++i) {
      if (!calls[i % calls.size()]()) return i;
    }
    return -1;
  }

  // The smallest leak, 32 bytes in one kind of call, would come to 200,000.
  void expect_no_growth(const std::vector<Call>& calls) const {
    const Holdings before(fixed.dataset());
    ASSERT_EQ(repeat(calls, kCalls), -1) << h5warp_message();
    const Holdings after(fixed.dataset());
    EXPECT_LT(after.heap - before.heap, 100'000);
    EXPECT_EQ(after.descriptors, before.descriptors);
    EXPECT_EQ(after.threads, before.threads);
    EXPECT_EQ(after.ids, before.ids);
    EXPECT_EQ(after.references, before.references);
  }

  // Two threads have their caches filled by the first calls, where a hundred would take a while longer.
  const ScopedVariable threads{"H5WARP_THREADS", "2"};
  const Integers values = noisy_ramp(kDims, 2);
  const h5warp_format format = format_of(h5warp_lossless(), kChunk);
  TestFile fixed{kDims, kChunk, h5warp_lossless(), values};
  TestFile damaged{kDims, kChunk, h5warp_zfp_reversible(), values};
  TestFile changing{kDims, kChunk, h5warp_zfp_reversible(), values};
};

using LargeGrowth = Growth;

TEST_F(LargeGrowth, IsNoneOnTheHost) {
  Integers memory = values;
  const std::vector<Call> calls = calls_with(memory.data(), H5WARP_HOST);
  ASSERT_EQ(repeat(calls, 2000), -1) << h5warp_message();
  expect_no_growth(calls);
}

#ifdef H5WARP_HAS_CUDA
// What is free on the GPU depends on other processes. Our own allocations lie among our addresses, so this
// asks CUDA about those, at intervals.
int64_t own_device_bytes() {
  constexpr int64_t kInterval = 512 << 10;
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  int64_t bytes = 0;
  std::ifstream maps("/proc/self/maps");
  uintptr_t begin = 0;
  uintptr_t end = 0;
  for (std::string rest; (maps >> std::hex >> begin).ignore() >> end && std::getline(maps, rest);) {
    for (uintptr_t probe = divide_up(begin, kInterval); probe < divide_up(end, kInterval); ++probe) {
      cudaPointerAttributes attributes{};
      const cudaError_t status =
          cudaPointerGetAttributes(&attributes, std::bit_cast<void*>(probe * kInterval));
      if (status == cudaSuccess && attributes.type == cudaMemoryTypeDevice) bytes += kInterval;
    }
  }
  cudaGetLastError();  // Forgets any address that it did not like.
  return bytes;
}

TEST_F(LargeGrowth, IsNoneOnTheGpu) {
  need_gpu();
  if (IsSkipped() || HasFailure()) return;
  const ScopedVariable device("H5WARP_DEVICE", "cuda");
  const DeviceBuffer memory(std::as_bytes(std::span(values)));
  const std::vector<Call> calls = calls_with(memory.data(), 0);
  ASSERT_EQ(repeat(calls, 2000), -1) << h5warp_message();
  const int64_t before = own_device_bytes();
  expect_no_growth(calls);
  const int64_t after = own_device_bytes();
  EXPECT_LT(after - before, 2 << 20);

  // The least that one kind of call could leak would have shown.
  std::vector<DeviceBuffer> leaked;
  while (leaked.size() < kCalls / calls.size()) leaked.emplace_back(512);
  EXPECT_GE(own_device_bytes() - after, 2 << 20);
}
#endif

}  // namespace
}  // namespace h5warp
