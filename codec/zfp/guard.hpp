// Which values zfp cannot be trusted with, and what counts as harm to the others.
#pragma once

#include "codec/zfp/block_header.hpp"

namespace h5warp::zfp {

template <class UInt>
class Guard {
 public:
  using Format = Ieee<UInt>;
  using Float = FloatOf<UInt>;
  using Int = std::make_signed_t<UInt>;

  // A block's largest magnitude is taken for an undeclared fill if it is at least 2^49 (1e15 is in use as
  // one) and 2^24 times the block's other values, which zfp would round away.
  static constexpr UInt kHuge = Format::power_of_two(49);
  static constexpr UInt kTowering = UInt{24} << Format::kMantissaBits;

  // zfp's integers are from -2^kIntegerBits up to 2^kIntegerBits. Adding this sets the top bit of the others.
  static constexpr UInt kIntegerLimit = UInt{1} << kIntegerBits<UInt>;

  H5WARP_INLINE explicit Guard(const Plan& plan)
      : plan_(plan),
        has_declared_(plan.has_fill || plan.has_keep),
        fill_(plan.known_values[plan.has_fill ? kFill : kKeep]),
        keep_(plan.known_values[plan.has_keep ? kKeep : kFill]) {}

  [[nodiscard]] H5WARP_INLINE bool has_declared() const { return has_declared_; }

  // Works on scalars and vectors. Meaningless unless has_declared.
  template <class Bits>
  [[nodiscard]] H5WARP_INLINE auto is_declared(Bits bits) const {
    return (bits == fill_) | (bits == keep_);
  }

  [[nodiscard]] H5WARP_INLINE bool is_kept(UInt bits) const {
    const auto value_of = [&](PatchSource source)
                              H5WARP_LAMBDA { return static_cast<UInt>(plan_.known_values[source]); };
    // A double may hold each as it is typed, or as a float32 has it.
    const bool other_spelling = sizeof(UInt) == 8 && (bits == bit_cast<uint64_t>(double{1e20F}) ||
                                                      bits == bit_cast<uint64_t>(9.96921e36));
    const bool customary = bits == value_of(k1e20) || bits == value_of(kNetcdfFill) || other_spelling;
    const bool not_finite = (bits & Format::kMagnitude) >= Format::kInfinity;
    return (has_declared_ & is_declared(bits)) | (plan_.coding.floating & (customary | not_finite));
  }

  // These take vectors too. They hold for all that set_aside changes, but for declared values.
  template <class Bits>
  static H5WARP_INLINE auto is_suspect_peak(Bits peak) {
    return (peak >= kHuge) | (peak - 1 < kTiny<UInt> - 1);
  }
  template <class Bits>
  static H5WARP_INLINE auto is_beyond_integers(Bits value) {
    return value + kIntegerLimit > Format::kMagnitude;
  }

  // Without a tolerance, only a value that decodes to infinity or to a declared one is harmed. No value
  // decodes to more than four times its block's peak.
  template <class Bits>
  [[nodiscard]] H5WARP_INLINE auto reaches_forbidden(Bits peak) const {
    return peak + (UInt{2} << Format::kMantissaBits) >= least_forbidden();
  }

  // The smallest magnitude that an ordinary float must not decode to.
  [[nodiscard]] H5WARP_INLINE UInt least_forbidden() const {
    const auto magnitude = [](UInt bits) H5WARP_LAMBDA {
      return bits == 0 ? Format::kInfinity : bits & Format::kMagnitude;
    };
    return lesser(Format::kInfinity, lesser(magnitude(fill_), magnitude(keep_)));
  }

  // A float that is at most the tolerance.
  [[nodiscard]] H5WARP_INLINE Float float_tolerance() const {
    if (plan_.tolerance == 0) return bit_cast<Float>(Format::kInfinity);
    const auto nearest =
        static_cast<Float>(lesser<double>(plan_.tolerance, std::numeric_limits<Float>::max()));
    return nearest > plan_.tolerance ? bit_cast<Float>(bit_cast<UInt>(nearest) - 1) : nearest;
  }

  [[nodiscard]] H5WARP_INLINE UInt integer_tolerance() const {
    return plan_.tolerance == 0 || plan_.tolerance >= 4.0 * kIntegerLimit
               ? ~UInt{0}
               : static_cast<UInt>(plan_.tolerance);
  }

  // For an `original` that is not kept.
  [[nodiscard]] H5WARP_INLINE bool is_harmed(UInt original, UInt decoded) const {
    if (decoded != 0 && has_declared_ && is_declared(decoded)) return true;
    if (!plan_.coding.floating) {
      const bool above = static_cast<Int>(decoded) > static_cast<Int>(original);
      return (above ? decoded - original : original - decoded) > integer_tolerance();
    }
    if ((decoded & Format::kMagnitude) >= Format::kInfinity) return true;
    return plan_.tolerance != 0 &&
           differ_by_more(bit_cast<Float>(decoded), bit_cast<Float>(original), plan_.tolerance);
  }

 private:
  // Exact: where the rounded difference ties with the tolerance, its rounding error decides (Knuth's TwoSum).
  static H5WARP_INLINE bool differ_by_more(double a, double b, double tolerance) {
    const double difference = a - b;
    if (__builtin_fabs(difference) != tolerance) return __builtin_fabs(difference) > tolerance;
    const double a_part = difference + b;
    const double error = (a - a_part) + ((a_part - difference) - b);
    return difference > 0 ? error > 0 : error < 0;
  }

  const Plan& plan_;
  bool has_declared_;
  UInt fill_;  // Where only one is declared, both hold it.
  UInt keep_;
};

}  // namespace h5warp::zfp
