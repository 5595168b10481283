#include <pthread.h>
#include <unistd.h>

#include <csignal>

#include "platform/per_process.hpp"
#include "platform/workers.hpp"

namespace h5warp {
namespace {

constinit std::atomic<std::uint64_t> known_id{0};

[[gnu::constructor]] void make_children_ask() {
  pthread_atfork(nullptr, nullptr, [] { known_id = 0; });
}

}  // namespace

std::uint64_t process_id() {
  if (known_id == 0) known_id = getpid();
  return known_id;
}

bool start_worker(Service& service) {
  constexpr size_t kLeastStackBytes = 2 << 20;  // macOS gives a quarter of that.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  size_t stack_bytes = 0;
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  if (stack_bytes < kLeastStackBytes) pthread_attr_setstacksize(&attributes, kLeastStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

  sigset_t all;
  sigset_t callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);  // A thread inherits the mask.
  pthread_t thread{};
  const bool has_started = pthread_create(&thread, &attributes, Service::run<void*>, &service) == 0;
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  pthread_attr_destroy(&attributes);
  return has_started;
}

bool workers_have_ended() { return false; }

}  // namespace h5warp
