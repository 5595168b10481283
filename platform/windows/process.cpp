#include <process.h>
#include <windows.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "platform/cpus.hpp"
#include "platform/pages.hpp"
#include "platform/per_process.hpp"
#include "platform/shared_library.hpp"
#include "platform/workers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): ntdll has it, but no header does.
extern "C" BOOLEAN NTAPI RtlDllShutdownInProgress();

namespace h5warp {
namespace {

// H5close unloads plugins, but our threads point into the code. Linux has a linker flag for this.
[[gnu::constructor]] void stay_loaded() { SharedLibrary::containing(reinterpret_cast<void*>(&stay_loaded)); }

}  // namespace

uint64_t process_id() { return GetCurrentProcessId(); }

unsigned machine_cpus() {
  static const unsigned kOnline = std::max<unsigned>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
  return kOnline;
}

// The mask covers one group of up to 64, and is empty once the process has threads in several.
unsigned usable_cpus() {
  DWORD_PTR ours = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &ours, &all);
  return ours != 0 ? std::popcount(ours) : machine_cpus();
}

void ask_for_huge_pages(std::byte* /*data*/, size_t /*size*/) {}

bool start_worker(Service& service) {
  constexpr unsigned kStackBytes = 8 << 20;  // Or the host program's choice would apply.
  const uintptr_t thread = _beginthreadex(nullptr, kStackBytes, Service::run<unsigned>, &service,
                                          STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  if (thread == 0) return false;
  CloseHandle(std::bit_cast<HANDLE>(thread));
  return true;
}

void name_this_thread(const char* name) {
  auto* describe =  // Since Windows 10 1607.
      SharedLibrary::if_loaded("kernel32.dll").find<HRESULT(HANDLE, PCWSTR)>("SetThreadDescription");
  if (describe != nullptr) describe(GetCurrentThread(), std::wstring(name, name + std::strlen(name)).c_str());
}

bool workers_have_ended() { return RtlDllShutdownInProgress() != 0; }

}  // namespace h5warp
