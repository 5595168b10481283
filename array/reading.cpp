#include "array/reading.hpp"

#include <algorithm>

#include "array/small_read.hpp"
#include "engine/division.hpp"
#include "engine/executor.hpp"
#include "engine/offload.hpp"
#include "engine/tuning.hpp"

namespace h5warp {
namespace {

using enum GpuExecution::Destination;

// Returns their number.
uint64_t check_boxes(const ArrayLayout& layout, std::span<const uint64_t> corners,
                     std::span<const uint64_t> shape) {
  const size_t rank = layout.rank();
  if (rank == 0 || shape.size() != rank || corners.size() % rank != 0)
    throw Error("boxes need a corner and a length along each of the array's " + std::to_string(rank) +
                " axes");
  for (size_t i = 0; i < corners.size(); ++i) {
    const uint64_t length = layout.dims[i % rank];
    if (corners[i] <= length && shape[i % rank] <= length - corners[i]) continue;
    throw Error("box " + std::to_string(i / rank) + " goes beyond the array's length of " +
                std::to_string(length) + " along axis " + std::to_string(i % rank));
  }
  return corners.size() / rank;
}

// The device that has any of their chunks.
std::optional<int> home_of(std::span<const Excerpt> excerpts, std::optional<int> destination) {
  std::optional<int> home;
  for (const Excerpt& excerpt : excerpts) {
    const std::optional<int> own = excerpt.array.device();
    if (own && destination && own != destination)
      throw Error("the array is on cuda:" + std::to_string(*own) +
                  ", but the destination on cuda:" + std::to_string(*destination));
    if (own && home && own != home) throw Error("the arrays of one read are on different devices");
    if (own) home = own;
  }
  return home;
}

// Not whole chunks: only waiting for their batches bounds the memory that those take.
bool may_be_queued(const Excerpt& excerpt) {
  return excerpt.array.device() && !excerpt.array.decoders().usual().takes_whole_chunks();
}

const char* origin_of(const ChunkedArray& array) {
  const ByteSource* source = array.source();
  if (source != nullptr && source->kind() == ByteSource::Kind::memory) return "memory";
  if (const char* name = array.decoders().usual().name()) return name;
  if (source == nullptr) return "HDF5";
  return source->kind() == ByteSource::Kind::file ? "the file" : "the remote file";
}

void log_read(std::span<const Excerpt> excerpts, const std::string& place, const char* reason) {
  std::string origins;
  uint64_t bytes = 0;
  for (const Excerpt& excerpt : excerpts) {
    const char* origin = origin_of(excerpt.array);
    if (origins.find(origin) == std::string::npos)
      origins += (origins.empty() ? "" : " and ") + std::string(origin);
    bytes += excerpt.repeats() * element_count(excerpt.selection) * excerpt.array.layout().spec.element_size;
  }
  print_line("read " + std::to_string(bytes) + " bytes from " + origins + " on " + place + ": " + reason);
}

// Has `execute` take the excerpts' tasks.
void run_excerpts(std::span<Excerpt> excerpts, const Caller& caller,
                  const std::function<void(TaskStream&)>& execute) {
  ExcerptStream tasks(excerpts);
  if (std::ranges::all_of(excerpts, [](const Excerpt& excerpt) { return excerpt.array.serves_any_thread(); }))
    return execute(tasks);
  const bool stand_alone =
      std::ranges::all_of(excerpts, [](const Excerpt& excerpt) { return excerpt.array.stands_alone(); });
  const auto lock = stand_alone ? nullptr : caller.hdf5_lock();
  run_in_rounds(tasks, execute, caller.interrupt);
}

void run_excerpts_on_cpu(std::span<Excerpt> excerpts, const Caller& caller, const CpuOptions& cpu) {
  run_excerpts(excerpts, caller, [&](TaskStream& tasks) { run_on_cpu(tasks, cpu, caller.interrupt); });
}

}  // namespace

void Reading::admit(const ArrayLayout& layout, const StridedArray& destination, const Coordinates& shape) {
  check_memory(layout, destination);
  if (has_destination_ && (destination.device != device_ || (device_ && destination.stream != stream_)))
    throw Error("the destinations of one read must all be on the host, or on one device and stream");
  has_destination_ = true;
  device_ = destination.device;
  stream_ = destination.stream;
  if (device_) return;
  Extent extent{.first = destination.data,
                .last = destination.data + layout.spec.element_size - 1,
                .is_aligned = destination.is_aligned(layout.spec.type().part_size())};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t reach = destination.strides[axis] * static_cast<int64_t>(shape[axis] - 1);
    (reach < 0 ? extent.first : extent.last) += reach;
  }
  extents_.push_back(extent);
}

void Reading::add(const Array& array, const Selection& selection, const StridedArray& destination,
                  const std::string* name) {
  check_selection(array.layout(), selection);
  check_strides(destination, selection.size());
  if (element_count(selection) == 0) return;
  admit(array.layout(), destination, shape_of(selection));
  array.add_to(*this, selection,
               {.data = destination.data,
                .strides = destination.strides,
                .swaps_bytes = destination.swaps_bytes,
                .owner = name});
}

