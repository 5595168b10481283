// The CPU codec for one instruction set.
#include <memory>

#include "codec/cpu_codec.hpp"
#include "codec/lattice/cpu/tile_decoder.hpp"
#include "codec/lattice/cpu/tile_encoder.hpp"

namespace h5warp::lattice::H5WARP_ISA {
namespace {

// The coders are on the heap: a host program's threads may have small stacks. They are aligned by hand, since
// glibc does not reuse what an aligned allocation frees for the next one, and its heap would grow with a
// chunk.
template <class Coder>
class OnHeap {
 public:
  template <class... Arguments>
  explicit OnHeap(const Arguments&... arguments) {
    void* place = memory_.get();
    size_t room = kBytes;
    coder_ = new (std::align(alignof(Coder), sizeof(Coder), place, room)) Coder(arguments...);
  }
  ~OnHeap() { coder_->~Coder(); }
  OnHeap(const OnHeap&) = delete;
  OnHeap& operator=(const OnHeap&) = delete;

  Coder* operator->() const { return coder_; }

 private:
  static constexpr size_t kBytes = sizeof(Coder) + alignof(Coder);

  std::unique_ptr<std::byte[]> memory_ = std::make_unique_for_overwrite<std::byte[]>(kBytes);
  Coder* coder_;
};

template <class Word>
void encode_tiles(const Plan& plan, const Region& source, uint32_t tile, std::span<UnitLength> lengths,
                  std::byte* stream) {
  const OnHeap<TileEncoder<Word>> encoder(plan);
  for (UnitLength& length : lengths) {
    length = {.bits = 32 * encoder->encode(place_tile(plan.tiling, source, tile++), stream),
              .flagged = false};
    stream += length.bits / 8;
  }
}

template <class Word>
bool decode_tiles(const Plan& plan, WordReader stream, uint32_t tile, std::span<const UnitSpan> spans,
                  const Region& region) {
  const OnHeap<TileDecoder<Word>> decoder(plan, region.past_cache);
  for (const UnitSpan& span : spans) {
    const Placement placement = place_tile(plan.tiling, region, tile++);
    if (!placement.touched) continue;
    if (!is_tile_span(span.begin, span.end, span.flagged) ||
        !decoder->decode(stream.data + span.begin / 8, (span.end - span.begin) / 32, placement)) {
      return false;
    }
  }
  return true;
}

void encode(const Plan& plan, const Region& source, uint32_t first_tile, std::span<UnitLength> lengths,
            std::byte* stream) {
  (plan.number.size == 8 ? encode_tiles<uint64_t> : encode_tiles<uint32_t>)(plan, source, first_tile, lengths,
                                                                            stream);
}

bool decode(const Plan& plan, WordReader stream, uint32_t first_tile, std::span<const UnitSpan> spans,
            const Region& region) {
  return (plan.number.size == 8 ? decode_tiles<uint64_t> : decode_tiles<uint32_t>)(plan, stream, first_tile,
                                                                                   spans, region);
}

}  // namespace
}  // namespace h5warp::lattice::H5WARP_ISA

const h5warp::CpuTarget<h5warp::lattice::Plan> h5warp::H5WARP_ISA::kLattice{
    .encode = lattice::H5WARP_ISA::encode, .decode = lattice::H5WARP_ISA::decode};
