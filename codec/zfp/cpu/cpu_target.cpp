// The CPU codec for one instruction set.
#include "codec/cpu_codec.hpp"
#include "codec/zfp/cpu/bundle_decoder.hpp"
#include "codec/zfp/cpu/bundle_encoder.hpp"

namespace h5warp::zfp::H5WARP_ISA {
namespace {

void encode(const Plan& plan, const Region& source, uint32_t first_unit, std::span<UnitLength> lengths,
            std::byte* stream) {
  with_layout(plan.element_size, plan.grid.rank, [&]<class UInt, int Rank>() {
    constexpr uint32_t kLanes = target::Lanes<UInt>::kCount;
    BundleEncoder<UInt, Rank> encoder(plan, source);
    BitWriter out(stream);
    for (uint32_t done = 0; done < lengths.size(); done += kLanes) {
      encoder.encode(first_unit + done, lesser<uint32_t>(kLanes, lengths.size() - done), &lengths[done], out);
    }
  });
}

bool decode(const Plan& plan, WordReader stream, uint32_t first_unit, std::span<const UnitSpan> spans,
            const Region& region) {
  return with_layout(plan.element_size, plan.grid.rank, [&]<class UInt, int Rank>() {
    constexpr uint32_t kLanes = target::Lanes<UInt>::kCount;
    BundleDecoder<UInt, Rank> decoder(plan, stream, region);
    for (uint32_t done = 0; done < spans.size(); done += kLanes) {
      if (!decoder.decode(first_unit + done, lesser<uint32_t>(kLanes, spans.size() - done), &spans[done]))
        return false;
    }
    return true;
  });
}

}  // namespace

}  // namespace h5warp::zfp::H5WARP_ISA

const h5warp::CpuTarget<h5warp::zfp::Plan> h5warp::H5WARP_ISA::kZfp{.encode = zfp::H5WARP_ISA::encode,
                                                                    .decode = zfp::H5WARP_ISA::decode};
