// The lattice encoder for any tile. It makes the CPU's choices, with a thread block for each pass.
//
// One cube keeps the values, from which patches and trials are made, and another takes the layer. A thread
// has 32 consecutive cells, so a set of cells is one word in each thread, and every choice is a reduction
// over the block that all threads follow alike.
//
//   load --> special cells --> suspects worth a mask --> patches --> mapping --> prediction --> stream
//                                                           ^--- rare trials, with other cells aside ---'
#include "codec/lattice/special.hpp"
#include "kernels/lattice/encode/job.cuh"
#include "kernels/lattice/encode/tile_writer.cuh"

namespace h5warp::kernels {
namespace {

using namespace tiles;

template <class Word>
struct Shared {
  TileMemory<Word> tile;
  uint32_t candidates[Tally<Word>::kSuspects + 1][kSetWords];  // Sets that may be worth setting aside.
};

template <class Word>
class TileEncoder {
 public:
  __device__ TileEncoder(const lattice::Plan& plan, const Geometry& tile, Shared<Word>& shared)
      : plan_(plan), tile_(tile), shared_(shared), values_(shared.tile.values) {}

  // Few tiles have more than one trial. Only the first is written, so a later one that wins is made again.
  __device__ __forceinline__ uint32_t encode(uint32_t* out) {
    if constexpr (sizeof(Word) == 8) {
      values_.template load<uint64_t>(tile_, plan_.number);
    } else {
      values_.template load<uint8_t, uint16_t, uint32_t>(tile_, plan_.number);
    }
    Trial best = survey();
    const bool masks_an_extreme = mask_suspects(best);
    Trial trial = best;
    Written shortest{.words = ~0U, .listed_cells = 0};
    bool writing = true;
    bool is_written = true;
#pragma unroll 1
    for (bool needs_rounding = masks_an_extreme || !best.on_lattice();; needs_rounding = true) {
      if (needs_rounding) round_values();
      const Written written =
          TileWriter<Word>(plan_, tile_, shared_.tile, trial).write(writing ? out : nullptr);
      if (writing || written.words < shortest.words) {
        best = trial;
        shortest = {.words = uniform(written.words), .listed_cells = uniform(written.listed_cells)};
        is_written = writing;
      }
      trial = best;
      writing = !next_trial(shortest, trial);
      if (writing && is_written) return shortest.words;
    }
  }

 private:
  // The trials after the first.
  static constexpr uint32_t kHuge = Tally<Word>::kSuspects;
  static constexpr uint32_t kNothingAside = kHuge + 1;

  // Changes the best so far into the next, or returns false.
  __device__ __forceinline__ bool next_trial(const Written& shortest, Trial& trial) {
#pragma unroll 1
    while (trials_ != 0) {
      const uint32_t number = lowest_one(trials_);
      trials_ &= trials_ - 1;
      if (number == kNothingAside) {
        if (shortest.listed_cells <= few_cells(tile_.cell_count)) break;
        trial = {};
        return true;
      }
      const uint32_t set = shared_.candidates[number][threadIdx.x];
      const uint32_t counts = block_sum(count_ones(set) << 16 | count_ones(trial.aside));
      const bool too_many = counts >> 16 > (counts & 0xffff) + few_cells(tile_.cell_count);
      if (too_many || !block_any((set & ~trial.aside) != 0)) continue;
      trial.aside |= set;
      return true;
    }
    return false;
  }

  template <class Test>
  __device__ __forceinline__ uint32_t where(Test test) {
    return values_.where(test) & first_cells(tile_.cell_count, threadIdx.x);
  }

  // Finds the first trial and the other sets, from the values as they came.
  __device__ __forceinline__ Trial survey() {
    const Keys<Word> keys(plan_.number);
    Range<Word> range;
    bool may_have_suspects = false;
    bool is_constant = false;
    // The range is taken anew whenever special cells are found.
#pragma unroll 1
    for (bool first = true, is_complete = !is_lossy(plan_.mode);; first = false) {
      Extremes<Word> own;
      FilledValues<Word>(values_, tile_, special_).each([&](Word value) { own.add(keys.of(value)); });
      const Tally<Word> worst = own.worst_tally(tile_.cell_count);
      range = worst.range;
      may_have_suspects = worst.may_have_suspects(tile_.cell_count);
      if (first) is_constant = range.width() == 0;
      if (first && add_special(find_kept(range))) continue;
      if (is_complete || !add_special(find_missed(range))) break;
      is_complete = true;
    }
    if (is_constant) return {};

    const bool on_lattice = is_on_lattice(plan_, range);
    trials_ = 1U << kNothingAside;
    if (range.width() != 0 && may_have_suspects)
      note_suspects(keys, FilledValues<Word>(values_, tile_, special_), range);
    if (on_lattice && has_huge_values(plan_, range)) note_huge_values();
    if (!on_lattice) return {.aside = special_, .grid = Trial::Grid::own};
    return {.aside = special_,
            .grid = uniform(is_in_first_stretch(plan_, range)) ? Trial::Grid::first_stretch
                                                               : Trial::Grid::lattice};
  }

  // Returns whether any thread has a new one.
  __device__ __forceinline__ bool add_special(uint32_t found) {
    const bool is_new = block_any((found & ~special_) != 0);
    special_ |= found;
    return is_new;
  }

  // A bit for each kept value that passes the test. Each lane looks at one.
  template <class Test>
  __device__ __forceinline__ uint32_t kept_values_where(Test test) const {
    const KeptValue& kept = plan_.kept[lesser(lane_id(), greater(plan_.kept_count, 1) - 1)];
    return __ballot_sync(kAllLanes, test(kept) && lane_id() < plan_.kept_count);
  }
  [[nodiscard]] __device__ Word first_kept_value(uint32_t set) const {
    return word_of<Word>(plan_.kept[set != 0 ? lowest_one(set) : 0], plan_.number);
  }

