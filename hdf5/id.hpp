// Ids and failures of the host program's HDF5.
#pragma once

#include <string>
#include <utility>

#include "codec/error.hpp"
#include "hdf5/library.hpp"

namespace h5warp::hdf5 {

// HDF5 has said that a call failed.
class LibraryError : public Error {
 public:
  using Error::Error;
};

template <class Status>
Status check(Status status, const char* action) {
  if (status < 0) throw LibraryError(std::string("HDF5 failed while ") + action);
  return status;
}

// Takes an id that HDF5 has just opened, and closes it.
class Id {
 public:
  Id(const Library& library, hid_t id, const char* action) : library_(library), id_(check(id, action)) {}
  ~Id() { library_.H5Idec_ref(id_); }
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;

  operator hid_t() const { return id_; }

 private:
  const Library& library_;
  hid_t id_;
};

}  // namespace h5warp::hdf5
