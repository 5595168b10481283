#pragma once

namespace h5warp {

// How many CPUs the calling thread may use, by its affinity mask and its container's quota.
unsigned usable_cpus();

}  // namespace h5warp
