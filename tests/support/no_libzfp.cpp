// Takes the place of libzfp.cpp on a machine without the library.
#include "codec/error.hpp"
#include "tests/support/libzfp.hpp"

namespace h5warp::libzfp {
namespace {

[[noreturn]] void missing() { throw Error("this build has no libzfp"); }

}  // namespace

bool is_available() { return false; }

size_t capacity(const ChunkSpec& /*spec*/) { missing(); }

size_t compress(const ChunkSpec& /*spec*/, std::span<const std::byte> /*values*/,
                std::span<std::byte> /*stream*/) {
  missing();
}

void decompress(const ChunkSpec& /*spec*/, std::span<const std::byte> /*stream*/,
                std::span<std::byte> /*values*/) {
  missing();
}

}  // namespace h5warp::libzfp
