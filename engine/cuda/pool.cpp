#include "engine/cuda/pool.hpp"

#include <algorithm>
#include <bit>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/device_memory.hpp"
#include "engine/options.hpp"
#include "engine/tuning.hpp"
#include "platform/per_process.hpp"

namespace h5warp {
namespace {

using cuda::check;

constexpr size_t kMostIdleBlocks = 256;

struct Block {
  std::byte* data;
  uint64_t size;
  cudaEvent_t unused_from;
  bool may_be_in_use;
};

// Eight sizes for each power of two, so that results of nearly one size take each other's blocks.
uint64_t size_class(uint64_t bytes) {
  const uint64_t step = std::clamp<uint64_t>(std::bit_floor(bytes) / 8, 512, 32 << 20);
  return bytes > UINT64_MAX - step ? bytes : divide_up(greater(bytes, 1), step) * step;
}

// All is for the current device.
class Pool {
 public:
  // The oldest that is large enough but of no larger class, since that is the likeliest to be free at once.
  std::optional<Block> take(uint64_t context, int device, uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    Idle& idle = idle_of(context, device);
    const auto found =
        std::ranges::find_if(idle.blocks, [bytes, most = size_class(bytes)](const Block& each) {
          return each.size >= bytes && each.size <= most;
        });
    if (found == idle.blocks.end()) return std::nullopt;
    const Block block = *found;
    idle.bytes -= block.size;
    idle.blocks.erase(found);
    return block;
  }

  void give(uint64_t context, int device, const Block& block) {
    std::unique_lock lock(mutex_);
    Idle& idle = idle_of(context, device);
    idle.blocks.push_back(block);
    idle.bytes += block.size;
    const uint64_t most = pool_bytes_from_environment().value_or(idle.usual_limit);
    if (block.size > most) idle.blocks.splice(idle.blocks.begin(), idle.blocks, std::prev(idle.blocks.end()));
    shrink(idle, most, lock);
  }

  uint64_t empty(uint64_t context, int device) {
    std::unique_lock lock(mutex_);
    Idle& idle = idle_of(context, device);
    const uint64_t bytes = idle.bytes;
    shrink(idle, 0, lock);
    return bytes;
  }

  uint64_t idle_bytes(uint64_t context, int device) {
    const std::scoped_lock lock(mutex_);
    return idle_of(context, device).bytes;
  }

  std::vector<int> devices() {
    const std::scoped_lock lock(mutex_);
    std::vector<int> numbers;
    numbers.reserve(by_device_.size());
    for (const auto& each : by_device_) numbers.push_back(each.first);
    return numbers;
  }

 private:
  struct Idle {
    std::optional<uint64_t> context;
    std::list<Block> blocks;
    uint64_t bytes = 0;
    uint64_t usual_limit = 0;
  };

  Idle& idle_of(uint64_t context, int device) {
    Idle& idle = by_device_[device];
    if (idle.context == context) return idle;
    size_t available = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&available, &total), "asking for the GPU's size");
    // A reset has freed those of an earlier context.
    return idle = {.context = context, .blocks = {}, .bytes = 0, .usual_limit = total / tuning::kPoolShare};
  }

  static void shrink(Idle& idle, uint64_t most, std::unique_lock<std::mutex>& lock) {
    std::list<Block> dropped;
    while (idle.bytes > most || idle.blocks.size() > kMostIdleBlocks) {
      idle.bytes -= idle.blocks.front().size;
      dropped.splice(dropped.end(), idle.blocks, idle.blocks.begin());
    }
    lock.unlock();
    for (const Block& block : dropped) {
      if (block.may_be_in_use) cudaEventSynchronize(block.unused_from);
      cudaEventDestroy(block.unused_from);
      cudaFree(block.data);
    }
  }

  std::mutex mutex_;
  std::map<int, Idle> by_device_;
};

Block new_block(uint64_t size) {
  Block block{.data = cuda::allocate(size), .size = size, .unused_from = nullptr, .may_be_in_use = false};
  const cudaError_t status = cudaEventCreateWithFlags(&block.unused_from, cudaEventDisableTiming);
  if (status != cudaSuccess) cudaFree(block.data);
  check(status, "creating an event");
  return block;
}

enum class Use : uint8_t {
  result,
  scratch,  // No work is using it when it is freed.
  lasting,  // A new block has no bytes to spare.
};

std::shared_ptr<std::byte[]> pooled(uint64_t bytes, int device, cudaStream_t stream, Use use) {
  const bool is_idle_when_freed = use == Use::scratch;
  const cuda::DeviceScope scope(device);
  const uint64_t context = scope.context_id();
  const std::optional<Block> old = per_process<Pool>().take(context, device, bytes);
  const Block block = old ? *old : new_block(use == Use::lasting ? bytes : size_class(bytes));
  std::shared_ptr<std::byte[]> memory(block.data, cuda::releaser(device, scope, [=](std::byte*) {
                                        Block freed = block;
                                        freed.may_be_in_use =
                                            !is_idle_when_freed && cuda::record_all_work(freed.unused_from);
                                        if (!is_idle_when_freed && !freed.may_be_in_use)
                                          cudaDeviceSynchronize();
                                        per_process<Pool>().give(context, device, freed);
                                      }));
  if (block.may_be_in_use) check(cudaStreamWaitEvent(stream, block.unused_from), "ordering the stream");
  return memory;
}

}  // namespace

std::shared_ptr<std::byte[]> allocate_pooled(uint64_t bytes, int device, CUstream_st* stream) {
  return pooled(bytes, device, stream, Use::result);
}

std::shared_ptr<std::byte[]> allocate_lasting(uint64_t bytes, int device, CUstream_st* stream) {
  return pooled(bytes, device, stream, Use::lasting);
}

uint64_t empty_pool() {
  uint64_t bytes = 0;
  for (const int device : per_process<Pool>().devices()) {
    cuda::if_running(device, [&](const cuda::DeviceScope& scope) {
      bytes += per_process<Pool>().empty(scope.context_id(), device);
    });
  }
  return bytes;
}

std::byte* cuda::allocate(uint64_t bytes) {
  void* data = nullptr;
  cudaError_t status = cudaMalloc(&data, greater(bytes, 1));
  if (status == cudaErrorMemoryAllocation && empty_pool() != 0) {
    cudaGetLastError();
    status = cudaMalloc(&data, greater(bytes, 1));
  }
  if (status != cudaSuccess) check(status, ("allocating " + std::to_string(bytes) + " bytes").c_str());
  return static_cast<std::byte*>(data);
}

uint64_t cuda::available_bytes(const DeviceScope& scope, int device) {
  size_t available = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&available, &total), "asking for the GPU's free memory");
  return available + per_process<Pool>().idle_bytes(scope.context_id(), device);
}

std::shared_ptr<std::byte[]> cuda::allocate_scratch(uint64_t bytes, int device, cudaStream_t stream) {
  return pooled(bytes, device, stream, Use::scratch);
}

}  // namespace h5warp
