// How the compact lattice's tiles cover a chunk, and how a tile's cells fall to the lanes of its wavefront.
//
// A lane takes a row at a time, two cells behind the lane above. So it knows the cell above and to its right,
// and all lanes can work at once:
//
//   lane 0   # # # # # # @ . .        # done   @ in this step
//   lane 1   # # # # @ . . . .
//   lane 2   # # @ . . . . . .
//
// The lanes' rows make a sheet. A lane runs on into the same row of the next plane, and after the last plane
// into the next strip of rows. So the lanes wait for each other only at the tile's start and end.
#pragma once

#include "codec/lattice/tiling.hpp"

namespace h5warp::compact {

using lattice::Placement;
using lattice::Tiling;

constexpr uint32_t kMostLanes = 32;
constexpr uint32_t kSkew = 2;
constexpr uint32_t kLaneCells = 2048;
constexpr uint32_t kTileCells = kMostLanes * kLaneCells;
// Of a tile with several planes, whose last one a decoder must keep.
constexpr uint32_t kMostPlaneWidth = 64;
constexpr uint32_t kLeastRowOfLine = 128;

// It has no tiles if the chunk's first axes are all too short.
Tiling make_tiling(const ChunkSpec& spec);

struct Sheets {
  uint32_t nx;
  uint32_t ny;
  uint32_t nz;
  uint32_t cells;
  uint32_t lanes;
  bool is_line;  // The tile is one line, cut into rows that are not each other's neighbours.

  static H5WARP_INLINE Sheets of(const Placement& tile) {
    Sheets sheets{.nx = tile.extent[0],
                  .ny = tile.extent[1],
                  .nz = tile.extent[2],
                  .cells = tile.cells(),
                  .lanes = 0,
                  .is_line = tile.cells() == tile.extent[0]};
    if (sheets.is_line) {
      sheets.nx = greater(32 * divide_up(sheets.cells, 32 * kMostLanes), kLeastRowOfLine);
      sheets.ny = divide_up(sheets.cells, sheets.nx);
    }
    sheets.lanes = divide_up(sheets.ny, divide_up(sheets.ny, kMostLanes));
    return sheets;
  }

  // The number of the lane's cells.
  [[nodiscard]] H5WARP_INLINE uint32_t length(uint32_t lane) const {
    return lane < lanes ? lesser(divide_up(ny - lane, lanes) * nz * nx, cells - lane * nx) : 0;
  }
  [[nodiscard]] H5WARP_INLINE uint32_t steps() const {
    return divide_up(ny, lanes) * nz * nx + kSkew * (lanes - 1);
  }
  // A lane with none above it stands in for that itself.
  [[nodiscard]] H5WARP_INLINE uint32_t lanes_above(uint32_t lane) const { return is_line ? 0 : lane; }
};

}  // namespace h5warp::compact
