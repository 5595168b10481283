#include "tests/support/libzfp.hpp"

#include <zfp.h>

#include <memory>

#include "codec/error.hpp"

namespace h5warp::libzfp {
namespace {

zfp_type type_of(const ChunkSpec& spec) {
  if (spec.kind == Kind::ieee_float) return spec.element_size == 4 ? zfp_type_float : zfp_type_double;
  return spec.element_size == 4 ? zfp_type_int32 : zfp_type_int64;
}

zfp_field* make_field(const ChunkSpec& spec, void* values) {
  const auto [x, y, z, w, batch] = spec.shape;
  if (w > 1) return zfp_field_4d(values, type_of(spec), x, y, z, w);
  if (z > 1) return zfp_field_3d(values, type_of(spec), x, y, z);
  if (y > 1) return zfp_field_2d(values, type_of(spec), x, y);
  return zfp_field_1d(values, type_of(spec), x);
}

// libzfp has no const pointers; each direction writes through only one of these.
struct Session {
  Session(const ChunkSpec& spec, const std::byte* values, std::span<const std::byte> buffer)
      : field(make_field(spec, const_cast<std::byte*>(values)), zfp_field_free),
        bits(stream_open(const_cast<std::byte*>(buffer.data()), buffer.size()), stream_close),
        stream(zfp_stream_open(bits.get()), zfp_stream_close) {
    const auto& words = spec.parameters;
    const double real = double_from_words(words[0], words[1]);
    zfp_stream* zfp = stream.get();
    switch (spec.mode) {
      case Mode::zfp_rate:
        zfp_stream_set_rate(zfp, real, type_of(spec), zfp_field_dimensionality(field.get()), zfp_false);
        break;
      case Mode::zfp_precision: zfp_stream_set_precision(zfp, words[0]); break;
      case Mode::zfp_accuracy: zfp_stream_set_accuracy(zfp, real); break;
      case Mode::zfp_expert:
        zfp_stream_set_params(zfp, words[0], words[1], words[2], static_cast<int32_t>(words[3]));
        break;
      case Mode::zfp_reversible: zfp_stream_set_reversible(zfp); break;
      default: throw Error("libzfp has no such mode");
    }
  }

  std::unique_ptr<zfp_field, decltype(&zfp_field_free)> field;
  std::unique_ptr<bitstream, decltype(&stream_close)> bits;
  std::unique_ptr<zfp_stream, decltype(&zfp_stream_close)> stream;
};

}  // namespace

bool is_available() { return true; }

size_t capacity(const ChunkSpec& spec) {
  const std::array<std::byte, 8> unused{};
  const Session session(spec, nullptr, unused);
  return zfp_stream_maximum_size(session.stream.get(), session.field.get());
}

size_t compress(const ChunkSpec& spec, std::span<const std::byte> values, std::span<std::byte> stream) {
  const Session session(spec, values.data(), stream);
  return zfp_compress(session.stream.get(), session.field.get());
}

void decompress(const ChunkSpec& spec, std::span<const std::byte> stream, std::span<std::byte> values) {
  const Session session(spec, values.data(), stream);
  if (zfp_decompress(session.stream.get(), session.field.get()) != stream.size()) {
    throw Error("libzfp did not read the whole stream");
  }
}

}  // namespace h5warp::libzfp
