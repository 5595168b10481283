// rANS with alias tables. Each lane has a state of 32 bits, and refills it 16 bits at a time.
//
// A context has up to 32 symbols, which share 4,096 slots. A table with an entry for each slot would not fit
// a GPU's shared memory. So the slots are dealt into 32 buckets of at most two symbols each, and one load
// finds a slot's symbol: Walker's alias method.
//
//   bucket 0   | A A A A A A A A |      A is heavy, and fills up the others
//   bucket 1   | B B B|A A A A A |      the bar is the cutoff
//   bucket 2   | C|A A A A A A A |
//
// A state's lowest 12 bits are a bucket and a place in it. Decoding makes it
// frequency * (state >> 12) + the slot's number among its symbol's.
#pragma once

#include "codec/portable.hpp"

namespace h5warp::compact {

constexpr uint32_t kSlotBits = 12;
constexpr uint32_t kSlots = 1 << kSlotBits;
constexpr uint32_t kBuckets = 32;
constexpr uint32_t kBucketSlots = kSlots / kBuckets;

constexpr uint32_t kRefillBits = 16;
constexpr uint32_t kLeastState = 1 << kRefillBits;  // The encoder starts with it, so a decoder ends with it.

// A symbol is a bin: the residuals that are its head followed by some raw bits. Or it says that a cell is
// masked.
template <class Words>
struct Symbol {
  static constexpr uint32_t kHeadBits = 4;
  static constexpr uint32_t kRawBitsAt = kSlotBits;
  static constexpr uint32_t kHeadAt = kRawBitsAt + 5;
  static constexpr uint32_t kMaskedAt = kHeadAt + kHeadBits;
  static constexpr uint32_t kBits = kMaskedAt + 1;

  Words fields;  // Higher bits are ignored.

  static H5WARP_INLINE Symbol of(Words frequency, Words head, Words raw_bits, Words masked) {
    return {(frequency - 1) | raw_bits << kRawBitsAt | head << kHeadAt | masked << kMaskedAt};
  }
  [[nodiscard]] H5WARP_INLINE Words frequency() const { return (fields & (kSlots - 1)) + 1; }
  [[nodiscard]] H5WARP_INLINE Words raw_bits() const { return fields >> kRawBitsAt & 31; }
  [[nodiscard]] H5WARP_INLINE Words head() const { return fields >> kHeadAt & ((1U << kHeadBits) - 1); }
  [[nodiscard]] H5WARP_INLINE auto is_masked() const { return (fields & 1U << kMaskedAt) != 0; }
};

// From its lowest bit: the bucket's own symbol; its alias; what turns a place in the bucket into the number
// of the alias's slot; and the cutoff, from which on the places are the alias's.
using Bucket = uint64_t;
constexpr uint32_t kSymbolBits = Symbol<uint32_t>::kBits;
constexpr uint32_t kBiasAt = 2 * kSymbolBits;
constexpr uint32_t kCutoffAt = kBiasAt + kSlotBits;

// Among the buckets of all contexts.
template <class Words>
H5WARP_INLINE Words bucket_number(Words context, Words state) {
  return context * kBuckets + state / kBucketSlots % kBuckets;
}

// Takes the words of the state's bucket. The state may then need a refill.
template <class Words>
H5WARP_INLINE Symbol<Words> take_symbol(Words& state, Words low, Words high) {
  const Words place = state % kBucketSlots;
  const auto is_own = place < high >> (kCutoffAt - 32);
  const Symbol<Words> symbol{is_own ? low : low >> kSymbolBits | high << (32 - kSymbolBits)};
  const Words slot = is_own ? place : (place + (high >> (kBiasAt - 32))) % kSlots;
  state = symbol.frequency() * (state >> kSlotBits) + slot;
  return symbol;
}

// So many of a symbol's raw bits are left in any state before it needs its refill. Most have no more.
constexpr uint32_t kEarlyBits = kRefillBits - kSlotBits;

// Up to kRefillBits.
template <class Words>
H5WARP_INLINE Words take_raw_bits(Words& state, Words count) {
  const Words all = state;
  state >>= count;
  return all - (state << count);
}

// The first `count` buckets come with their symbols, whose frequencies add up to kSlots. Heavy symbols, which
// overflow their buckets, fill up the light ones in one sweep, and each gives its last slots first.
H5WARP_INLINE void deal_slots(Bucket* buckets, uint32_t count) {
  const auto own_slots = [&](uint32_t i) H5WARP_LAMBDA {
    return i < count ? Symbol<uint32_t>{static_cast<uint32_t>(buckets[i])}.frequency() : 0;
  };
  const auto first_from = [&](uint32_t i, bool is_heavy) H5WARP_LAMBDA {
    while (i < kBuckets && (own_slots(i) > kBucketSlots) != is_heavy) ++i;
    return i;
  };
  for (uint32_t i = 0; i < kBuckets; ++i)
    buckets[i] = (i < count ? buckets[i] : 0) | Bucket{kBucketSlots} << kCutoffAt;

  uint32_t heavy = first_from(0, true);
  uint32_t left = own_slots(heavy);
  const auto fill_up = [&](uint32_t i, uint32_t cutoff) H5WARP_LAMBDA {
    left -= kBucketSlots - cutoff;
    buckets[i] = low_bits(buckets[i], kSymbolBits) | low_bits(buckets[heavy], kSymbolBits) << kSymbolBits |
                 Bucket{(left - cutoff) % kSlots} << kBiasAt | Bucket{cutoff} << kCutoffAt;
  };
  for (uint32_t light = first_from(0, false); heavy < kBuckets;) {
    if (left > kBucketSlots) {
      fill_up(light, own_slots(light));
      light = first_from(light + 1, false);
    } else {
      const uint32_t spent = heavy;
      const uint32_t cutoff = left;
      heavy = first_from(heavy + 1, true);
      left = own_slots(heavy);
      if (heavy < kBuckets) fill_up(spent, cutoff);
    }
  }
}

}  // namespace h5warp::compact
