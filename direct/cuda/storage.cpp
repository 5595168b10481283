#include "direct/cuda/storage.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <string>

#include "direct/environment.hpp"

namespace h5warp::cuda {
namespace {

// The little that we use of cuFile's stable interface. Not every CUDA Toolkit has its header.
struct CuFile {
  static constexpr int kAlreadyOpen = 5026;  // By the host program, or another copy of us.

  struct Status {
    int error;
    int cuda_error;
  };
  struct Description {
    int type = 1;  // A Linux file descriptor.
    alignas(void*) int descriptor = -1;
    const void* operations = nullptr;
  };

  Status (*register_file)(void** handle, Description* description) = nullptr;
  void (*deregister_file)(void* handle) = nullptr;
  ssize_t (*read)(void* handle, void* to, size_t size, off_t position, off_t to_offset) = nullptr;
};

template <class Function>
bool find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

// Null if it is missing or will not start.
const CuFile* cufile() {
  static const CuFile* const loaded = []() -> const CuFile* {
    static CuFile functions;
    CuFile::Status (*start)() = nullptr;
    void* library = dlopen("libcufile.so.0", RTLD_LAZY | RTLD_NODELETE);
    const bool found = library != nullptr && find(library, "cuFileDriverOpen", start) &&
                       find(library, "cuFileHandleRegister", functions.register_file) &&
                       find(library, "cuFileHandleDeregister", functions.deregister_file) &&
                       find(library, "cuFileRead", functions.read);
    if (!found) return nullptr;
    const int error = start().error;
    return error == 0 || error == CuFile::kAlreadyOpen ? &functions : nullptr;
  }();
  return loaded;
}

// Without its kernel module, cuFile only copies through the host, and more slowly than we do.
bool has_storage_driver() {
  static const bool present = access("/proc/driver/nvidia-fs", F_OK) == 0;
  return present;
}

}  // namespace

std::unique_ptr<DirectFile> DirectFile::open(const File& file) {
  const Switch choice = storage_from_environment();
  if (choice == Switch::off || (choice == Switch::automatic && !has_storage_driver()) || cufile() == nullptr)
    return nullptr;
  std::unique_ptr<File> unbuffered = File::reopen(file.descriptor(), O_DIRECT);
  if (!unbuffered && choice == Switch::on) unbuffered = File::reopen(file.descriptor());
  if (!unbuffered) return nullptr;
  CuFile::Description description{.descriptor = unbuffered->descriptor()};
  void* handle = nullptr;
  if (cufile()->register_file(&handle, &description).error != 0) return nullptr;
  return std::make_unique<DirectFile>(file, std::move(unbuffered), handle, choice == Switch::on);
}

DirectFile::DirectFile(const File& buffered, std::unique_ptr<File> file, void* handle, bool always)
    : buffered_(buffered), file_(std::move(file)), handle_(handle), always_(always) {}

DirectFile::~DirectFile() {
  cufile()->deregister_file(handle_);
  if (bytes_read_ != 0 && is_logging()) print_line("cuFile read " + std::to_string(bytes_read_) + " bytes");
}

bool DirectFile::read(uint64_t position, uint64_t size, std::byte* to) {
  if (failed_ || (!always_ && buffered_.is_in_page_cache(position + size / 2))) return false;
  failed_ = cufile()->read(handle_, to, size, static_cast<off_t>(position), 0) != static_cast<ssize_t>(size);
  if (!failed_) bytes_read_ += size;
  return !failed_;
}

}  // namespace h5warp::cuda
