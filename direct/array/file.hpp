// An open file that any thread can read at any position.
#pragma once

#include <memory>

#include "codec/portable.hpp"

namespace h5warp {

class File {
 public:
  // Opens the file behind someone else's descriptor anew, or gives null. A duplicate would share HDF5's lock
  // on the file, and keep it after HDF5 has closed its own.
  static std::unique_ptr<File> reopen(int descriptor, int flags = 0);
  // Gives the File that is already shared for the same file, or else this one. A program may hold thousands
  // of a file's datasets, and as many descriptors would leave it none.
  static std::shared_ptr<const File> share(std::unique_ptr<File> file);

  explicit File(int descriptor) : descriptor_(descriptor) {}
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  [[nodiscard]] int descriptor() const { return descriptor_; }

  // Returns false if the file ends first. Throws a std::system_error if the system fails.
  [[nodiscard]] bool read(uint64_t position, uint64_t size, std::byte* to) const;
  [[nodiscard]] bool is_in_page_cache(uint64_t position) const;

 private:
  int descriptor_;
};

}  // namespace h5warp
