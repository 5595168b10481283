#include "direct/array/read.hpp"

#include <algorithm>

#include "codec/error.hpp"
#include "direct/device_memory.hpp"
#include "direct/environment.hpp"
#include "direct/offload.hpp"
#include "direct/tuning.hpp"

namespace h5warp {
namespace {

// A read as items that lanes can take in any order: chunks, or boxes.
class Reading {
 public:
  using MakeStep = decltype(LaneWork::make_step);

  // `shape` has a length for each of the destination's strides.
  Reading(const ChunkSource& source, const StridedArray& destination, Coordinates shape,
          const Interrupt& interrupt)
      : source_(source), destination_(destination), shape_(std::move(shape)), interrupt_(interrupt) {}

  // `bytes` is the size of the result.
  void run(uint64_t items, uint64_t bytes, bool has_gaps, const MakeStep& make_step) {
    check_memory(source_.layout(), destination_);
    work_ = {.items = items, .items_at_once = 1, .lanes = 1, .make_lane = nullptr, .make_step = make_step};
    bytes_ = bytes;
    scratch_bytes_ = has_gaps || destination_.swaps_bytes ? raw_bytes(source_.layout().spec) : 0;
    const std::optional<int> home = source_.memory_device();
    if (const auto device = destination_.device) {
      if (home && home != device)
        throw Error("the array is on cuda:" + std::to_string(*home) +
                    ", but the destination on cuda:" + std::to_string(*device));
      return on_gpu(*device, "the destination is there");
    }
    if (home) return on_gpu(*home, "the array is there");
    offload({.is_faster = [&] { return gpu_is_faster(); },
             .on_gpu = [&](int device, const char* reason) { on_gpu(device, reason); },
             .on_cpu = [&](const char* reason) { on_cpu(reason); }});
  }

 private:
  [[nodiscard]] bool gpu_is_faster() const {
    const ChunkSpec& spec = source_.layout().spec;
    if (bytes_ < tuning::kLeastOffloadedReadBytes || source_.usual_chunk_size() >= raw_bytes(spec))
      return false;
    return has_too_few_threads(spec, cpu_) || (started_gpu() && destination_is_pinned());
  }

  // At both ends, since the caller may have registered only a part.
  [[nodiscard]] bool destination_is_pinned() const {
    const std::byte* first = destination_.data;
    const std::byte* last = first + source_.layout().spec.element_size - 1;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const int64_t reach = destination_.strides[axis] * static_cast<int64_t>(shape_[axis] - 1);
      (reach < 0 ? first : last) += reach;
    }
    return is_pinned(first) && is_pinned(last);
  }

  // Threads take items of their own if there are enough, and otherwise share each.
  void on_cpu(const char* reason) {
    const uint64_t enough =
        source_.indexes_streams() ? 2 : uint64_t{tuning::kItemsForEachThread} * cpu_.threads;
    const bool apart = work_.items >= enough &&
                       lanes_for(source_, staged_bytes() + scratch_bytes_, cpu_.threads) == cpu_.threads;
    const CpuOptions options{.threads = apart ? 1 : cpu_.threads, .isa = cpu_.isa};
    work_.lanes = apart ? cpu_.threads : 1;
    // Far from each other, or they would all wait for the same pages of a new array.
    work_.items_at_once = std::clamp<uint64_t>(work_.items / (uint64_t{16} * work_.lanes), 1,
                                               greater(tuning::kCpuStretchBytes / item_bytes(), 1));
    work_.make_lane = [&] {
      return make_cpu_lane(source_, destination_.swaps_bytes, bytes_ >= tuning::kLeastStreamedBytes, options);
    };
    run_and_log(describe(cpu_), reason);
  }

  void on_gpu(int device, const char* reason) {
    GpuLaneOptions options;
    options.device = device;
    options.swaps_bytes = destination_.swaps_bytes;
    options.to_pageable_memory =
        !destination_.device &&
        !(destination_.is_aligned(source_.layout().spec.type().part_size()) && destination_is_pinned());
    if (destination_.device && source_.memory_device()) {
      options.stream = destination_.stream;
      work_.items_at_once = work_.items;
    } else {
      if (destination_.device) wait_for_stream(device, destination_.stream);
      const uint64_t landed = options.to_pageable_memory ? item_bytes() : 0;
      const uint64_t largest = std::max({staged_bytes(), scratch_bytes_, landed, uint64_t{1}});
      const uint64_t buffers =
          2 + (scratch_bytes_ != 0 ? 1 : 0) + (landed != 0 ? 1 : 0);  // In each of two slices.
      work_.items_at_once = greater(tuning::kGpuLaneBytes / largest, 1);
      work_.lanes = lanes_for(source_, 2 * buffers * std::max(largest, tuning::kGpuLaneBytes), cpu_.threads);
      options.threads = work_.lanes == 1 || work_.items == 1 ? cpu_.threads : 1;
    }
    work_.make_lane = [&] { return make_gpu_lane(source_, options); };
    run_and_log("cuda:" + std::to_string(device), reason);
  }

