// One thread's way through a read. It gathers chunks into a slice, and has the CPU or a GPU decode that.
#pragma once

#include <functional>
#include <memory>

#include "codec/chunk/container.hpp"
#include "direct/array/source.hpp"
#include "direct/cpu_options.hpp"

namespace h5warp {

// The requests come first, then the copies, which may take their results.
struct Slice {
  struct Requests {
    std::vector<DecodeRequest> list;
    std::vector<uint64_t> chunks;  // The number of each one's chunk.
  };

  std::array<Requests, 2> requests;  // Unverified, and verified.
  std::vector<Copy> copies;
  std::vector<uint32_t> lists;

  [[nodiscard]] size_t size() const {
    return requests[0].list.size() + requests[1].list.size() + copies.size();
  }
  void clear();
};

class Lane {
 public:
  Lane(const ChunkSource& source, bool swaps_bytes) : source_(source), swaps_bytes_(swaps_bytes) {}
  virtual ~Lane() = default;
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  // May change the boxes.
  void add(ChunkBoxes& wanted);
  // Puts a whole chunk at `home`, in the lane's kind of memory, and has it verified.
  virtual StoredChunk keep(StoredChunk chunk, std::byte* home) = 0;
  // Throws if any chunk so far was damaged.
  virtual void finish() = 0;

 protected:
  // The bytes that a chunk takes in a slice: as stored, decoded before a copy, and as selected.
  struct Needs {
    size_t staged = 0;
    size_t scratch = 0;
    size_t selected = 0;
  };

  // Hands out pieces of a buffer until it is reset.
  struct Arena {
    std::byte* data = nullptr;
    size_t capacity = 0;
    size_t used = 0;

    [[nodiscard]] bool has_room(size_t bytes) const { return used + bytes <= capacity; }
    std::byte* take(size_t bytes) { return data + std::exchange(used, used + padded_size(bytes)); }
  };

  // May run the slice so far.
  virtual void make_room(const Needs& needs) = 0;
  // Both give the address at which the decoder will find the bytes.
  virtual const std::byte* stage(StoredChunk& chunk, const ChunkBoxes& wanted) = 0;
  virtual const std::byte* stage_fill() = 0;
  virtual std::byte* take_scratch(size_t bytes) = 0;
  // Adapts a box's destination to the decoder.
  virtual void redirect(Box& box) = 0;
  [[nodiscard]] virtual bool reads_in_place() const = 0;

  void add_request(const StoredChunk& chunk, const std::byte* data, const Region& region);

  [[nodiscard]] const ChunkSource& source() const { return source_; }
  [[nodiscard]] const ArrayLayout& layout() const { return source_.layout(); }
  Slice& slice() { return slice_; }

 private:
  [[nodiscard]] bool needs_copy(const Box& box) const { return swaps_bytes_ || !box.is_dense(); }
  void add_copy(const Box& box, const std::byte* from, const std::array<int64_t, kAxes>& strides);

  const ChunkSource& source_;
  bool swaps_bytes_;
  Slice slice_;
};

// `options.threads` are those that the lane may use on its own.
std::unique_ptr<Lane> make_cpu_lane(const ChunkSource& source, bool swaps_bytes, bool past_cache,
                                    const CpuOptions& options);

struct GpuLaneOptions {
  int device = 0;
  bool swaps_bytes = false;
  bool to_pageable_memory = false;
  // With one, work is ordered on it and not waited for. Only for chunks in the device's memory.
  std::optional<CUstream_st*> stream;
  unsigned threads = 1;
};

std::unique_ptr<Lane> make_gpu_lane(const ChunkSource& source, const GpuLaneOptions& options);

// Called now and then on the thread that started the work. It may throw to end that.
using Interrupt = std::function<void()>;

struct LaneWork {
  uint64_t items;
  uint64_t items_at_once;
  unsigned lanes;
  std::function<std::unique_ptr<Lane>()> make_lane;
  // Gives each lane's function for one item.
  std::function<std::function<void(Lane&, uint64_t)>()> make_step;
};

void run_lanes(const LaneWork& work, const Interrupt& interrupt);

}  // namespace h5warp
