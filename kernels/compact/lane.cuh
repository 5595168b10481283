// One lane of the wavefront. Its neighbours are windows in registers, which slide on by a cell in each step.
// What enters them comes from the lane above by shuffle, or from the lane's own ring:
//
//   PNW PN  PNE <-- the PW of the lane above          NN  NNE <-- its NW
//   PW  P   PE  <-- the ring                  NWW NW  N   NE  <-- its W
#pragma once

#include "kernels/compact/shared.cuh"

namespace h5warp::kernels::wavefront {

// Interleaved rANS. The lanes' states refill from one stream, in the order of their numbers, which a ballot
// gives:
//
//   lane        0  1  2  3  4
//   is low      .  x  .  x  x
//   takes          0     1  2      after `next_`: the count of low lanes below it
//
// A damaged tile only moves `next_` past the end, where loads are clamped and `has_ended` sees it.
class State {
 public:
  __device__ __forceinline__ State(const StoredTile& stored, const Sheets& sheets)
      : refills_(reinterpret_cast<const uint16_t*>(stored.refills)),
        end_(2 * stored.refill_words),
        state_(stored.first_state(lane_id(), sheets)),
        next_(__ballot_sync(kAllLanes, state_ < kLeastState) != 0 ? end_ + 1 : 0) {}

  __device__ __forceinline__ Symbol<uint32_t> take_symbol(const Bucket* buckets, uint32_t context,
                                                          uint32_t& residual) {
    settle();
    const Bucket bucket = buckets[bucket_number(context, state_)];
    const Symbol<uint32_t> symbol = compact::take_symbol<uint32_t>(state_, bucket, bucket >> 32);
    const uint32_t early = lesser(symbol.raw_bits(), kEarlyBits);
    residual = (symbol.head() << symbol.raw_bits()) + compact::take_raw_bits(state_, early);
    refill();
    if (__ballot_sync(kAllLanes, symbol.raw_bits() > kEarlyBits) != 0)
      residual += take_raw_bits(symbol.raw_bits() - early) << kEarlyBits;
    return symbol;
  }

  __device__ __forceinline__ uint32_t take_raw_bits(uint32_t count) {
    settle();
    uint32_t bits = compact::take_raw_bits(state_, lesser(count, kRefillBits));
    refill();
    if (__ballot_sync(kAllLanes, count > kRefillBits) == 0) return bits;
    settle();
    bits += compact::take_raw_bits(state_, greater(count, kRefillBits) - kRefillBits) << kRefillBits;
    refill();
    return bits;
  }

  // Each refill is on the way to the next symbol, and should not wait for memory.
  __device__ __forceinline__ void prefetch() const {
#ifdef __CUDA_ARCH__
    constexpr uint32_t kRefillsInASector = 16;
    asm volatile(
        "prefetch.global.L1 [%0];" ::"l"(refills_ + lesser(next_ + kRefillsInASector * lane_id(), end_)));
#endif
  }

  [[nodiscard]] __device__ __forceinline__ bool has_ended() const {
    return state_ + refill_ == kLeastState && end_ - next_ < 2;
  }

 private:
  __device__ __forceinline__ void refill() {
    const bool is_low = state_ < kLeastState;
    const uint32_t lanes = __ballot_sync(kAllLanes, is_low);
    const uint32_t own = lesser(next_ + count_ones(lanes & below_), end_);
    refill_ = is_low ? __ldg(refills_ + own) : 0;
    if (is_low) state_ <<= kRefillBits;
    next_ += count_ones(lanes);
  }
  // Only when the state is needed, so that the load overlaps the next prediction.
  __device__ __forceinline__ void settle() { state_ += refill_; }

  const uint16_t* refills_;
  uint32_t end_;
  uint32_t state_;
  uint32_t next_;
  uint32_t refill_ = 0;
  uint32_t below_ = low_bits(kAllLanes, lane_id());  // A bit for each lane before this one.
};

// The latest of a row's cells first.
template <uint32_t Count>
struct Window {
  uint32_t at[Count] = {};

