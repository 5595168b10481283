#include "codec/plan.hpp"

namespace h5warp {

Plan make_plan(const ChunkSpec& spec) {
  Plan plan{};
  if (is_zfp(spec.mode)) {
    plan.zfp = zfp::make_plan(spec);
    plan.coded = {.codec = Codec::zfp, .units = plan.zfp.grid.units};
  } else if (spec.kind != Kind::variable) {
    plan.lattice = lattice::make_plan(spec);
    plan.coded = {.codec = Codec::lattice, .units = plan.lattice.tiling.tiles};
  }
  return plan;
}

}  // namespace h5warp
