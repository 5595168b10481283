// Every plane that a 1-D block can have. It takes at most 7 bits, so looking it up beats working it out.
#pragma once

#include <iterator>

#include "codec/portable.hpp"

namespace h5warp::zfp {

struct LineTable {
  static constexpr uint32_t kLongestPlane = 7;
  static constexpr uint32_t kStateShift = 8;
  static constexpr uint32_t kStateMask = ~0U << kStateShift;
  static constexpr uint32_t kPlaneShift = 4;
  static constexpr uint32_t kFieldMask = 15;  // Of the plane, and of its length.

  // An index is the number of significant coefficients times 256, plus the stream's next bits under a leading
  // one: seven, or as many as the block's budget has left. An entry has the next such number in the same
  // place, then the plane, then its length.
  std::uint16_t entries[5 << kStateShift]{};

  // For writing: by the number of significant coefficients, and the plane.
  struct Code {
    uint8_t bits;
    uint8_t length;
  } codes[5][16]{};

  constexpr LineTable() {
    for (uint32_t index = 0; index < std::size(entries); ++index) {
      const uint32_t budget = std::bit_width(index % 256 / 2);
      uint32_t length = 0;
      const auto next_is_one = [&] { return (index >> length++ & 1) != 0; };
      uint32_t plane = 0;
      uint32_t cell = 0;
      for (; cell < index >> kStateShift; ++cell) plane |= uint32_t{length < budget && next_is_one()} << cell;
      while (cell < 4 && length < budget && next_is_one()) {
        while (cell < 3 && length < budget && !next_is_one()) ++cell;
        plane |= 1U << cell++;
      }
      entries[index] = cell << kStateShift | plane << kPlaneShift | length;
      if (budget == kLongestPlane) {
        codes[index >> kStateShift][plane] = {.bits = static_cast<uint8_t>(index % (1U << length)),
                                              .length = static_cast<uint8_t>(length)};
      }
    }
  }
};

H5WARP_TABLE LineTable kLineTable;

}  // namespace h5warp::zfp
