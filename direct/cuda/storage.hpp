// GPUDirect Storage: reading a file straight into device memory through cuFile, which is loaded at run time.
#pragma once

#include "direct/array/file.hpp"

namespace h5warp::cuda {

class DirectFile {
 public:
  // Null unless H5WARP_GDS allows it, and cuFile loads and accepts the file. The device is current.
  static std::unique_ptr<DirectFile> open(const File& file);

  DirectFile(const File& buffered, std::unique_ptr<File> file, void* handle, bool always);
  ~DirectFile();
  DirectFile(const DirectFile&) = delete;
  DirectFile& operator=(const DirectFile&) = delete;

  // Returns false if the caller should read the usual way: the page cache has the bytes, or cuFile failed.
  [[nodiscard]] bool read(uint64_t position, uint64_t size, std::byte* to);

 private:
  const File& buffered_;
  std::unique_ptr<File> file_;
  void* handle_;
  bool always_;
  bool failed_ = false;
  uint64_t bytes_read_ = 0;
};

}  // namespace h5warp::cuda
