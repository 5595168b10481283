// Offsets within segments and across them, at sizes where carries and 32-bit sums give out.
#include "kernels/encode/scan.hpp"

#include "tests/fixtures/decoders.hpp"
#include "tests/support/device.hpp"

namespace h5warp {
namespace {

class LargeGpuScan : public testing::TestWithParam<uint32_t> {
 protected:
  void SetUp() override { need_gpu(); }
};

// The most items in a pass.
INSTANTIATE_TEST_SUITE_P(, LargeGpuScan, testing::Values(1U << 30, 1U << 24, 999'983));

TEST_P(LargeGpuScan, GivesEachItemItsOffsetInItsSegment) {
  constexpr uint64_t kItems = 120'000'000;
  const auto length_of = [](uint64_t item) { return item * 0x9e3779b97f4a7c15 >> 54; };
  std::vector<uint64_t> memory(kItems + 1);
  const kernels::RunningSums on_host{memory.data()};
  for (uint64_t item = 0; item < kItems; ++item) on_host.set_length(item, length_of(item));
  const DeviceBuffer sums(std::as_bytes(std::span(memory)));
  const DeviceBuffer scratch(kernels::scan_scratch_bytes(kItems));
  ASSERT_EQ(kernels::scan({reinterpret_cast<uint64_t*>(sums.data())}, kItems, scratch.data(),
                          {.max_items = GetParam()}),
            cudaSuccess);
  sums.download(std::as_writable_bytes(std::span(memory)));

  // Empty segments and those of one, some of any size, and from item 10 million on a huge one.
  Random random(310);
  uint64_t before = 0;
  uint64_t longest = 0;
  uint64_t wrong = 0;
  for (uint64_t first = 0; first < kItems;) {
    const bool huge = first >= 10'000'000 && first < 100'000'000;
    const uint64_t items = huge ? 100'000'000 : between(random, 0, random() % 64 == 0 ? 999 : 1);
    const uint64_t end = std::min(first + items, kItems);
    uint64_t offset = 0;
    for (uint64_t item = first; item < end; offset += length_of(item++))
      wrong += on_host.between(first, item) != offset;
    wrong += on_host.between(first, end) != offset || on_host.between(0, first) != before;
    before += offset;
    longest = std::max(longest, offset);
    first = end;
  }
  EXPECT_EQ(wrong, 0);
  EXPECT_GT(longest, uint64_t{1} << 32);
}

}  // namespace
}  // namespace h5warp
