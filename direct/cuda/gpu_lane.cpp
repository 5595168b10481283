// A lane that decodes on a GPU. It fills one slice's pinned buffer while the one before is uploaded and
// decoded.
#include <algorithm>
#include <cstring>

#include "codec/error.hpp"
#include "direct/array/lane.hpp"
#include "direct/cpu_copy.hpp"
#include "direct/cuda/storage.hpp"
#include "direct/cuda/workspace.hpp"
#include "direct/device_memory.hpp"
#include "direct/tuning.hpp"
#include "kernels/decode.hpp"

namespace h5warp {
namespace {

using cuda::check;

// Threads take turns at the driver, so calls are dear. After the chunks, their requests need no upload of
// their own.
constexpr size_t kRoomForRequests = 32 << 10;
constexpr size_t kVerdictBytes = 2 * sizeof(Verdict);

// A graph would upload its requests from our scratch whenever it ran, and find those of a later read there.
void refuse_capture(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "looking at the stream");
  if (status != cudaStreamCaptureStatusNone) throw Error("a read cannot be captured in a CUDA graph");
}

class GpuLane final : public Lane {
 public:
  GpuLane(const ChunkSource& source, const GpuLaneOptions& options)
      : Lane(source, options.swaps_bytes),
        options_(options),
        plan_(make_plan(source.layout().spec)),
        scope_(options.device),
        direct_(source.file() != nullptr ? cuda::DirectFile::open(*source.file()) : nullptr) {
    if (options.stream) refuse_capture(*options.stream);
  }

  // After an error, work may still be writing to the destination.
  ~GpuLane() override {
    for (const auto& flight : {filling_.get(), flying_.get()}) {
      if (flight != nullptr) cudaStreamSynchronize(flight->stream);
    }
  }
  GpuLane(const GpuLane&) = delete;
  GpuLane& operator=(const GpuLane&) = delete;

  // It is decoded too, all chunks onto one scratch: later decodes are not waited for, and could report
  // nothing.
  StoredChunk keep(StoredChunk chunk, std::byte* home) override {
    const size_t values = raw_bytes(layout().spec);
    make_room({.staged = padded_size(chunk.size), .scratch = padded_size(values), .selected = 0});
    fetch(chunk, nullptr, home);
    if (chunk.form == StoredChunk::Form::coded)
      add_request(chunk, home, whole_chunk(layout().spec, filling_->scratch.data));
    return chunk;
  }

  void finish() override {
    launch();
    land();
  }

 private:
  struct Upload {
    std::byte* to;
    const std::byte* from;
    size_t size;
  };

  // A slice, from its first chunk until it is decoded.
  struct Flight {
    Flight(const cuda::DeviceScope& scope, std::optional<cudaStream_t> callers)
        : lease(scope), stream(callers.value_or((*lease).stream)) {}

    cuda::WorkspaceLease lease;
    cudaStream_t stream;
    Arena staged_on_host;
    Arena staged;
    Arena scratch;
    Arena landing;  // Pinned, for a destination that is not.
    std::vector<Upload> uploads;
    std::vector<Copy> deliveries;  // From there.
    std::array<std::vector<uint64_t>, 2> chunks;
    Verdict* verdicts = nullptr;
  };

  void make_room(const Needs& needs) override {
    const size_t landed = options_.to_pageable_memory ? needs.selected : 0;
    const auto is_full = [](const Arena& arena, size_t bytes) {
      return arena.used != 0 && !arena.has_room(bytes);
    };
    if (filling_ &&
        (is_full(filling_->staged_on_host, needs.staged) || is_full(filling_->scratch, needs.scratch) ||
         is_full(filling_->landing, landed) || slice().size() >= most_requests_)) {
      if (options_.stream && !start_) start_.emplace(options_.device, *options_.stream);
      launch();
    }
    if (!filling_) start_flight();
    cuda::Workspace& workspace = *filling_->lease;
    grow(filling_->staged_on_host, workspace.staged_on_host, needs.staged);
    grow(filling_->staged, workspace.staged, needs.staged);
    grow(filling_->scratch, workspace.scratch, needs.scratch);
    grow(filling_->landing, workspace.landing, landed);
  }

