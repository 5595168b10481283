// Decoding a box of one chunk on the CPU, whatever its codec, as pieces that threads can take in any order. A
// piece is a run of units, a compact tile, or some bytes of a verbatim chunk.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "codec/compact/decoder.hpp"
#include "codec/plan.hpp"
#include "codec/request.hpp"

namespace h5warp {

enum class Checksums : uint8_t { verify, skip };  // Skip only those that have been verified before.

// They change speed and nothing else.
struct PieceSizes {
  uint32_t verbatim_bytes;
  uint32_t (*run_units)(const Plan& plan, uint32_t partition_log2);  // Whole partitions, up to kMaxRunUnits.
};

// Decoding is safe on unverified bytes, so no piece waits for another's checksums.
class Pieces {
 public:
  Pieces(const ChunkSpec& spec, const Plan& plan, const Chunk& chunk, const Region& region, Isa isa,
         Checksums checksums, PieceSizes sizes);

  [[nodiscard]] uint32_t count() const { return count_; }
  [[nodiscard]] Fault decode(uint32_t piece) const;

 private:
  // A compact chunk's model. The first of its tiles reads it, and the last one frees it.
  struct SharedModel {
    std::once_flag is_read;
    Fault fault = Fault::none;
    std::unique_ptr<const compact::OpenModel> open;
    std::atomic<uint32_t> tiles_done = 0;
  };

  [[nodiscard]] bool verify(uint64_t first_word, uint64_t end_word) const;
  [[nodiscard]] Fault copy_verbatim(uint32_t piece) const;
  [[nodiscard]] Fault decode_run(uint32_t piece) const;
  [[nodiscard]] Fault read_model(const compact::Index& index) const;
  [[nodiscard]] Fault decode_compact_tile(uint32_t piece) const;

  const ChunkSpec& spec_;
  const Plan& plan_;
  Chunk chunk_;
  const Region& region_;
  Isa isa_;
  bool verifies_;
  bool whole_;
  uint32_t verbatim_bytes_;
  std::vector<UnitRange> runs_;
  std::unique_ptr<SharedModel> model_;
  uint32_t count_ = 0;
};

}  // namespace h5warp
