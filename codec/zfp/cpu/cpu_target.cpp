// The CPU codec for one instruction set.
#include "codec/zfp/cpu/cpu_codec.hpp"
#include "codec/zfp/cpu/group_decoder.hpp"
#include "codec/zfp/cpu/group_encoder.hpp"

namespace h5warp::zfp::H5WARP_ISA {
namespace {

void encode(const Plan& plan, const Region& source, uint32_t first_unit, std::span<UnitLength> lengths,
            std::byte* stream) {
  with_layout(plan.element_size, plan.grid.rank, [&]<class UInt, int Rank>() {
    constexpr uint32_t kLanes = target::Lanes<UInt>::kCount;
    GroupEncoder<UInt, Rank> encoder(plan, source);
    BitWriter out(stream);
    for (uint32_t done = 0; done < lengths.size(); done += kLanes) {
      encoder.encode(first_unit + done, lesser<uint32_t>(kLanes, lengths.size() - done), &lengths[done], out);
    }
  });
}

bool decode(const Plan& plan, const std::byte* stream, uint32_t stream_words, uint32_t first_unit,
            std::span<const UnitSpan> spans, const Region& region) {
  return with_layout(plan.element_size, plan.grid.rank, [&]<class UInt, int Rank>() {
    constexpr uint32_t kLanes = target::Lanes<UInt>::kCount;
    GroupDecoder<UInt, Rank> decoder(plan, {stream, stream_words}, region);
    for (uint32_t done = 0; done < spans.size(); done += kLanes) {
      if (!decoder.decode(first_unit + done, lesser<uint32_t>(kLanes, spans.size() - done), &spans[done]))
        return false;
    }
    return true;
  });
}

}  // namespace

const CpuCodec kCodec{.encode = encode, .decode = decode};

}  // namespace h5warp::zfp::H5WARP_ISA
