#include "engine/decoders/cpu_decode.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "codec/error.hpp"
#include "engine/runs.hpp"
#include "platform/thread_pool.hpp"

namespace h5warp {
namespace {

constexpr PieceSizes kPieceSizes{.verbatim_bytes = tuning::kCopyBytes, .run_units = units_per_run};

void lower(std::atomic<Verdict>& verdict, Verdict candidate) {
  for (Verdict seen = verdict; candidate < seen && !verdict.compare_exchange_weak(seen, candidate);) {
  }
}

}  // namespace

void decode_on_cpu(const ChunkSpec& spec, const Plan& plan, std::span<const DecodeRequest> requests,
                   const CpuOptions& options, Checksums checksums) {
  std::atomic<Verdict> verdict = kIntact;

  std::vector<Pieces> opened;
  std::vector<size_t> ends;  // Of each request's pieces, counted through the batch.
  size_t pieces = 0;
  for (const DecodeRequest& request : requests) {
    Chunk chunk{};
    if (const Fault fault = open_chunk(request.chunk, request.chunk_size, spec, plan.coded, chunk);
        fault != Fault::none) {
      verdict = make_verdict(opened.size(), fault);
      break;
    }
    pieces +=
        opened.emplace_back(spec, plan, chunk, request.region, options.isa, checksums, kPieceSizes).count();
    ends.push_back(pieces);
  }

  parallel_for(pieces, options.threads, [&](size_t piece) {
    const size_t request = std::ranges::upper_bound(ends, piece) - ends.begin();
    const Fault fault = opened[request].decode(piece - (ends[request] - opened[request].count()));
    if (fault != Fault::none) lower(verdict, make_verdict(request, fault));
  });
  require_intact(verdict);
}

}  // namespace h5warp