  // Only the first slice is on the caller's stream. The others run beside that, which hides their uploads and
  // fills the device while a kernel drains.
  void start_flight() {
    filling_ = std::make_unique<Flight>(scope_, start_ ? std::nullopt : options_.stream);
    if (start_) start_->make_stream_wait(filling_->stream);
  }

  // An arena that lacks room is still empty.
  static void grow(Arena& arena, cuda::Buffer& buffer, size_t bytes) {
    if (arena.has_room(bytes)) return;
    arena.capacity = std::max<size_t>(bytes, tuning::kGpuLaneBytes);
    arena.data = buffer.reserve(arena.capacity + kRoomForRequests);
  }

  void upload(std::byte* to, const std::byte* from, size_t size) {
    std::vector<Upload>& uploads = filling_->uploads;
    if (uploads.empty() || uploads.back().to + uploads.back().size != to ||
        uploads.back().from + uploads.back().size != from)
      uploads.push_back({.to = to, .from = from, .size = 0});
    uploads.back().size += padded_size(size);
  }

  void fetch(StoredChunk& chunk, const ChunkBoxes* wanted, std::byte* to) {
    std::byte* on_host = filling_->staged_on_host.take(chunk.size);
    if (direct_ && direct_->read(chunk.address, chunk.size, to)) return;
    const uint32_t size = chunk.size;
    chunk = source().load(chunk, wanted, on_host, options_.threads);
    upload(to, on_host, size);
  }

  const std::byte* stage(StoredChunk& chunk, const ChunkBoxes& wanted) override {
    std::byte* staged = filling_->staged.take(chunk.size);
    fetch(chunk, &wanted, staged);
    return staged;
  }

  const std::byte* stage_fill() override {
    const std::vector<std::byte>& fill = layout().fill;
    std::byte* on_host = filling_->staged_on_host.take(fill.size());
    std::byte* staged = filling_->staged.take(fill.size());
    std::ranges::copy(fill, on_host);
    upload(staged, on_host, fill.size());
    return staged;
  }

  std::byte* take_scratch(size_t bytes) override { return filling_->scratch.take(bytes); }
  [[nodiscard]] bool reads_in_place() const override { return source().memory_device().has_value(); }

  void redirect(Box& box) override {
    if (!options_.to_pageable_memory) return;
    const uint32_t size = layout().spec.element_size;
    const Region landed = packed_region(filling_->landing.take(box.elements() * size), size, {}, box.counts);
    const Region wanted{.data = std::exchange(box.region.data, landed.data),
                        .strides = std::exchange(box.region.strides, landed.strides),
                        .begin = {},
                        .end = box.counts};
    filling_->deliveries.push_back(copy_between(wanted, landed));
  }

  void launch() {
    if (!filling_) return;
    Flight& flight = *filling_;
    start_kernels();
    for (size_t i = 0; i < flight.chunks.size(); ++i) flight.chunks[i].swap(slice().requests[i].chunks);
    slice().clear();
    most_requests_ = std::min(most_requests_ + most_requests_ / 4, tuning::kSliceRequests);
    if (options_.stream) {
      check(cudaEventRecord((*flight.lease).done, flight.stream), "recording an event");
      (*flight.lease).pending = true;
      if (flight.stream != *options_.stream)
        check(cudaStreamWaitEvent(*options_.stream, (*flight.lease).done), "ordering the stream");
      filling_.reset();
    }
    land();
    flying_ = std::move(filling_);
  }

  // Where the slice's requests of both kinds, its copies and its lists will be on the device.
  struct Uploaded {
    std::array<std::byte*, 4> parts;
    kernels::OpenRequest* opened;
  };