  [[nodiscard]] uint64_t staged_bytes() const {
    return source_.memory_device() ? 0 : source_.usual_chunk_size();
  }
  [[nodiscard]] uint64_t item_bytes() const { return divide_up(bytes_, work_.items); }

  void run_and_log(const std::string& place, const char* reason) const {
    run_lanes(work_, interrupt_);
    if (!is_logging()) return;
    print_line("read " + std::to_string(bytes_) + " bytes from " + origin() + " on " + place + ": " + reason);
  }

  [[nodiscard]] const char* origin() const {
    if (source_.indexes_streams()) return "zfp streams";
    if (source_.file() != nullptr) return "the file";
    return source_.memory() != nullptr ? "memory" : "HDF5";
  }

  const ChunkSource& source_;
  const StridedArray& destination_;
  const Coordinates shape_;
  const Interrupt& interrupt_;
  const CpuOptions cpu_ = cpu_options_from_environment();
  LaneWork work_{};
  uint64_t bytes_ = 0;
  uint64_t scratch_bytes_ = 0;
};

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

}  // namespace

void read_array(const ChunkSource& source, const Selection& selection, const StridedArray& destination,
                const Interrupt& interrupt) {
  const ArrayLayout& layout = source.layout();
  check_selection(layout, selection);
  check_strides(destination, layout.rank());
  if (element_count(selection) == 0) return;
  Cover cover(layout);
  cover.select(selection, destination.data, destination.strides);
  const bool has_gaps = std::ranges::any_of(
      selection, [](const AxisSelection& axis) { return axis[axis.count - 1] - axis[0] >= axis.count; });
  Coordinates shape;
  for (const AxisSelection& axis : selection) shape.push_back(axis.count);
  Reading(source, destination, std::move(shape), interrupt)
      .run(cover.chunks(), element_count(selection) * layout.spec.element_size, has_gaps, [&] {
        return [&cover, wanted = ChunkBoxes()](Lane& lane, uint64_t ordinal) mutable {
          cover.describe(ordinal, wanted);
          lane.add(wanted);
        };
      });
}

void gather_boxes(const ChunkSource& source, std::span<const uint64_t> corners,
                  std::span<const uint64_t> shape, const StridedArray& destination,
                  const Interrupt& interrupt) {
  const ArrayLayout& layout = source.layout();
  const size_t rank = layout.rank();
  const uint64_t boxes = check_boxes(layout, corners, shape);
  check_strides(destination, rank + 1);
  const Selection at_origin = select_all({shape.begin(), shape.end()});
  const uint64_t bytes = boxes * element_count(at_origin) * layout.spec.element_size;
  if (bytes == 0) return;
  Coordinates stacked(shape.begin(), shape.end());
  stacked.insert(stacked.begin(), boxes);
  Reading(source, destination, std::move(stacked), interrupt).run(boxes, bytes, false, [&] {
    return [&, selection = at_origin, cover = Cover(layout), wanted = ChunkBoxes()](Lane& lane,
                                                                                    uint64_t box) mutable {
      for (size_t axis = 0; axis < rank; ++axis) selection[axis].start = corners[box * rank + axis];
      cover.select(selection, destination.data + static_cast<int64_t>(box) * destination.strides[0],
                   std::span(destination.strides).subspan(1));
      for (uint64_t ordinal = 0; ordinal < cover.chunks(); ++ordinal) {
        cover.describe(ordinal, wanted);
        lane.add(wanted);
      }
    };
  });
}

unsigned lanes_for(const ChunkSource& source, uint64_t lane_bytes, unsigned threads) {
  return source.serves_any_thread()
             ? std::clamp<uint64_t>(tuning::kReadBytes / greater(lane_bytes, 1), 1, threads)
             : 1;
}

}  // namespace h5warp
