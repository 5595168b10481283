// Adler-32 and Fletcher's checksum, by a whole thread block. Each is a sum of the bytes and a sum of those
// sums, in which a byte counts once for each position from its own on. So the bytes may be taken in any
// order, also while they are still shuffled. Each thread sums its share, and a reduction adds those up.
//
//   of_bytes = b[0] + b[1] + ... + b[n - 1]        of_sums = n * b[0] + (n - 1) * b[1] + ... + b[n - 1]
#pragma once

#include "kernels/foreign/bytes.cuh"

namespace h5warp::kernels::foreign {

// With fewer, a thread's sums might not fit into 64 bits.
constexpr uint32_t kSummingThreads = 512;

// In shared memory.
struct Sums {
  uint32_t of_bytes;
  uint32_t of_sums;
};

// Calls visit(index, byte) for this thread's share of them.
template <class Visit>
__device__ __forceinline__ void each_byte(const uint8_t* bytes, uint32_t size, Visit visit) {
  const uint32_t whole = size / 8 * 8;
  H5WARP_GPU_UNROLL(2)
  for (uint32_t first = 8 * threadIdx.x; first < whole; first += 8 * blockDim.x) {
    const uint64_t eight = load_bytes(bytes + first);
    H5WARP_UNROLL
    for (uint32_t i = 0; i < 8; ++i) visit(first + i, static_cast<uint32_t>(eight >> 8 * i & 0xff));
  }
  if (whole + threadIdx.x < size) visit(whole + threadIdx.x, uint32_t{bytes[whole + threadIdx.x]});
}

// Of all threads' sums, each below 2^16.
__device__ inline Sums add_up(Sums& shared, Sums own) {
  __syncthreads();
  if (threadIdx.x == 0) shared = {};
  __syncthreads();
  own = {warp_reduce<Reduction::sum>(own.of_bytes), warp_reduce<Reduction::sum>(own.of_sums)};
  if (lane_id() == 0) {
    atomicAdd(&shared.of_bytes, own.of_bytes);
    atomicAdd(&shared.of_sums, own.of_sums);
  }
  __syncthreads();
  return shared;
}

__device__ inline uint32_t adler32(Sums& shared, const uint8_t* bytes, uint32_t size) {
  constexpr uint32_t kPrime = 65521;
  uint32_t of_bytes = 0;
  uint64_t of_sums = 0;
  each_byte(bytes, size, [&](uint32_t index, uint32_t byte) {
    of_bytes += byte;
    of_sums += uint64_t{byte} * (size - index);
  });
  const Sums sums = add_up(shared, {of_bytes % kPrime, static_cast<uint32_t>(of_sums % kPrime)});
  return (sums.of_sums + size) % kPrime << 16 | (sums.of_bytes + 1) % kPrime;  // The first sum starts at 1.
}

// Whether the `size` bytes have the checksum that follows them. With it, they are shuffled into so many
// planes.
__device__ inline bool has_fletcher32(Sums& shared, const uint8_t* bytes, uint32_t size, uint32_t planes) {
  const uint32_t plane_bytes = (size + kFletcherBytes) / planes;
  const uint32_t pairs = divide_up(size, 2);
  uint64_t of_bytes = 0;
  uint64_t of_sums = 0;
  for (uint32_t plane = 0; plane < planes; ++plane) {
    each_byte(bytes + size_t{plane} * plane_bytes, size / planes, [&](uint32_t element, uint32_t byte) {
      const uint32_t index = element * planes + plane;
      const uint32_t value = index % 2 == 0 ? byte << 8 : byte;
      of_bytes += value;
      of_sums += uint64_t{value} * (pairs - index / 2);
    });
  }
  // HDF5 has 65535 in place of 0, unless all bytes are zeros.
  const auto reduced = [](uint64_t sum) {
    return static_cast<uint32_t>(sum == 0 ? 0 : (sum - 1) % 0xffff + 1);
  };
  const Sums sums = add_up(shared, {reduced(of_bytes), reduced(of_sums)});
  const uint32_t found = reduced(sums.of_sums) << 16 | reduced(sums.of_bytes);

  uint32_t stated = 0;
  for (uint32_t index = size; index < size + kFletcherBytes; ++index) {
    const uint32_t at = index < planes * plane_bytes ? index % planes * plane_bytes + index / planes : index;
    stated = stated >> 8 | uint32_t{bytes[at]} << 24;
  }
  // Before 1.6.3, it swapped the bytes of each half.
  return stated == found || stated == ((found & 0xff00ff) << 8 | (found >> 8 & 0xff00ff));
}

// That of the stored bytes, if they have one.
__device__ inline Fault check_stored(Sums& shared, const ForeignBatch& batch, uint32_t request) {
  if (!batch.recipe.sums_stored) return Fault::none;
  if (batch.packed_bytes(request) == 0) return Fault::stream;
  return has_fletcher32(shared, batch.packed(request), batch.packed_bytes(request), 1) ? Fault::none
                                                                                       : Fault::body_checksum;
}

// Checks that, has one thread look further, and tells the later kernels whether the chunk is sound.
template <class Look>
__device__ __forceinline__ void open_request(Sums& shared, const ForeignBatch& batch, uint32_t request,
                                             Look look) {
  Fault fault = check_stored(shared, batch, request);
  if (threadIdx.x != 0) return;
  batch.opened(request) = {};
  if (fault == Fault::none) fault = look();
  batch.opened(request).is_sound = fault == Fault::none;
  if (fault != Fault::none) report(batch, request, fault);
}

}  // namespace h5warp::kernels::foreign
