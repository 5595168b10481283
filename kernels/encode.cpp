#include "kernels/codecs.hpp"

namespace h5warp::kernels {
namespace {

// Lays the arrays out in the batch's scratch, and returns its size.
size_t lay_out(const Plan& plan, Encoding& encoding) {
  const GpuCodec& codec = gpu_codec(plan);
  const UnitScratch unit = codec.scratch(plan);
  encoding.coded = plan.coded;
  encoding.partition_log2 = codec.partition_log2;
  encoding.partitions = partition_count(plan.coded.units, encoding.partition_log2);
  encoding.slot_words = unit.slot_words;

  size_t used = 0;
  const auto take = [&]<class T>(T*& array, uint64_t count) {
    array = bit_cast<T*>(reinterpret_cast<uintptr_t>(encoding.batch.scratch) + used);
    used += padded_size(count * sizeof(T));
  };
  const uint64_t chunks = encoding.batch.count;
  const uint64_t units = chunks * plan.coded.units;
  take(encoding.slots, units * encoding.slot_words);
  take(encoding.lengths, units);
  take(encoding.exact_blocks, unit.has_exact_blocks ? units : 0);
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

  template <class Stage, class... Plans>
  void operator()(Stage stage, const Plans&... plan) {
    if (status_ == cudaSuccess && encoding_.batch.count != 0) status_ = stage(plan..., encoding_, launch_);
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
  run(gpu_codec(plan).measure_usual, plan);
  return run.status();
}

cudaError_t encode_batch(const ChunkSpec& spec, const Plan& plan, const EncodeBatch& batch,
                         const Launch& launch) {
  Stages run(spec, plan, batch, launch);
  run(gpu_codec(plan).measure_usual, plan);
  run(gpu_codec(plan).measure_rest, plan);
  run(find_places);
  return run.status() == cudaSuccess && batch.capacity != 0 ? place_batch(spec, plan, batch, launch)
                                                            : run.status();
}

cudaError_t place_batch(const ChunkSpec& spec, const Plan& plan, const EncodeBatch& batch,
                        const Launch& launch) {
  Stages run(spec, plan, batch, launch);
  run(write_headers);
  run(gpu_codec(plan).write, plan);
  run(gpu_codec(plan).write_verbatim, plan);
  run(write_checksums);
  return run.status();
}

}  // namespace h5warp::kernels
