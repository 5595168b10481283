#include "direct/gpu_decode.hpp"

#include <cstring>
#include <string>
#include <vector>

#include "codec/chunk/verbatim.hpp"
#include "direct/cuda/workspace.hpp"
#include "direct/device_memory.hpp"
#include "direct/requests.hpp"
#include "direct/tuning.hpp"
#include "kernels/decode.hpp"

namespace h5warp {
namespace {

using cuda::check;

void check_alignment(const ChunkSpec& spec, std::span<const DecodeRequest> requests,
                     const GpuOptions& options) {
  const uint64_t chunk_mask = options.chunks == Memory::device ? 3 : 0;
  const uint64_t element_mask = options.destinations == Memory::device ? spec.type().part_size() - 1 : 0;
  for (size_t i = 0; i < requests.size(); ++i) {
    auto addresses = reinterpret_cast<uintptr_t>(requests[i].region.data);
    for (const int64_t stride : requests[i].region.strides) addresses |= stride;
    if (addresses & element_mask)
      refuse_request(i, "a destination on the device must be aligned to its elements");
    if (reinterpret_cast<uintptr_t>(requests[i].chunk) & chunk_mask)
      refuse_request(i, "a chunk on the device must be aligned to 4 bytes");
  }
}

// A kernel's bad access ends the whole process's use of the GPU. The usual cause, a wrong device for the
// batch, shows in any one request, and asking about all would be slow.
void check_place(const DecodeRequest& request, const GpuOptions& options) {
  if (options.chunks == Memory::device && request.chunk_size != 0)
    require_on_device(request.chunk, options.device, "the first chunk");
  if (options.destinations == Memory::device && element_count(request.region) != 0)
    require_on_device(request.region.data, options.device, "the first destination");
}

// Runs a batch in slices. A slice's device scratch holds its verdict, its requests, what the kernels learn
// of them, and copies of the chunks and destinations that are on the host.
class BatchRun {
 public:
  BatchRun(const ChunkSpec& spec, const GpuOptions& options)
      : spec_(spec),
        plan_(make_plan(spec)),
        options_(options),
        scope_(options.device),
        lease_(scope_),
        stream_(options.stream.value_or((*lease_).stream)) {}

  // After an error, work may still be using the scratch.
  ~BatchRun() {
    if (busy_) cudaStreamSynchronize(stream_);
  }
  BatchRun(const BatchRun&) = delete;
  BatchRun& operator=(const BatchRun&) = delete;

  void run(std::span<const DecodeRequest> requests) {
    for (size_t first = 0, end = 0; first < requests.size(); first = end) {
      size_t staged = 0;
      while (end < requests.size() && staged < tuning::kGpuSliceBytes) {
        staged +=
            padded_size(staged_chunk_bytes(requests[end])) + padded_size(staged_value_bytes(requests[end]));
        ++end;
      }
      const Verdict verdict = run_slice(requests.subspan(first, end - first), staged);
      if (verdict != kIntact) throw DamagedChunk(fault_of(verdict), first + request_of(verdict));
    }
  }

 private:
  // Of a chunk that is longer than any can be, the kernels read only the header.
  [[nodiscard]] size_t staged_chunk_bytes(const DecodeRequest& request) const {
    return options_.chunks == Memory::host ? lesser(request.chunk_size, largest_chunk_) : 0;
  }

  [[nodiscard]] size_t staged_value_bytes(const DecodeRequest& request) const {
    return options_.destinations == Memory::host ? element_count(request.region) * spec_.element_size : 0;
  }

  Verdict run_slice(std::span<const DecodeRequest> requests, size_t staged_bytes) {
    const size_t upload_bytes = kChunkAlignment + padded_size(requests.size_bytes());
    const size_t opened_bytes = padded_size(requests.size() * sizeof(kernels::OpenRequest));
    std::byte* pinned = (*lease_).pinned.reserve(upload_bytes);
    std::byte* device = (*lease_).device.reserve(upload_bytes + opened_bytes + staged_bytes);
    auto* verdict = new (pinned) Verdict(kIntact);
    const std::span on_device(reinterpret_cast<DecodeRequest*>(pinned + kChunkAlignment), requests.size());

    busy_ = true;
    std::byte* staging = device + upload_bytes + opened_bytes;
    for (size_t i = 0; i < requests.size(); ++i) on_device[i] = stage(requests[i], staging);
    copy(device, pinned, upload_bytes, cudaMemcpyHostToDevice);

    const kernels::Batch batch{.requests = reinterpret_cast<DecodeRequest*>(device + kChunkAlignment),
                               .opened = reinterpret_cast<kernels::OpenRequest*>(device + upload_bytes),
                               .verdict = reinterpret_cast<Verdict*>(device),
                               .count = requests.size(),
                               .extent = kernels::measure_batch(spec_, plan_, requests)};
    check(kernels::decode_batch(spec_, plan_, batch, {.stream = stream_}), "starting the decoder");
    copy(verdict, batch.verdict, sizeof(Verdict), cudaMemcpyDeviceToHost);
    if (options_.destinations == Memory::host) {
      for (size_t i = 0; i < requests.size(); ++i) download(on_device[i].region, requests[i].region);
    }
    check(cudaStreamSynchronize(stream_), "decoding");
    busy_ = false;
    return *verdict;
  }

  // The request as the kernels will see it.
  DecodeRequest stage(DecodeRequest request, std::byte*& staging) const {
    if (const size_t bytes = staged_chunk_bytes(request); bytes != 0) {
      copy(staging, request.chunk, bytes, cudaMemcpyHostToDevice);
      request.chunk = std::exchange(staging, staging + padded_size(bytes));
    }
    if (const size_t bytes = staged_value_bytes(request); bytes != 0) {
      request.region = packed_region(staging, spec_.element_size, request.region.begin, request.region.end);
      staging += padded_size(bytes);
    }
    return request;
  }

  void download(const Region& packed, const Region& destination) const {
    const size_t bytes = element_count(packed) * spec_.element_size;
    if (bytes == 0) return;
    // The packed box is like a small verbatim chunk, all of which is wanted.
    ChunkSpec box = spec_;
    Region all = destination;
    for (int axis = 0; axis < kAxes; ++axis)
      box.shape[axis] = all.end[axis] -= std::exchange(all.begin[axis], 0);
    const VerbatimRows rows(box, all);
    if (rows.count() == 1) {
      copy(destination.data, packed.data, bytes, cudaMemcpyDeviceToHost);
      return;
    }
    std::vector<std::byte> values(bytes);
    copy(values.data(), packed.data, bytes, cudaMemcpyDeviceToHost);
    check(cudaStreamSynchronize(stream_), "decoding");
    rows.copy(values.data(), 0, bytes);
  }

  void copy(void* to, const void* from, size_t bytes, cudaMemcpyKind direction) const {
    check(cudaMemcpyAsync(to, from, bytes, direction, stream_), "copying between host and device");
  }

  const ChunkSpec& spec_;
  const Plan plan_;
  const GpuOptions& options_;
  const uint64_t largest_chunk_ = stored_bytes(verbatim_words(spec_));
  const cuda::DeviceScope scope_;
  cuda::WorkspaceLease lease_;
  cudaStream_t stream_;
  bool busy_ = false;
};

}  // namespace

void decode_on_gpu(const ChunkSpec& spec, std::span<const DecodeRequest> requests,
                   const GpuOptions& options) {
  check_requests(spec, requests);
  check_alignment(spec, requests, options);
  if (!requests.empty()) check_place(requests.front(), options);
  BatchRun(spec, options).run(requests);
}

}  // namespace h5warp
