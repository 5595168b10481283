#include "direct/array/file.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <limits>
#include <string>
#include <system_error>

namespace h5warp {

std::unique_ptr<File> File::reopen(int descriptor, int flags) {
  const int reopened =
      open(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), O_RDONLY | O_CLOEXEC | flags);
  return reopened < 0 ? nullptr : std::make_unique<File>(reopened);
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
