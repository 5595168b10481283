#include "kernels/encode/encoding.hpp"

namespace h5warp::kernels {
namespace {

// Lays the arrays out in the batch's scratch, and returns its size.
size_t lay_out(const Plan& plan, Encoding& encoding) {
  const bool zfp = plan.coded.codec == Codec::zfp;
  encoding.coded = plan.coded;
  encoding.partition_log2 = default_partition_log2(zfp ? Mode::zfp_rate : Mode::lossless);
  encoding.partitions = partition_count(plan.coded.units, encoding.partition_log2);
  const uint32_t tile_words =
      zfp ? 0 : lattice::most_tile_words(plan.lattice.tiling.cells, plan.lattice.number.size);
  encoding.slot_words = padded_size(size_t{4} * tile_words) / 4;

  size_t used = 0;
  const auto take = [&]<class T>(T*& array, uint64_t count) {
    array = bit_cast<T*>(reinterpret_cast<uintptr_t>(encoding.batch.scratch) + used);
    used += padded_size(count * sizeof(T));
  };
  const uint64_t chunks = encoding.batch.count;
  const uint64_t units = chunks * plan.coded.units;
  take(encoding.slots, units * encoding.slot_words);
  take(encoding.lengths, units);
  take(encoding.exact_blocks, zfp ? units : 0);
  take(encoding.partition_words.sums, chunks * encoding.partitions + 1);
  take(encoding.chunk_bytes.sums, chunks + 1);
  take(encoding.scan_scratch, scan_scratch_bytes(chunks * encoding.partitions));
  return used;
}

// Starts stages until one fails.
class Stages {
 public:
  Stages(const ChunkSpec& spec, const Plan& plan, const EncodeBatch& batch, const Launch& launch)
      : launch_(launch) {
    encoding_.spec = spec;
    encoding_.batch = batch;
    encoding_.verbatim_words = verbatim_words(spec);
    lay_out(plan, encoding_);
  }

  template <class Stage, class... CodecPlan>
  void operator()(Stage stage, const CodecPlan&... codec_plan) {
    if (status_ == cudaSuccess && encoding_.batch.count != 0)
      status_ = stage(codec_plan..., encoding_, launch_);
  }

  [[nodiscard]] cudaError_t status() const { return status_; }

 private:
  const Launch& launch_;
  Encoding encoding_{};
  cudaError_t status_ = cudaSuccess;
};

}  // namespace

size_t encode_scratch_bytes(const Plan& plan, uint64_t count) {
  Encoding encoding{};
  encoding.batch.count = count;
  return lay_out(plan, encoding);
}

const uint32_t* unit_lengths(const Plan& plan, const EncodeBatch& batch) {
  Encoding encoding{};
  encoding.batch = batch;
  lay_out(plan, encoding);
  return encoding.lengths;
}

cudaError_t encode_usual_tiles(const ChunkSpec& spec, const Plan& plan, const EncodeBatch& batch,
                               const Launch& launch) {
  Stages run(spec, plan, batch, launch);
  if (has_usual_tiles(plan.lattice)) run(encode_lean, plan.lattice);
  return run.status();
}

cudaError_t encode_batch(const ChunkSpec& spec, const Plan& plan, const EncodeBatch& batch,
                         const Launch& launch) {
  const bool zfp = plan.coded.codec == Codec::zfp;
  if (const cudaError_t status = zfp ? cudaSuccess : encode_usual_tiles(spec, plan, batch, launch);
      status != cudaSuccess)
    return status;
  Stages run(spec, plan, batch, launch);
  zfp ? run(measure_zfp, plan.zfp) : run(encode_tiles, plan.lattice);
  run(find_places);
  return run.status() == cudaSuccess && batch.capacity != 0 ? place_batch(spec, plan, batch, launch)
                                                            : run.status();
}

cudaError_t place_batch(const ChunkSpec& spec, const Plan& plan, const EncodeBatch& batch,
                        const Launch& launch) {
  Stages run(spec, plan, batch, launch);
  const bool zfp = plan.coded.codec == Codec::zfp;
  run(write_headers);
  zfp ? run(write_zfp, plan.zfp) : run(place_tiles);
  (zfp && is_lossy(spec.mode)) ? run(write_verbatim_zfp, plan.zfp) : run(write_verbatim, plan.lattice);
  run(write_checksums);
  return run.status();
}

}  // namespace h5warp::kernels
