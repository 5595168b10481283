#include "direct/array/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <limits>
#include <map>
#include <mutex>
#include <string>
#include <system_error>
#include <tuple>

#include "direct/per_process.hpp"

namespace h5warp {
namespace {

// HDF5 knows a file by device and inode too. Size and time are for object stores, where a file that is
// replaced may keep its inode while old descriptors go on seeing the old one.
using Identity = std::tuple<dev_t, ino_t, off_t, time_t, long>;

struct SharedFiles {
  std::mutex mutex;
  std::map<Identity, std::weak_ptr<const File>> by_identity;
};

}  // namespace

std::unique_ptr<File> File::reopen(int descriptor, int flags) {
  const int reopened =
      open(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), O_RDONLY | O_CLOEXEC | flags);
  return reopened < 0 ? nullptr : std::make_unique<File>(reopened);
}

std::shared_ptr<const File> File::share(std::unique_ptr<File> file) {
  struct stat status{};
  if (fstat(file->descriptor_, &status) != 0) return file;
  auto& files = per_process<SharedFiles>();
  const std::scoped_lock lock(files.mutex);
  std::weak_ptr<const File>& known = files.by_identity[{status.st_dev, status.st_ino, status.st_size,
                                                        status.st_mtim.tv_sec, status.st_mtim.tv_nsec}];
  std::shared_ptr<const File> shared = known.lock();
  if (shared) return shared;
  known = shared = std::move(file);
  std::erase_if(files.by_identity, [](const auto& entry) { return entry.second.expired(); });
  return shared;
}

File::~File() { close(descriptor_); }

bool File::read(uint64_t position, uint64_t size, std::byte* to) const {
  if (position > std::numeric_limits<off_t>::max() - size) return false;
  for (uint64_t done = 0; done < size;) {
    const ssize_t count = pread(descriptor_, to + done, size - done, static_cast<off_t>(position + done));
    if (count == 0) return false;
    if (count < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "reading the file");
    done += greater(count, 0);
  }
  return true;
}

bool File::is_in_page_cache(uint64_t position) const {
  std::byte byte{};
  const iovec target{.iov_base = &byte, .iov_len = 1};
  return preadv2(descriptor_, &target, 1, static_cast<off_t>(position), RWF_NOWAIT) == 1;
}

}  // namespace h5warp