  Uploaded upload_slice() {
    const Slice& work = slice();
    const std::array parts{std::as_bytes(std::span(work.requests[0].list)),
                           std::as_bytes(std::span(work.requests[1].list)),
                           std::as_bytes(std::span(work.copies)), std::as_bytes(std::span(work.lists))};
    size_t bytes = 0;
    for (const auto& part : parts) bytes += padded_size(part.size());
    const size_t opened_bytes = padded_size(work.size() * sizeof(kernels::OpenRequest));
    Flight& flight = *filling_;
    std::byte* pinned = (*flight.lease).pinned.reserve(kVerdictBytes + bytes);
    std::byte* device = (*flight.lease).device.reserve(opened_bytes + bytes);
    // The kernels report straight to the host.
    flight.verdicts = new (pinned) Verdict[2]{kIntact, kIntact};

    const bool with_chunks = flight.staged.used != 0 && bytes <= kRoomForRequests;
    std::byte* from = with_chunks ? flight.staged_on_host.take(bytes) : pinned + kVerdictBytes;
    std::byte* to = with_chunks ? flight.staged.take(bytes) : device + opened_bytes;
    upload(to, from, bytes);
    Uploaded uploaded{.parts = {}, .opened = reinterpret_cast<kernels::OpenRequest*>(device)};
    for (size_t i = 0, at = 0; i < parts.size(); at += padded_size(parts[i++].size())) {
      std::ranges::copy(parts[i], from + at);
      uploaded.parts[i] = to + at;
    }
    for (const Upload& piece : flight.uploads)
      check(cudaMemcpyAsync(piece.to, piece.from, piece.size, cudaMemcpyHostToDevice, flight.stream),
            "uploading");
    return uploaded;
  }

  void start_kernels() {
    const Slice& work = slice();
    const Uploaded uploaded = upload_slice();
    const ChunkSpec& spec = layout().spec;
    for (size_t verified = 0; verified < work.requests.size(); ++verified) {
      const std::vector<DecodeRequest>& requests = work.requests[verified].list;
      const kernels::Batch batch{.requests = reinterpret_cast<DecodeRequest*>(uploaded.parts[verified]),
                                 .opened = uploaded.opened,
                                 .verdict = filling_->verdicts + verified,
                                 .count = requests.size(),
                                 .extent = kernels::measure_batch(spec, plan_, requests)};
      check(kernels::decode_batch(spec, plan_, batch, {.stream = filling_->stream, .verify = verified == 0}),
            "starting the decoder");
    }
    const kernels::CopyBatch copies{.copies = reinterpret_cast<Copy*>(uploaded.parts[2]),
                                    .lists = reinterpret_cast<uint32_t*>(uploaded.parts[3])};
    check(kernels::copy_batch(spec.type(), work.copies, copies, {.stream = filling_->stream}),
          "starting a copy");
  }

  void land() {
    if (!flying_) return;
    check(cudaStreamSynchronize(flying_->stream), "decoding");
    const std::unique_ptr<Flight> flight = std::move(flying_);
    for (size_t i = 0; i < flight->chunks.size(); ++i) {
      if (const Verdict verdict = flight->verdicts[i]; verdict != kIntact)
        report_damage(layout(), flight->chunks[i][request_of(verdict)], fault_of(verdict));
    }
    copy_on_cpu(layout().spec.type(), flight->deliveries, {}, options_.threads);
  }

  const GpuLaneOptions options_;
  const Plan plan_;
  const cuda::DeviceScope scope_;
  std::unique_ptr<cuda::DirectFile> direct_;
  std::optional<StreamMark> start_;  // Where the caller's stream stood before the first slice.
  std::unique_ptr<Flight> filling_;
  std::unique_ptr<Flight> flying_;
  size_t most_requests_ = tuning::kFirstSliceRequests;
};

}  // namespace

std::unique_ptr<Lane> make_gpu_lane(const ChunkSource& source, const GpuLaneOptions& options) {
  return std::make_unique<GpuLane>(source, options);
}

}  // namespace h5warp
