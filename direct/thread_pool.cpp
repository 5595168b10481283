#include "direct/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "direct/per_process.hpp"

namespace h5warp {
namespace {

class Job {
 public:
  Job(size_t count, const std::function<void(size_t)>& task) : count_(count), task_(task) {}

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

// Threads inherit the mask, and the host program's signals are not for our workers.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &callers_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t callers_{};
};

class Pool {
 public:
  void open(Job& job, unsigned helpers) {
    {
      const std::scoped_lock lock(mutex_);
      grow(helpers);
      job.vacancies = helpers;
      open_jobs_.push_back(&job);
    }
    job_opened_.notify_one();
  }

  // Waits only for the workers that joined, so one that is slow to wake costs nothing.
  void close(Job& job) noexcept {
    std::unique_lock lock(mutex_);
    std::erase(open_jobs_, &job);
    lock.unlock();
    // The last tasks end sooner than a sleeping thread wakes.
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
    while (job.helpers != 0 && std::chrono::steady_clock::now() < patience) std::this_thread::yield();
    lock.lock();
    helper_left_.wait(lock, [&] { return job.helpers == 0; });
  }

 private:
  void grow(unsigned workers) {
    if (workers_ >= workers) return;
    const SignalsBlocked blocked;
    try {
      for (; workers_ < workers; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      return;  // At the system's limit, the threads that exist do the work.
    }
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "h5warp");
    std::unique_lock lock(mutex_);
    for (;;) {
      job_opened_.wait(lock, [&] { return !open_jobs_.empty(); });
      Job& job = *open_jobs_.front();
      ++job.helpers;
      if (--job.vacancies == 0) std::erase(open_jobs_, &job);
      const bool more_wanted = !open_jobs_.empty();
      lock.unlock();
      // Each wakes two more, which spreads the system calls over the threads.
      for (int i = 0; i < 2 && more_wanted; ++i) job_opened_.notify_one();
      job.work();
      lock.lock();
      std::erase(open_jobs_, &job);
      if (--job.helpers == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  std::vector<Job*> open_jobs_;
  unsigned workers_ = 0;
};

// Gives the pool that has the job, or null if the caller must work alone.
Pool* ask_for_help(Job& job, size_t threads) noexcept {
  if (threads < 2) return nullptr;
  try {
    auto& pool = per_process<Pool>();
    pool.open(job, threads - 1);
    return &pool;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

void run_tasks(size_t count, unsigned threads, const std::function<void(size_t)>& task) {
  Job job(count, task);
  Pool* pool = ask_for_help(job, std::min<size_t>(threads, count));
  job.work();
  if (pool != nullptr) pool->close(job);
  job.rethrow();
}

}  // namespace h5warp
