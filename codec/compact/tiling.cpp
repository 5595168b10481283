// The rules here are part of the format.
#include "codec/compact/tiling.hpp"

#include <algorithm>

namespace h5warp::compact {
namespace {

using lattice::even_extent;
using lattice::Triple;

constexpr uint32_t kFewestRows = 8;  // With fewer, each long row is better a tile of its own.
constexpr uint32_t kMostStrips = 4;  // Of a flat tile, which is then not far from square.

// The last tile's rows must have a first, a second and a last cell.
uint32_t row_extent(uint32_t length, uint32_t most) {
  uint32_t extent = even_extent(length, most);
  while (length % extent == 1 || length % extent == 2) --extent;
  return extent;
}

Triple choose_extents(const Triple& lengths) {
  const auto [columns, rows, planes] = lengths;
  if (rows == 1 || (rows < kFewestRows && columns >= kLaneCells))
    return {even_extent(columns, kTileCells), 1, 1};
  const uint32_t strips = std::min(divide_up(rows, kMostLanes), kMostStrips);
  const uint32_t nx = row_extent(columns, planes > 1 ? kMostPlaneWidth : kLaneCells / strips);
  const uint32_t nz = even_extent(planes, kLaneCells / nx);
  return {nx, even_extent(rows, kMostLanes * (kLaneCells / (nx * nz))), nz};
}

}  // namespace

Tiling make_tiling(const ChunkSpec& spec) {
  const lattice::Lengths lengths = lattice::lengths_of(spec);
  uint32_t x = lengths[0] > lattice::kMostSeparateParts ? 0 : 1;
  while (x < lattice::kTilingAxes && lengths[x] <= lattice::kMostComponents) ++x;
  if (x > lattice::kTilingAxes - lattice::kTileAxes) return {};

  Triple axes = lattice::axes_from(x, lengths);
  if (lengths[axes[1]] < std::min(lengths[axes[2]], kMostLanes / 2)) std::swap(axes[1], axes[2]);
  return lattice::make_tiling(spec, axes,
                              choose_extents({lengths[axes[0]], lengths[axes[1]], lengths[axes[2]]}));
}

}  // namespace h5warp::compact
