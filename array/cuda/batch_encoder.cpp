#include "array/cuda/batch_encoder.hpp"

#include <algorithm>

#include "kernels/decode.hpp"

namespace h5warp::cuda {

BatchEncoder::Places BatchEncoder::lay_out(const ArrayLayout& layout, uint64_t merged_bytes, uint64_t chunks,
                                           std::byte* scratch) {
  auto at = reinterpret_cast<uintptr_t>(scratch);
  const auto take = [&](uint64_t bytes) {
    return bit_cast<std::byte*>(std::exchange(at, at + padded_size(bytes)));
  };
  return {.fill = take(layout.fill.size()),
          .merged = take(chunks * merged_bytes),
          .sizes = take(chunks * sizeof(uint32_t)),
          .for_kernels = take(kernels::encode_scratch_bytes(make_plan(layout.spec), chunks)),
          .end = take(0)};
}

size_t BatchEncoder::scratch_bytes(const ArrayLayout& layout, uint64_t merged_bytes, uint64_t chunks) {
  return reinterpret_cast<uintptr_t>(lay_out(layout, merged_bytes, chunks, nullptr).end);
}

BatchEncoder::BatchEncoder(const Batcher& batcher, uint64_t chunks, std::byte* scratch, cudaStream_t stream)
    : batcher_(batcher),
      plan_(make_plan(batcher.layout().spec)),
      chunks_(chunks),
      places_(lay_out(batcher.layout(), batcher.scratch_bytes(), chunks, scratch)),
      stream_(stream) {
  const std::vector<std::byte>& fill = batcher.layout().fill;
  if (batcher.scratch_bytes() != 0 && !fill.empty())
    check(cudaMemcpyAsync(places_.fill, fill.data(), fill.size(), cudaMemcpyHostToDevice, stream),
          "uploading");
}

std::array<std::span<const std::byte>, 4> BatchEncoder::tables() const {
  return {std::as_bytes(std::span(batch_.sources)), std::as_bytes(std::span(batch_.fills)),
          std::as_bytes(std::span(batch_.copies)), std::as_bytes(std::span(batch_.lists))};
}

size_t BatchEncoder::cut(uint64_t first) {
  batcher_.cut(first, chunks_, places_.merged, places_.fill, batch_);
  size_t bytes = 0;
  for (const std::span table : tables()) bytes += table.size();
  return bytes;
}

void BatchEncoder::start(std::byte* tables, std::byte* tables_on_host, std::span<std::byte> out) {
  read_boxes(batcher_.old(), batch_.old, batcher_.values().device);

  size_t bytes = 0;
  std::vector<std::byte*> on_device;
  for (const std::span table : this->tables()) {
    std::ranges::copy(table, tables_on_host + bytes);
    on_device.push_back(tables + std::exchange(bytes, bytes + table.size()));
  }
  check(cudaMemcpyAsync(tables, tables_on_host, bytes, cudaMemcpyHostToDevice, stream_), "uploading");

  const ChunkSpec& spec = batcher_.layout().spec;
  const auto copy = [&](std::span<const Copy> copies, std::byte* uploaded) {
    check(kernels::copy_batch(spec.type(), copies,
                              {reinterpret_cast<Copy*>(uploaded), reinterpret_cast<uint32_t*>(on_device[3])},
                              {.stream = stream_}),
          "starting a copy");
  };
  copy(batch_.fills, on_device[1]);
  copy(batch_.copies, on_device[2]);
  if (!batcher_.encodes()) return;
  encoding_ = {.sources = reinterpret_cast<Region*>(on_device[0]),
               .count = batch_.sources.size(),
               .scratch = places_.for_kernels,
               .out = out.data(),
               .capacity = out.size(),
               .sizes = reinterpret_cast<uint32_t*>(places_.sizes)};
  cudaGetLastError();  // CUB would report as its own what an unchecked call, as in a destructor, left behind.
  check(kernels::encode_batch(spec, plan_, encoding_, {.stream = stream_}), "starting the encoder");
}

void BatchEncoder::place(std::span<std::byte> out) {
  encoding_.out = out.data();
  encoding_.capacity = out.size();
  check(kernels::place_batch(batcher_.layout().spec, plan_, encoding_, {.stream = stream_}),
        "starting the encoder");
}

}  // namespace h5warp::cuda