  __device__ __forceinline__ uint32_t find_kept(Range<Word> range) {
    uint32_t among = 0;
    Rounding<Word>(plan_).with_mode([&](auto round) {
      among =
          kept_values_where([&](const KeptValue& kept) { return may_be_among(plan_, kept, range, round); });
    });
    const auto infinity = static_cast<Word>(plan_.number.infinity);
    uint32_t found = 0;
    if (has_not_finite(plan_.number, range))
      found = where([&](Word value) { return (value & infinity) == infinity; });
#pragma unroll 1
    for (; among != 0; among &= among - 1)
      found |= where([bits = first_kept_value(among)](Word value) { return value == bits; });
    return found;
  }

  __device__ __forceinline__ uint32_t find_missed(Range<Word> range) {
    const bool misses = may_miss(plan_, range);
    uint32_t found = 0;
    Rounding<Word>(plan_).with_mode([&](auto round) {
      uint32_t reached = kept_values_where([&](const KeptValue& kept) {
        return misses ? kept.origin == KeptValue::Origin::declared
                      : may_be_reached(plan_, kept, range, round);
      });
#pragma unroll 1
      for (bool more = misses || reached != 0; more; more = (reached &= reached - 1) != 0) {
        found |= where([&, bits = first_kept_value(reached)](Word value) {
          const auto result = round(value);
          return result.missed != 0 || (reached != 0 && result.value == bits);
        });
      }
    });
    return found;
  }

  // Returns whether one other than zero has got a mask, whose value must then be rounded.
  __device__ __forceinline__ bool mask_suspects(Trial& trial) {
    bool masks_an_extreme = false;
    MappingChoice mapping{};
    if (suspects_ != 0 && !trial.on_lattice()) {
      round_values();
      mapping = FilledValues<Word>(values_, tile_, special_).exact_mappings(plan_.number).likeliest();
    }
#pragma unroll 1
    for (; suspects_ != 0; suspects_ &= suspects_ - 1) {
      const uint32_t set = shared_.candidates[lowest_one(suspects_)][threadIdx.x];
      const auto with_codes = [&](auto body) {
        with_codes_of<Word>(plan_, trial.on_lattice(), mapping, body);
      };
      if (!is_worth_masking(values_, tile_, set, trial.aside, with_codes)) continue;
      trial.aside |= set;
      masks_an_extreme |= lowest_one(suspects_) != 0;
    }
    return masks_an_extreme;
  }

  // The lattice's codes are the same before and after, so the usual tile does without this.
  __device__ __forceinline__ void round_values() {
    if (is_rounded_ || !is_lossy(plan_.mode)) return;
    is_rounded_ = true;
    Rounding<Word>(plan_).with_mode([&](auto round) {
      uint32_t stays = special_;
      values_.each(
          [&](Word value) {
            const Word stored = stays & 1 ? value : round(value).value;
            stays >>= 1;
            return stored;
          },
          values_.halves);
    });
  }

  __device__ __forceinline__ void note_suspects(const Keys<Word>& keys, const FilledValues<Word>& ordinary,
                                                Range<Word> range) {
    const Tally<Word> tally = ordinary.tally(keys, range);
    suspects_ = ordinary.suspects(keys, tally, tile_.cell_count);
#pragma unroll 1
    for (uint32_t left = suspects_; left != 0; left &= left - 1) {
      const Word suspect = keys.value(tally.key(lowest_one(left)));
      shared_.candidates[lowest_one(left)][threadIdx.x] = where([&](Word value) { return value == suspect; });
    }
  }

  __device__ __forceinline__ void note_huge_values() {
    trials_ |= 1U << kHuge;
    shared_.candidates[kHuge][threadIdx.x] =
        where([&](Word value) { return low_bits(value, plan_.number.sign_at) >= plan_.lattice.exact_bits; });
  }

  const lattice::Plan& plan_;
  const Geometry& tile_;
  Shared<Word>& shared_;
  Values<Word>& values_;
  uint32_t special_ = 0;  // This thread's word of the cells that stay as they are.
  bool is_rounded_ = false;
  uint32_t suspects_ = 0;  // A bit for each that is yet to be judged,
  uint32_t trials_ = 0;    // or made.
};

template <class Word>
__global__ void __launch_bounds__(kThreads, tuning::kGeneralBlocksPerProcessor<Word>)
    general_kernel(WorkItems items, const __grid_constant__ lattice::Plan plan,
                   const __grid_constant__ Encoding encoding, uint32_t tiles, bool only_left) {
  extern __shared__ Cube cubes[];
  encode_each_tile<Word>(
      items, tiles, plan.tiling, encoding, only_left, [&](const Geometry& tile, uint32_t* out) {
        return TileEncoder<Word>(plan, tile, *reinterpret_cast<Shared<Word>*>(cubes)).encode(out);
      });
}

template <class Word>
cudaError_t launch_general(const lattice::Plan& plan, const Encoding& encoding, const Launch& launch) {
  ItemShape shape = tile_items(encoding, launch);
  shape.shared_bytes = sizeof(Shared<Word>);
  return launch_items(general_kernel<Word>, shape, launch, plan, encoding, shape.block_items,
                      has_usual_tiles(plan));
}

}  // namespace

cudaError_t encode_general(const lattice::Plan& plan, const Encoding& encoding, const Launch& launch) {
  return (plan.number.size == 8 ? launch_general<uint64_t> : launch_general<uint32_t>)(plan, encoding,
                                                                                       launch);
}

}  // namespace h5warp::kernels
