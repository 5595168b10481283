// Starting a GPU's work on batches of a write, within one block of its memory.
#pragma once

#include "array/batcher.hpp"
#include "codec/plan.hpp"
#include "engine/cuda/context.hpp"
#include "kernels/encode.hpp"

namespace h5warp::cuda {

class BatchEncoder {
 public:
  // The device memory for batches of that many chunks. `merged_bytes` is the batcher's scratch for one.
  static size_t scratch_bytes(const ArrayLayout& layout, uint64_t merged_bytes, uint64_t chunks);

  BatchEncoder(const Batcher& batcher, uint64_t chunks, std::byte* scratch, cudaStream_t stream);
  // After an error, work may still be using the memory.
  ~BatchEncoder() { cudaStreamSynchronize(stream_); }
  BatchEncoder(const BatchEncoder&) = delete;
  BatchEncoder& operator=(const BatchEncoder&) = delete;

  // The batch from that chunk on. Returns the size of its tables.
  size_t cut(uint64_t first);
  // Chunks that end beyond `out` are only measured. The tables go to the device through `tables_on_host`.
  void start(std::byte* tables, std::byte* tables_on_host, std::span<std::byte> out);
  // Finishes a batch that was started with an empty `out`.
  void place(std::span<std::byte> out);

  [[nodiscard]] const WriteBatch& batch() const { return batch_; }
  // On the device: the size of each coded chunk, and the raw ones.
  [[nodiscard]] const uint32_t* sizes() const { return reinterpret_cast<uint32_t*>(places_.sizes); }
  [[nodiscard]] const std::byte* merged() const { return places_.merged; }

 private:
  struct Places {
    std::byte* fill;
    std::byte* merged;
    std::byte* sizes;
    std::byte* for_kernels;
    std::byte* end;
  };
  static Places lay_out(const ArrayLayout& layout, uint64_t merged_bytes, uint64_t chunks,
                        std::byte* scratch);

  [[nodiscard]] std::array<std::span<const std::byte>, 4> tables() const;

  const Batcher& batcher_;
  const Plan plan_;
  uint64_t chunks_;
  Places places_;
  cudaStream_t stream_;
  WriteBatch batch_;
  kernels::EncodeBatch encoding_{};
};

}  // namespace h5warp::cuda
