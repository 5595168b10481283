// Threads of ours in someone else's program.
#pragma once

namespace h5warp {

struct Service {
  void (*serve)(void* context);
  void* context;

  // The start routine of a thread, in the form that the system wants.
  template <class Result>
  static Result run(void* address) {
    const auto& service = *static_cast<const Service*>(address);
    service.serve(service.context);
    return {};
  }
};

// Runs it on a thread that nobody joins, and that gets none of the host program's signals. It must outlast
// the thread. Returns false at the system's limit.
bool start_worker(Service& service);

// For debuggers and profilers.
void name_this_thread(const char* name);

// Windows ends all other threads, whatever locks they hold, before HDF5 flushes its files at exit.
bool workers_have_ended();

}  // namespace h5warp
