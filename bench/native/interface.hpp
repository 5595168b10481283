// What native.py mirrors and calls.
#pragma once

#include <exception>
#include <string>

#include "codec/portable.hpp"

namespace h5warp::bench {

// The array is in C order, and the chunks have at most five axes.
struct Job {
  std::byte* values;
  std::byte* decoded;  // As large as the values.
  const uint64_t* dims;
  const uint64_t* chunk_dims;
  const uint32_t* words;
  uint32_t rank;
  uint32_t word_count;
  uint32_t kind;
  uint32_t element_size;
  uint32_t parts;
};

struct CpuSeconds {
  double encode;
  double decode;
  double libzfp_encode;
  double libzfp_decode;
};

struct GpuResult {
  double fill_seconds;
  double decode_seconds;
  double verified_seconds;
  double encode_seconds;
  uint64_t stored_bytes;
};

// These give null, or what went wrong.
extern "C" const char* time_cpu(const Job* job, const Job* peers, int repeats, CpuSeconds* seconds);
extern "C" const char* time_gpu(const Job* job, GpuResult* result);
extern "C" const char* time_bitcomp(const Job* job, double tolerance, GpuResult* result);  // Of float32.

// Gives null if there is no GPU.
extern "C" const char* gpu_name();

template <class Body>
const char* reporting_errors(Body body) {
  static std::string message;
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

}  // namespace h5warp::bench