  __device__ __forceinline__ void slide(uint32_t entering) {
    H5WARP_UNROLL
    for (uint32_t i = Count - 1; i > 0; --i) at[i] = at[i - 1];
    at[0] = entering;
  }
};

template <class Part, bool Masked>
class Lane {
 public:
  __device__ __forceinline__ Lane(const SharedModel& shared, Rings<Part>& rings, const Sheets& sheets,
                                  const StoredTile& stored)
      : shared_(shared),
        rings_(rings),
        state_(stored, sheets),
        nx_(sheets.nx),
        length_(sheets.length(lane_id())),
        above_(lane_id() - lesser(sheets.lanes_above(lane_id()), 1)),
        by_border_(shared.weights + Border::at(0, nx_, sheets.lanes_above(lane_id()), 0).number),
        low_bits_(shared.model.low_bits()) {}

  __device__ __forceinline__ State& state() { return state_; }

  __device__ __forceinline__ void step(uint8_t next_border) {
    const uint32_t here = cell_ % kRingCells;
    north_.slide(from_above(west_.at[0]));
    far_north_.slide(from_above(north_.at[kNW - kNE]));
    plane_.slide(rings_.cells[lane_id()][(cell_ + 1 - nx_) % kRingCells]);
    plane_north_.slide(from_above(plane_.at[kPW - kPE]));
    residuals_.slide(from_above(residual_));

    const uint32_t north = north_.at[kN - kNE];
    const uint32_t sum = weighted(plane_north_, kPNE) + weighted(plane_, kPE) + weighted(far_north_, kNNE) +
                         weighted(north_, kNE) + weighted(west_, kW);
    const Prediction<uint32_t> prediction(sum, north);
    uint32_t context =
        plain_context(residual_ + residuals_.at[0] + residuals_.at[1] + residuals_.at[2], prediction.doubt());
    if constexpr (Masked) {
      masks_.slide(from_above(mask_));
      const uint32_t fourth =
          weights_.has_plane != 0 ? rings_.masks[lane_id()][(cell_ - nx_) % kRingCells] : masks_.at[2];
      context = masked_context(context, mask_, masks_.at[0], masks_.at[1], fourth);
    }
    if (next_border != kSameBorder) weights_ = by_border_[next_border];
    const bool is_idle = cell_ >= length_;

    const Symbol<uint32_t> symbol =
        state_.take_symbol(shared_.buckets, is_idle ? kIdleContext : context, residual_);
    uint32_t cell = prediction.cell_of(residual_);
    if constexpr (Masked) {
      if (symbol.is_masked() && residual_ != 0) last_mask_ = residual_;
      mask_ = symbol.is_masked() ? last_mask_ : 0;
      rings_.masks[lane_id()][here] = mask_;
      cell = symbol.is_masked() ? north : cell;
      residual_ = symbol.is_masked() ? 0 : residual_;
    }
    rings_.cells[lane_id()][here] = cell;
    west_.slide(cell);
    if constexpr (sizeof(Part) == 8) {
      if (low_bits_ != 0)
        rings_.lows[lane_id()][here] = state_.take_raw_bits(is_idle || mask_ != 0 ? 0 : low_bits_);
    }

    ++cell_;
  }

 private:
  [[nodiscard]] __device__ __forceinline__ uint32_t from_above(uint32_t value) const {
    return __shfl_sync(kAllLanes, value, above_);
  }

  // The latest cell comes last, since all else is known early.
  template <uint32_t Count>
  [[nodiscard]] __device__ __forceinline__ uint32_t weighted(const Window<Count>& window,
                                                             uint32_t first_tap) const {
    uint32_t sum = 0;
    H5WARP_UNROLL
    for (uint32_t i = Count; i > 0; --i) sum += weights_.of[first_tap + i - 1] * window.at[i - 1];
    return sum;
  }

  const SharedModel& shared_;
  Rings<Part>& rings_;
  State state_;
  const uint32_t nx_;
  const uint32_t length_;
  const uint32_t above_;
  const Weights* const by_border_;
  const uint32_t low_bits_;

  uint32_t cell_ = 0 - kSkew * lane_id();  // It wraps to zero when the lane starts.
  Weights weights_ = *by_border_;
  Window<2> west_;
  Window<4> north_;
  Window<2> far_north_;
  Window<3> plane_;
  Window<3> plane_north_;
  uint32_t residual_ = 0;
  Window<3> residuals_;  // Of the row above.
  uint32_t mask_ = 0;
  uint32_t last_mask_ = kFirstMask;
  Window<3> masks_;
};

}  // namespace h5warp::kernels::wavefront
