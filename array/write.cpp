#include "array/write.hpp"

#include <algorithm>
#include <thread>

#include "array/compactor.hpp"
#include "engine/cpu_copy.hpp"
#include "engine/cpu_encode.hpp"
#include "engine/device_memory.hpp"
#include "engine/options.hpp"
#include "engine/tuning.hpp"
#include "platform/thread_pool.hpp"

namespace h5warp {
namespace {

// The calling thread stores one batch while the others encode the next, and then joins them.
class CpuWrite {
 public:
  CpuWrite(const Batcher& batcher, const Store& store, const CpuOptions& cpu)
      : batcher_(batcher), spec_(batcher.layout().spec), store_(store), cpu_(cpu) {}

  void run(const Interrupt& interrupt) {
    const uint64_t raw = raw_bytes(spec_);
    const uint64_t for_each_thread =
        std::clamp<uint64_t>(tuning::kCpuWriteBytes / raw, tuning::kTasksForEachThread, tuning::kBatchBoxes);
    const uint64_t count = std::min(
        {for_each_thread * cpu_.threads, greater(tuning::kMostCpuWriteBytes / raw, 1), batcher_.chunks()});
    const auto scratch = std::make_unique_for_overwrite<std::byte[]>(count * batcher_.scratch_bytes());
    for (uint64_t first = 0; first < batcher_.chunks(); first += count) {
      if (interrupt) interrupt();
      batcher_.cut(first, count, scratch.get(), batcher_.layout().fill.data(), batch_);
      read_boxes(batcher_.old(), batch_.old, std::nullopt);
      copy_on_cpu(spec_.type(), batch_.fills, {}, cpu_.threads);
      copy_on_cpu(spec_.type(), batch_.copies, batch_.lists, cpu_.threads);
      batcher_.encodes() ? encode_batch() : store_raw();
    }
    store_encoded();
  }

 private:
  void encode_batch() {
    const size_t count = batch_.chunks.size();
    const bool apart = is_recoded(spec_) || count >= size_t{tuning::kTasksForEachThread} * cpu_.threads;
    const CpuOptions each{.threads = divide_up<unsigned>(cpu_.threads, apart ? count : 1), .isa = cpu_.isa};
    const std::thread::id caller = std::this_thread::get_id();
    encoding_.resize(count);
    // The first task is only there so that the caller has one.
    const unsigned threads =
        apart ? cpu_.threads : std::min<size_t>(cpu_.threads, 1 + lesser(numbers_.size() + count - 1, 1));
    parallel_for(count + 1, threads, [&](size_t task) {
      if (task == 0) return std::this_thread::get_id() == caller ? store_encoded() : void();
      const EncodedChunk chunk(spec_, batch_.sources[task - 1], each);
      encoding_[task - 1].resize(chunk.size());
      chunk.write(encoding_[task - 1].data());
    });
    store_encoded();
    encoded_.swap(encoding_);
    numbers_.swap(batch_.chunks);
  }

  void store_encoded() {
    for (size_t i = 0; i < numbers_.size(); ++i) store_(numbers_[i], encoded_[i]);
    numbers_.clear();
  }

  void store_raw() const {
    for (size_t i = 0; i < batch_.chunks.size(); ++i)
      store_(batch_.chunks[i], {batch_.sources[i].data, raw_bytes(spec_)});
  }

  const Batcher& batcher_;
  const ChunkSpec& spec_;
  const Store& store_;
  const CpuOptions cpu_;
  WriteBatch batch_;
  std::vector<std::vector<std::byte>> encoding_;
  std::vector<std::vector<std::byte>> encoded_;
  std::vector<uint64_t> numbers_;  // Of those, until they are stored.
};

}  // namespace

bool check_values(const ArrayLayout& layout, const Selection& selection, const StridedArray& values) {
  check_selection(layout, selection);
  check_strides(values, layout.rank());
  if (std::ranges::any_of(selection, [](const AxisSelection& axis) { return !axis.places.empty(); }))
    throw Error("the indices of a write must ascend");
  if (element_count(selection) == 0) return false;
  check_memory(layout, values);
  return true;
}

void write_array(const ChunkedArray& old, const Selection& selection, const StridedArray& values, Form form,
                 const Store& store, const Interrupt& interrupt) {
  if (!check_values(old.layout(), selection, values)) return;
  const Batcher batcher(old, selection, values, form);
  const CpuOptions cpu = cpu_options_from_environment();
  if (!values.device) {
    CpuWrite(batcher, store, cpu).run(interrupt);
  } else if (batcher.encodes() && is_recoded(old.layout().spec)) {
    Compactor compactor(old.layout().spec, store, cpu);
    write_from_gpu(batcher, std::bind_front(&Compactor::add, &compactor), interrupt);
    compactor.flush();
  } else {
    write_from_gpu(batcher, store, interrupt);
  }
  if (!is_logging()) return;
  print_line("wrote " + std::to_string(element_count(selection) * old.layout().spec.element_size) +
             " bytes " + (batcher.encodes() ? "as whole chunks, encoded on " : "through HDF5, from ") +
             (values.device ? "cuda:" + std::to_string(*values.device) : describe(cpu)));
}

}  // namespace h5warp
