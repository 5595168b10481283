#include "platform/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "platform/per_process.hpp"
#include "platform/waiting.hpp"
#include "platform/workers.hpp"

namespace h5warp {
namespace {

// The next loop often follows within this time, and the last tasks of one end within it.
constexpr std::chrono::microseconds kSpinning(150);
// Helpers leave well before their lead ends, and would be asleep at its next call.
constexpr std::chrono::microseconds kSpinningAfterHelp(2000);

class Loop {
 public:
  Loop(size_t count, const std::function<void(size_t)>& task) : count_(count), task_(task) {}

  void work() noexcept {
    try {
      for (size_t i = next_++; i < count_; i = next_++) task_(i);
    } catch (...) {
      next_ = count_;
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

  std::chrono::microseconds spinning_after = kSpinning;
  // Both change only under the pool's lock.
  unsigned vacancies = 0;
  std::atomic<unsigned> helpers{0};

 private:
  const size_t count_;
  const std::function<void(size_t)>& task_;
  std::atomic<size_t> next_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

class Pool {
 public:
  void open(Loop& loop, unsigned helpers) {
    std::unique_lock lock = lock_soon(mutex_);
    grow(helpers);
    loop.vacancies = helpers;
    open_loops_.push_back(&loop);
    has_open_loop_ = true;
    const bool needs_sleepers = workers_ - sleepers_ - busy_ < helpers || open_loops_.size() > 1;
    lock.unlock();
    if (needs_sleepers) loop_opened_.notify_one();
  }

  // Waits only for the workers that joined, so one that is slow to wake costs nothing.
  void close(Loop& loop) noexcept {
    std::unique_lock lock = lock_soon(mutex_);
    withdraw(loop);
    lock.unlock();
    for (Patience patience(kSpinning); loop.helpers != 0 && patience.spin();) {
    }
    lock = lock_soon(mutex_);
    helper_left_.wait(lock, [&] { return loop.helpers == 0; });
  }

 private:
  // At the system's limit, the threads that exist do the work.
  void grow(unsigned workers) {
    while (workers_ < workers && start_worker(service_)) ++workers_;
  }

  void withdraw(Loop& loop) {
    std::erase(open_loops_, &loop);
    has_open_loop_ = !open_loops_.empty();
  }

  [[noreturn]] void serve() {
    name_this_thread("h5warp");
    for (Patience patience(kSpinning);;) {
      bool is_patient = true;
      while (!has_open_loop_ && (is_patient = patience.spin())) {
      }
      std::unique_lock lock = lock_soon(mutex_);
      if (open_loops_.empty() && is_patient) continue;
      ++sleepers_;
      loop_opened_.wait(lock, [&] { return !open_loops_.empty(); });
      --sleepers_;
      patience = Patience(open_loops_.front()->spinning_after);
      help_first_loop(lock);
    }
  }

  void help_first_loop(std::unique_lock<std::mutex>& lock) {
    Loop& loop = *open_loops_.front();
    ++loop.helpers;
    ++busy_;
    if (--loop.vacancies == 0) withdraw(loop);
    const bool more_wanted = !open_loops_.empty() && sleepers_ != 0;
    lock.unlock();
    // Each wakes two more, which spreads the system calls over the threads.
    for (int i = 0; i < 2 && more_wanted; ++i) loop_opened_.notify_one();
    loop.work();
    lock = lock_soon(mutex_);
    withdraw(loop);
    --busy_;
    if (--loop.helpers == 0) helper_left_.notify_all();
  }

  Service service_{.serve = [](void* pool) { static_cast<Pool*>(pool)->serve(); }, .context = this};
  std::mutex mutex_;
  std::condition_variable loop_opened_;
  std::condition_variable helper_left_;
  std::vector<Loop*> open_loops_;
  std::atomic<bool> has_open_loop_{false};
  unsigned workers_ = 0;
  unsigned sleepers_ = 0;
  unsigned busy_ = 0;
};

// Gives the pool that has the loop, or null if the caller must work alone.
Pool* ask_for_help(Loop& loop, size_t threads) noexcept {
  if (threads < 2 || workers_have_ended()) return nullptr;
  try {
    auto& pool = per_process<Pool>();
    pool.open(loop, threads - 1);
    return &pool;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

void run_tasks(size_t count, unsigned threads, const std::function<void(size_t)>& task) {
  Loop loop(count, task);
  Pool* pool = ask_for_help(loop, std::min<size_t>(threads, count));
  loop.work();
  if (pool != nullptr) pool->close(loop);
  loop.rethrow();
}

void with_helpers(unsigned helpers, const std::function<void()>& help, const std::function<void()>& lead) {
  const std::function<void(size_t)> task = [&](size_t) { help(); };
  Loop loop(helpers, task);
  loop.spinning_after = kSpinningAfterHelp;
  const auto close = [&loop](Pool* pool) { pool->close(loop); };
  const std::unique_ptr<Pool, decltype(close)> pool(ask_for_help(loop, size_t{helpers} + 1), close);
  lead();
}

}  // namespace h5warp
