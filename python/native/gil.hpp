// Working without Python's global lock.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <chrono>
#include <memory>

namespace h5warp {

// Releases the GIL for a scope. At exit, Python ends a daemon thread that wants it back by unwinding its
// stack, which aborts the process from a destructor. Here the thread sleeps instead, as it does since
// Python 3.14.
class WithoutGil {
 public:
  WithoutGil() = default;
  ~WithoutGil() { take_back(); }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  void check_signals() {
    take_back();
    if (PyErr_CheckSignals() == 0) {
      state_ = PyEval_SaveThread();
      return;
    }
    nanobind::python_error error;
    state_ = PyEval_SaveThread();
    throw std::move(error);
  }

 private:
  void take_back() noexcept {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) pause();
    }
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

// Runs work(interrupt) without the GIL. Taking that back for a look at the signals may mean a wait, so it is
// rare.
template <class Work>
auto interruptibly(Work work) {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval(50);
  WithoutGil released;
  return work([&released, next = Clock::now() + kInterval]() mutable {
    if (Clock::now() < next) return;
    released.check_signals();
    next = Clock::now() + kInterval;
  });
}

// Freeing a device's memory waits for all of its work, which may include a callback that needs the GIL.
template <class T>
std::shared_ptr<T> freed_without_gil(std::shared_ptr<T> owner) {
  auto* const address = owner.get();
  return {address, [owner = std::move(owner)](const void*) mutable {
            const WithoutGil released;
            owner.reset();
          }};
}

}  // namespace h5warp
