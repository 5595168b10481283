// The lattice encoder for the usual tile, which has one mapping and no cells to set aside. So the codes can
// take the values' place, and twice as many thread blocks fit as of the general encoder. A tile that turns
// out otherwise is left to that one.
//
//   load --> range --> special cells? --> a suspect worth a mask? --> codes --> prediction --> stream
//                            '---------------------'--> the general encoder
#include "kernels/lattice/encode/job.cuh"
#include "kernels/lattice/encode/layer.cuh"
#include "kernels/lattice/encode/lean_codes.cuh"
#include "kernels/lattice/encode/masks.cuh"

namespace h5warp::kernels {
namespace {

using namespace tiles;

template <class Codes>
class LeanEncoder {
 public:
  using Word = typename Codes::Word;

  // `out` stays in shared memory until it is needed, to spare registers.
  __device__ LeanEncoder(const lattice::Plan& plan, const Codes& codes, const Geometry& tile,
                         Values<Word>& values, uint32_t* const& out)
      : plan_(plan), codes_(codes), tile_(tile), values_(values), out_(out) {}

  // Returns the length in words, or zero.
  __device__ __forceinline__ uint32_t encode() {
    Codes::load(plan_, tile_, values_);
    Extremes<Word> own;
    Word ones = 0;
    values_.sweep(tile_.cell_count, [&](const std::array<Word, 4>& four, Cells<4>& /*place*/) {
#pragma unroll
      for (const Word value : four) {
        own.add(Codes::keys().of(value));
        ones |= value;
      }
    });
    const Tally<Word> worst = own.worst_tally(tile_.cell_count);
    const Range<Word> range = worst.range;
    const bool may_have_suspects = worst.may_have_suspects(tile_.cell_count);
    if (!codes_.are_ordinary(plan_, tile_, values_, range)) return 0;
    if (range.width() == 0) return write_constant(Codes::keys().value(range.least));
    if (Codes::kAreIntegers && !is_lossy(plan_.mode)) shift_ = shift_for(block_reduce<Reduction::ones>(ones));
    if (may_have_suspects && !are_small_counts(range, own) && needs_a_mask(range)) return 0;

    const Range<uint32_t> cells = make_cells(range);
    const Layer layer{.cube = values_.halves[0], .tile = tile_, .absent = nullptr};
    const Prediction prediction = PredictionChooser::choose(layer, cells);
    write_header(prediction);
    return kHeaderWords + write_layer(layer, prediction, out_ + kHeaderWords);
  }

 private:
  static constexpr uint32_t kHeaderWords = 1 + base_words(sizeof(Word));

  // Integers lose the low zeros that all of them have.
  static __device__ uint32_t shift_for(uint32_t ones) { return 1 + (ones == 0 ? 0 : lowest_one(ones)); }

  // It may miss their ones, and then the tally finds them.
  __device__ __forceinline__ bool are_small_counts(Range<Word> range, const Extremes<Word>& own) const {
    return Codes::kAreIntegers && Tally<Word>::may_be_small_counts(range) &&
           block_any(own.range.most == 1 || values_[lesser(threadIdx.x, tile_.cell_count - 1)] == 1);
  }

  __device__ __forceinline__ bool needs_a_mask(Range<Word> range) const {
    const Keys<Word> keys = Codes::keys();
    const FilledValues<Word> all(values_, tile_, 0);
    const Tally<Word> tally = all.tally(keys, range);
#pragma unroll 1
    for (uint32_t left = all.suspects(keys, tally, tile_.cell_count); left != 0; left &= left - 1) {
      const Word suspect = keys.value(tally.key(lowest_one(left)));
      const uint32_t set = values_.where([&](Word value) { return value == suspect; });
      if (is_worth_masking(values_, tile_, set & first_cells(tile_.cell_count, threadIdx.x), 0,
                           [&](auto body) { codes_.with_codes(plan_, shift_, body); }))
        return true;
    }
    return false;
  }