void Reading::add_crops(const Array& array, std::span<const uint64_t> corners,
                        std::span<const uint64_t> shape, const StridedArray& destination) {
  Coordinates stacked(shape.begin(), shape.end());
  const Selection box = select_all(stacked);
  stacked.insert(stacked.begin(), check_boxes(array.layout(), corners, shape));
  check_strides(destination, stacked.size());
  if (product_of(stacked) == 0) return;
  admit(array.layout(), destination, stacked);
  array.add_crops_to(*this, box, {.corners = corners, .stride = destination.strides[0]},
                     {.data = destination.data,
                      .strides = {destination.strides.begin() + 1, destination.strides.end()},
                      .swaps_bytes = destination.swaps_bytes});
}

void Reading::keep(std::shared_ptr<const Array> array) {
  if (kept_.empty() || kept_.back() != array) {
    // One that needs its dataset may have a file open for it.
    kept_bytes_ +=
        array->stands_alone() ? array->footprint() : tuning::kListBytes / tuning::kMostOpenDatasets;
    kept_.push_back(std::move(array));
  }
  if (kept_bytes_ >= tuning::kListBytes || excerpts_.size() >= tuning::kMostExcerpts) finish();
}

void Reading::finish() {
  for (std::vector<Excerpt>* excerpts : {&background_, &excerpts_}) {
    if (!excerpts->empty()) run(*excerpts);
    excerpts->clear();
  }
  kept_.clear();
  kept_bytes_ = 0;
}

// At both ends, since the caller may have registered only a part.
bool Reading::is_pinned() const {
  return std::ranges::all_of(extents_, [](const Extent& each) {
    return each.is_aligned && h5warp::is_pinned(each.first) && h5warp::is_pinned(each.last);
  });
}

bool Reading::gpu_is_faster(std::span<const Excerpt> excerpts, const Totals& totals,
                            const CpuOptions& cpu) const {
  const ChunkedArray& array = excerpts.front().array;
  if (totals.value_bytes < tuning::kLeastOffloadedReadBytes || array.decoders().usual().value_strides() ||
      (array.stands_alone() && array.usual_chunk_size() >= raw_bytes(array.layout().spec)))
    return false;
  // Pageable memory would need as much pinned memory as their batches have values.
  if (totals.whole_decoder != nullptr) return gpu_outruns_on_whole_chunks(totals, cpu.threads) && is_pinned();
  return array.decoders().usual().gpu_outruns(cpu, false) || is_pinned();
}

void Reading::run(std::span<Excerpt> excerpts) {
  const std::optional<int> home = home_of(excerpts, device_);
  if (!device_ && !home && excerpts.size() == 1 &&
      device_from_environment().kind != DeviceChoice::Kind::cuda) {
    const auto read = [&](std::span<Excerpt> chunks) {
      run_excerpts_on_cpu(chunks, caller_, cpu_options_from_environment());
    };
    if (read_through_cache(excerpts.front(), std::cref(read))) {
      if (is_logging()) log_read(excerpts, describe(CpuOptions()), "its chunks are kept decoded");
      return;
    }
  }

  const CpuOptions cpu = cpu_options_from_environment();
  const auto on_gpu = [&](int number, const char* reason) {
    const auto on_host = [&] { return is_pinned() ? pinned : pageable; };
    GpuExecution execution{
        .device = number, .destination = device_ ? device : on_host(), .stream = {}, .cpu = cpu};
    if (device_) execution.stream = stream_;
    execution.is_queued = device_ && std::ranges::all_of(excerpts, may_be_queued);
    run_excerpts(excerpts, caller_,
                 [&](TaskStream& tasks) { run_on_gpu(tasks, execution, caller_.interrupt); });
    if (is_logging()) log_read(excerpts, "cuda:" + std::to_string(number), reason);
  };
  if (device_) return on_gpu(*device_, "the destination is there");
  if (home) return on_gpu(*home, "the array is there");
  const auto is_faster = [&] { return gpu_is_faster(excerpts, ExcerptStream(excerpts).totals(), cpu); };
  const auto on_cpu = [&](const char* reason) {
    run_excerpts_on_cpu(excerpts, caller_, cpu);
    if (is_logging()) log_read(excerpts, describe(cpu), reason);
  };
  offload({.is_faster = std::cref(is_faster), .on_gpu = std::cref(on_gpu), .on_cpu = std::cref(on_cpu)});
}

void read_array(const Array& array, const Selection& selection, const StridedArray& destination,
                const Caller& caller) {
  Reading reading(caller);
  reading.add(array, selection, destination);
  reading.finish();
}

void gather_boxes(const Array& array, std::span<const uint64_t> corners, std::span<const uint64_t> shape,
                  const StridedArray& destination, const Caller& caller) {
  Reading reading(caller);
  reading.add_crops(array, corners, shape, destination);
  reading.finish();
}

void read_boxes(const ChunkedArray& array, std::span<ChunkBoxes> chunks, std::optional<int> device) {
  if (chunks.empty()) return;
  const Excerpt excerpt(array, {}, {}, {});
  TaskList tasks;
  for (ChunkBoxes& wanted : chunks) {
    Task task;
    excerpt.make_task(wanted, task);
    tasks.add(std::move(task));
  }
  const CpuOptions cpu = cpu_options_from_environment();
  device ? run_on_gpu(tasks, {.device = *device, .stream = {}, .cpu = cpu}) : run_on_cpu(tasks, cpu);
}

}  // namespace h5warp
