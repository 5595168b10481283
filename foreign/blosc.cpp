// The Blosc filter stores one buffer, which describes itself. The Blosc2 filter stores a frame: a header,
// buffers, one more buffer that is their index, and a trailer.
#include <blosc2.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <optional>

#include "foreign/b2nd.hpp"
#include "foreign/codecs.hpp"
#include "platform/scratch.hpp"

namespace h5warp::foreign {
namespace {

constexpr size_t kFrameHeaderSizeAt = 11;
constexpr size_t kFrameBufferBytesAt = 39;

template <auto Free>
struct Freeing {
  void operator()(auto* pointer) const { Free(pointer); }
};
template <class T, auto Free>
using Owned = std::unique_ptr<T, Freeing<Free>>;

uint8_t* for_library(Input bytes) {
  return reinterpret_cast<uint8_t*>(const_cast<std::byte*>(bytes.data()));  // It only reads them.
}

void start_library() { [[maybe_unused]] static const bool kIsStarted = (blosc2_init(), true); }

bool has_extended_header(Input buffer) {
  constexpr uint8_t kIsExtended = BLOSC_DOSHUFFLE | BLOSC_DOBITSHUFFLE;
  return buffer.size() >= BLOSC_EXTENDED_HEADER_LENGTH &&
         (for_library(buffer)[BLOSC2_CHUNK_FLAGS] & kIsExtended) == kIsExtended;
}

// c-blosc2 would report success, and leave whatever the destination held.
bool is_uninitialised(Input buffer) {
  return has_extended_header(buffer) &&
         (for_library(buffer)[BLOSC2_CHUNK_BLOSC2_FLAGS] >> 4 & BLOSC2_SPECIAL_MASK) == BLOSC2_SPECIAL_UNINIT;
}

// c-blosc2 would start Python to look for a plugin, which no file's contents should make us do.
bool names_plugin(Input buffer) {
  constexpr uint8_t kFirstByteDelta = 34;
  constexpr uint8_t kIntegerTruncation = 36;
  if (buffer.size() < BLOSC_MIN_HEADER_LENGTH) return false;
  const uint8_t* header = for_library(buffer);
  if (header[BLOSC2_CHUNK_FLAGS] >> 5 > BLOSC_ZSTD_FORMAT) return true;
  if (!has_extended_header(buffer)) return false;
  return std::any_of(header + BLOSC2_CHUNK_FILTER_CODES,
                     header + BLOSC2_CHUNK_FILTER_CODES + BLOSC2_MAX_FILTERS, [](uint8_t filter) {
                       return filter > BLOSC_TRUNC_PREC &&
                              (filter < kFirstByteDelta || filter > kIntegerTruncation);
                     });
}

// The room for what it decodes to.
Output check_buffer(Input buffer, Output room) {
  require(buffer.size() >= BLOSC_MIN_HEADER_LENGTH, Fault::stream);
  require(!names_plugin(buffer), Fault::stream, "it names a codec or filter that is not built into Blosc");
  require(!is_uninitialised(buffer), Fault::stream, "Blosc2 has marked its values as never written");
  require(load_word(buffer.data() + BLOSC2_CHUNK_CBYTES, 0) <= buffer.size(), Fault::stream);
  return claim(room, load_word(buffer.data() + BLOSC2_CHUNK_NBYTES, 0));
}

// Some filters look at the frame, so its buffers cannot share a context with others.
Owned<blosc2_context, blosc2_free_ctx> new_context(blosc2_schunk* frame) {
  blosc2_dparams parameters = BLOSC2_DPARAMS_DEFAULTS;
  parameters.nthreads = 1;
  parameters.schunk = frame;
  Owned<blosc2_context, blosc2_free_ctx> context(blosc2_create_dctx(parameters));
  if (!context) throw std::bad_alloc();
  return context;
}

size_t decode_buffer(blosc2_context* context, Input buffer, Output room) {
  const Output values = check_buffer(buffer, room);
  require(values.size() <= INT_MAX, Fault::decoded_size);
  const int made =
      blosc2_decompress_ctx(context, buffer.data(), static_cast<int>(lesser(buffer.size(), INT_MAX)),
                            values.data(), static_cast<int>(values.size()));
  require(std::cmp_equal(made, values.size()), Fault::stream);
  return values.size();
}

uint64_t frame_field(Input frame, size_t at, size_t size) {
  take(frame, at);
  return take_big_endian(frame, size);
}

class Frame {
 public:
  explicit Frame(Input bytes) : bytes_(bytes) {
    Input index = bytes;
    take(index, frame_field(bytes, kFrameHeaderSizeAt, 4));
    take(index, frame_field(bytes, kFrameBufferBytesAt, 8));
    require(!names_plugin(index) && !is_uninitialised(index), Fault::stream);
    frame_.reset(blosc2_schunk_from_buffer(for_library(bytes), static_cast<int64_t>(bytes.size()), false));
    require(frame_ != nullptr && frame_->nchunks > 0, Fault::stream);
    context_ = new_context(frame_.get());
  }

  [[nodiscard]] size_t element_size() const { return greater(frame_->typesize, 0); }

  [[nodiscard]] std::optional<Input> metalayer(const char* name) const {
    const int number = blosc2_meta_exists(frame_.get(), name);
    if (number < 0) return std::nullopt;
    const blosc2_metalayer& found = *frame_->metalayers[number];
    return std::as_bytes(std::span(found.content, greater(found.content_len, 0)));
  }

  [[nodiscard]] size_t decode(size_t number, Output room) const {
    uint8_t* buffer = nullptr;
    bool is_made_up = false;  // One of all zeros is only a mark in the index.
    const int size =
        blosc2_schunk_get_lazychunk(frame_.get(), static_cast<int64_t>(number), &buffer, &is_made_up);
    require(size > 0, Fault::stream);
    const Owned<uint8_t, std::free> owner(is_made_up ? buffer : nullptr);
    const Input found = std::as_bytes(std::span(buffer, size));
    const size_t offset = std::bit_cast<uintptr_t>(buffer) - std::bit_cast<uintptr_t>(bytes_.data());
    require(is_made_up || (offset <= bytes_.size() && found.size() <= bytes_.size() - offset), Fault::stream);
    return decode_buffer(context_.get(), found, room);
  }

 private:
  Input bytes_;
  Owned<blosc2_schunk, blosc2_schunk_free> frame_;
  Owned<blosc2_context, blosc2_free_ctx> context_;
};

}  // namespace

size_t decode_blosc(Input buffer, Output room) {
  start_library();
  thread_local const auto kContext = new_context(nullptr);
  return decode_buffer(kContext.get(), buffer, room);
}

size_t decode_blosc2(Input stored, Output room) {
  start_library();
  const Frame frame(stored);
  std::optional<Input> shapes = frame.metalayer("b2nd");
  if (!shapes) shapes = frame.metalayer("caterva");  // Its older name.
  if (!shapes) return frame.decode(0, room);

  const B2ndLayout layout(*shapes, frame.element_size(), room.size());
  const Scratch blocks(layout.chunk_bytes());
  for (size_t chunk = 0; chunk < layout.chunks(); ++chunk) {
    require(frame.decode(chunk, blocks.bytes()) == layout.chunk_bytes(), Fault::decoded_size);
    layout.place(chunk, blocks.bytes().data(), room.data());
  }
  return layout.bytes();
}

bool needs_blosc2_plugin(Input frame) {
  if (frame.size() < kFrameHeaderSizeAt + 4) return false;
  return names_plugin(frame.subspan(lesser(frame_field(frame, kFrameHeaderSizeAt, 4), frame.size())));
}

}  // namespace h5warp::foreign
