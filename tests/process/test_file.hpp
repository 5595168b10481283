// A file with one dataset of integers, for tests that use the C library as a host program does.
#pragma once

#include <gtest/gtest.h>
#include <h5warp.h>
#include <hdf5.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <vector>

namespace h5warp {

using Integers = std::vector<int32_t>;
using Dims = std::array<uint64_t, 3>;
using ArrayHandle = std::unique_ptr<h5warp_array, decltype(&h5warp_close)>;

inline h5warp_buffer buffer_at(const void* data, int device = H5WARP_HOST) {
  return {.data = const_cast<void*>(data), .strides = nullptr, .device = device, .stream = nullptr};
}

// They shrink to about half.
inline Integers noisy_ramp(const Dims& dims, uint32_t seed) {
  Integers values(dims[0] * dims[1] * dims[2]);
  for (uint32_t i = 0; i < values.size(); ++i) {
    seed = seed * 1664525 + 1013904223;
    values[i] = static_cast<int32_t>(i + (seed >> 20));
  }
  return values;
}

class TestFile {
 public:
  // Without a chunk cache, so that every H5Dread and H5Dwrite reaches the filter.
  TestFile(const Dims& dims, const Dims& chunk, h5warp_settings settings, const Integers& values)
      : dims_(dims), access_(H5Pcreate(H5P_FILE_ACCESS)) {
    close(mkstemp(path_.data()));
    H5Pset_cache(access_, 0, 0, 0, 0);
    file_ = H5Fcreate(path_.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access_);
    const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(properties, 3, std::array<hsize_t, 3>{chunk[0], chunk[1], chunk[2]}.data());
    EXPECT_EQ(h5warp_set_filter(properties, settings), H5WARP_OK);
    const hid_t space =
        H5Screate_simple(3, std::array<hsize_t, 3>{dims[0], dims[1], dims[2]}.data(), nullptr);
    dataset_ = H5Dcreate2(file_, "data", H5T_NATIVE_INT32, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    EXPECT_TRUE(write_through_filter(values));
    H5Sclose(space);
    H5Pclose(properties);
  }

  ~TestFile() {
    for (const hid_t id : {dataset_, file_, access_}) H5Idec_ref(id);
    unlink(path_.c_str());
  }
  TestFile(const TestFile&) = delete;
  TestFile& operator=(const TestFile&) = delete;

  [[nodiscard]] hid_t dataset() const { return dataset_; }

  void reopen_read_only() {
    H5Dclose(dataset_);
    H5Fclose(file_);
    file_ = H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access_);
    dataset_ = H5Dopen2(file_, "data", H5P_DEFAULT);
  }

  [[nodiscard]] ArrayHandle open() const {
    h5warp_array* array = nullptr;
    EXPECT_EQ(h5warp_open(dataset_, H5T_NATIVE_INT32, &array), H5WARP_OK) << h5warp_message();
    return {array, h5warp_close};
  }

  [[nodiscard]] bool write_through_filter(const Integers& values) const {
    return H5Dwrite(dataset_, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0;
  }

  // Empty if it fails.
  [[nodiscard]] Integers read_through_filter() const {
    Integers values(dims_[0] * dims_[1] * dims_[2]);
    if (H5Dread(dataset_, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) < 0) values.clear();
    return values;
  }

  // Flips a bit near the end of the first chunk.
  void damage() const {
    const std::array<hsize_t, 3> corner{};
    hsize_t size = 0;
    H5Dget_chunk_storage_size(dataset_, corner.data(), &size);
    std::vector<uint8_t> chunk(size);
    uint32_t mask = 0;
#if H5_VERSION_GE(2, 0, 0)
    H5Dread_chunk1(dataset_, H5P_DEFAULT, corner.data(), &mask, chunk.data());
#else
    H5Dread_chunk(dataset_, H5P_DEFAULT, corner.data(), &mask, chunk.data());
#endif
    chunk.at(size - 20) ^= 1;
    EXPECT_GE(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, corner.data(), size, chunk.data()), 0);
  }

 private:
  std::string path_ = testing::TempDir() + "h5warp_XXXXXX";
  Dims dims_;
  hid_t access_;
  hid_t file_ = -1;
  hid_t dataset_ = -1;
};

// Empty if it fails.
inline Integers read_whole(const ArrayHandle& array, const Dims& dims) {
  Integers values(dims[0] * dims[1] * dims[2]);
  if (h5warp_read(array.get(), nullptr, nullptr, dims.data(), buffer_at(values.data())) != H5WARP_OK)
    values.clear();
  return values;
}

// The array, or null, that a call leaves in its last argument.
template <class... Parameters, class... Arguments>
ArrayHandle made_by(h5warp_status (*call)(Parameters...), Arguments... arguments) {
  h5warp_array* array = nullptr;
  call(arguments..., &array);
  return {array, h5warp_close};
}

inline h5warp_format format_of(h5warp_settings settings, const Dims& chunk) {
  return {.settings = settings, .type = H5WARP_INT32, .rank = 3, .shape = chunk.data(), .fill = nullptr};
}

// Sets an environment variable for a scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value, 1);
  }
  ~ScopedVariable() { setenv(name_, old_.c_str(), 1); }  // To us, empty means unset.
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  const char* name_;
  std::string old_;
};

}  // namespace h5warp
