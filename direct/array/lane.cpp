#include "direct/array/lane.hpp"

#include <atomic>
#include <thread>

#include "codec/chunk/container.hpp"
#include "direct/thread_pool.hpp"

namespace h5warp {

void Slice::clear() {
  for (Requests& each : requests) {
    each.list.clear();
    each.chunks.clear();
  }
  copies.clear();
  lists.clear();
}

void Lane::add(ChunkBoxes& wanted) {
  using enum StoredChunk::Form;
  const ChunkSpec& spec = layout().spec;
  StoredChunk chunk = source_.find(wanted.chunk);
  Needs needs;
  needs.staged =
      padded_size(chunk.form == missing ? spec.element_size : chunk.size * size_t{!reads_in_place()});
  for (const Box& box : wanted.boxes) {
    needs.selected += padded_size(box.elements() * spec.element_size);
    if (chunk.form == coded && needs_copy(box))
      needs.scratch += padded_size(element_count(box.region) * spec.element_size);
  }
  make_room(needs);

  const std::byte* data = nullptr;
  if (chunk.form == missing) {
    data = stage_fill();
  } else {
    data = reads_in_place() ? source_.memory() + chunk.address : stage(chunk, wanted);
  }
  for (Box& box : wanted.boxes) {
    redirect(box);
    const Region& region = box.region;
    if (chunk.form == missing) {
      add_copy(box, data, {});
    } else if (chunk.form == raw) {
      const Region all = whole_chunk(spec, const_cast<std::byte*>(data));
      add_copy(box, all.address_of(region.begin), all.strides);
    } else if (needs_copy(box)) {
      const Region dense = packed_region(take_scratch(element_count(region) * spec.element_size),
                                         spec.element_size, region.begin, region.end);
      add_request(chunk, data, dense);
      add_copy(box, dense.data, dense.strides);
    } else {
      add_request(chunk, data, region);
    }
  }
}

void Lane::add_request(const StoredChunk& chunk, const std::byte* data, const Region& region) {
  Slice::Requests& requests = slice_.requests[chunk.verified ? 1 : 0];
  requests.list.push_back({.chunk = data, .chunk_size = chunk.size, .region = region});
  requests.chunks.push_back(chunk.number);
}

void Lane::add_copy(const Box& box, const std::byte* from, const std::array<int64_t, kAxes>& strides) {
  slice_.copies.push_back(copy_to_box(box, from, strides, swaps_bytes_, slice_.lists));
}

void run_lanes(const LaneWork& work, const Interrupt& interrupt) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<uint64_t> next = 0;
  std::atomic<bool> failed = false;
  const auto run_lane = [&] {
    const std::unique_ptr<Lane> lane = work.make_lane();
    const auto step = work.make_step();
    const bool listens = interrupt && std::this_thread::get_id() == caller;
    for (uint64_t first = 0; (first = next.fetch_add(work.items_at_once)) < work.items;) {
      for (uint64_t item = first; item < lesser(first + work.items_at_once, work.items); ++item) {
        if (failed) return;
        if (listens) interrupt();
        step(*lane, item);
      }
    }
    lane->finish();
  };
  const auto lanes = static_cast<unsigned>(lesser(divide_up(work.items, work.items_at_once), work.lanes));
  parallel_for(lanes, lanes, [&](size_t) {
    try {
      if (next < work.items) run_lane();
    } catch (...) {
      failed = true;
      throw;
    }
  });
}

}  // namespace h5warp
