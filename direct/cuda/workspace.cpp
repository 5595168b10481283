#include "direct/cuda/workspace.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "direct/per_process.hpp"

namespace h5warp::cuda {
namespace {

constexpr size_t kLeastBufferBytes = 256 << 10;
constexpr size_t kMostBusy = 16;

struct IdleWorkspaces {
  std::mutex mutex;
  std::list<Workspace> list;
};

}  // namespace

std::byte* Buffer::reserve(size_t bytes) {
  if (bytes > capacity_) {
    release();
    // Stored sizes vary from chunk to chunk, and each allocation stalls the device.
    const size_t roomy = std::max(bytes + bytes / 8, kLeastBufferBytes);
    void* data = nullptr;
    check(place_ == Place::device ? cudaMalloc(&data, roomy) : cudaMallocHost(&data, roomy),
          "allocating scratch");
    data_ = data;
    capacity_ = roomy;
  }
  return static_cast<std::byte*>(data_);
}

void Buffer::release() {
  if (data_ != nullptr) place_ == Place::device ? cudaFree(data_) : cudaFreeHost(data_);
  data_ = nullptr;
  capacity_ = 0;
}

WorkspaceLease::WorkspaceLease(const DeviceScope& scope) {
  {
    auto& idle = per_process<IdleWorkspaces>();
    const std::scoped_lock lock(idle.mutex);
    size_t busy = 0;
    // The list starts with the latest, so a caller that is far ahead of the device waits for the oldest.
    const auto found = std::ranges::find_if(idle.list, [&](const Workspace& workspace) {
      return workspace.context_id == scope.context_id() &&
             (!workspace.pending || cudaEventQuery(workspace.done) != cudaErrorNotReady ||
              ++busy == kMostBusy);
    });
    if (found != idle.list.end()) held_.splice(held_.end(), idle.list, found);
  }
  if (!held_.empty()) {
    if (std::exchange(held_.front().pending, false))
      check(cudaEventSynchronize(held_.front().done), "decoding");
    return;
  }
  Workspace& workspace = held_.emplace_back();
  workspace.context_id = scope.context_id();
  check(cudaStreamCreateWithFlags(&workspace.stream, cudaStreamNonBlocking), "creating a stream");
  check(cudaEventCreateWithFlags(&workspace.done, cudaEventDisableTiming), "creating an event");
}

WorkspaceLease::~WorkspaceLease() {
  auto& idle = per_process<IdleWorkspaces>();
  const std::scoped_lock lock(idle.mutex);
  idle.list.splice(idle.list.begin(), held_);
}

}  // namespace h5warp::cuda
