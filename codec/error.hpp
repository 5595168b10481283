// How the library reports failure.
#pragma once

#include <stdexcept>
#include <string>

#include "codec/chunk/fault.hpp"

namespace h5warp {

// The message names the cause, and the way out if there is one.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class DamagedChunk : public Error {
 public:
  DamagedChunk(Fault fault, size_t request)
      : Error(std::string("damaged chunk: ") + describe(fault)), fault_(fault), request_(request) {}
  DamagedChunk(Fault fault, const std::string& chunk, const char* cause)
      : Error("damaged " + chunk + ": " + cause), fault_(fault), request_(0) {}

  [[nodiscard]] Fault fault() const { return fault_; }
  // Where the chunk stands in its batch.
  [[nodiscard]] size_t request() const { return request_; }

 private:
  Fault fault_;
  size_t request_;
};

// A buffer of the caller's.
class TooSmall : public Error {
 public:
  TooSmall(const std::string& buffer, uint64_t size, uint64_t needed)
      : Error(buffer + " has " + std::to_string(size) + " bytes, but needs " + std::to_string(needed)),
        needed_(needed) {}

  [[nodiscard]] uint64_t needed() const { return needed_; }

 private:
  uint64_t needed_;
};

inline void require_intact(Fault fault) {
  if (fault != Fault::none) throw DamagedChunk(fault, 0);
}

// Throws if a batch's verdict names a fault.
inline void require_intact(Verdict verdict) {
  if (verdict != kIntact) throw DamagedChunk(fault_of(verdict), request_of(verdict));
}

}  // namespace h5warp