  // Leaves them in the first cube, and returns their range. Has a barrier.
  __device__ __forceinline__ Range<uint32_t> make_cells(Range<Word> keys) {
    Range<uint32_t> cells{};
    codes_.with_codes(plan_, shift_, [&](auto code_of) {
      const Word least = code_of(Codes::keys().value(keys.least));
      if constexpr (sizeof(Word) == 8) least_ = static_cast<int32_t>(least);
      cells = {static_cast<int32_t>(least - least_),
               static_cast<int32_t>(code_of(Codes::keys().value(keys.most)) - least_)};
      if (Codes::kAreIntegers && shift_ == 1) return;
      values_.sweep(tile_.cell_count, [&](const std::array<Word, 4>& four, Cells<4>& place) {
        Cells<4> coded = codes_.code_four(four, code_of);
#pragma unroll
        for (uint32_t& code : coded.at) code -= least_;
        place = coded;
      });
    });
    __syncthreads();
    return cells;
  }

  __device__ __forceinline__ void write_header(const Prediction& prediction) const {
    if (threadIdx.x != 0) return;
    TileHeader header{};
    header.shift = shift_;
    header.orders = prediction.orders;
    out_[0] = bit_cast<uint32_t>(header);
    store_in_body<Word>(out_ + 1, 0, static_cast<Word>(least_) + prediction.base);
  }

  // A constant is stored without loss once it is rounded, for which a float may have several mappings.
  __device__ __forceinline__ uint32_t write_constant(Word value) {
    if constexpr (Codes::kAreIntegers) {
      if (is_lossy(plan_.mode)) value = round_integer<true>(value, plan_).value;
      shift_ = shift_for(value);
      write_header(plain_prediction(static_cast<int32_t>(value) >> (shift_ - 1), 0));
      if (threadIdx.x == 0)
        out_[kHeaderWords] =
            bit_cast<uint32_t>(make_stream_header(tile_.cell_count, Symbols::plain, 0, 0, 0));
      return kHeaderWords + 1;
    }
    return 0;
  }

  const lattice::Plan& plan_;
  const Codes& codes_;
  const Geometry& tile_;
  Values<Word>& values_;
  uint32_t* const& out_;
  uint32_t shift_ = 0;
  int32_t least_ = 0;  // The code that 64-bit ones are counted from. The first stretch's have 31 bits.
};

template <class Codes>
__global__ void __launch_bounds__(kThreads, tuning::kLeanBlocksPerProcessor<typename Codes::Word>)
    lean_kernel(WorkItems items, const __grid_constant__ lattice::Plan plan,
                const __grid_constant__ Encoding encoding, const __grid_constant__ Codes codes,
                uint32_t tiles) {
  using Word = typename Codes::Word;
  __shared__ Values<Word> values;
  encode_each_tile<Word>(items, tiles, plan.tiling, encoding, false,
                         [&](const Geometry& tile, uint32_t* const& out) {
                           return LeanEncoder<Codes>(plan, codes, tile, values, out).encode();
                         });
}

template <class Codes>
cudaError_t launch_lean(const lattice::Plan& plan, const Encoding& encoding, const Launch& launch) {
  const ItemShape shape = tile_items(encoding, launch);
  return launch_items(lean_kernel<Codes>, shape, launch, plan, encoding, Codes(plan), shape.block_items);
}

auto* lean_launcher(const lattice::Plan& plan) {
  if (FloatCodes<uint32_t>::suits(plan)) return launch_lean<FloatCodes<uint32_t>>;
  if (FloatCodes<uint64_t>::suits(plan)) return launch_lean<FloatCodes<uint64_t>>;
  return IntegerCodes::suits(plan) ? launch_lean<IntegerCodes> : nullptr;
}

}  // namespace

bool has_usual_tiles(const lattice::Plan& plan) { return lean_launcher(plan) != nullptr; }

cudaError_t encode_lean(const lattice::Plan& plan, const Encoding& encoding, const Launch& launch) {
  return has_usual_tiles(plan) ? lean_launcher(plan)(plan, encoding, launch) : cudaSuccess;
}

}  // namespace h5warp::kernels
