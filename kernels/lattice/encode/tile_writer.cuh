// Writing a tile, once it is known which cells to set aside.
#pragma once

#include "kernels/lattice/encode/layer.cuh"
#include "kernels/lattice/encode/patches.cuh"

namespace h5warp::kernels::tiles {

template <class Word>
struct TileMemory {
  Values<Word> values;
  Cube layer;
  uint32_t absent[kSetWords];
};

struct Trial {
  // What the other cells lie on. Those in the lattice's first stretch round in fewer steps.
  enum class Grid : uint8_t { own, lattice, first_stretch };

  uint32_t aside;  // This thread's word of the set.
  Grid grid;

  [[nodiscard]] __device__ bool on_lattice() const { return grid != Grid::own; }
};

struct Written {
  uint32_t words;
  uint32_t listed_cells;
};

template <class Word>
class TileWriter {
 public:
  __device__ TileWriter(const lattice::Plan& plan, const Geometry& tile, TileMemory<Word>& memory,
                        Trial trial)
      : plan_(plan),
        memory_(memory),
        trial_(trial),
        filled_(memory.values, tile, trial.aside),
        layer_{.cube = memory.layer,
               .tile = tile,
               .absent = block_any(trial.aside != 0) ? memory.absent : nullptr} {}

  // With a null `out` it only measures.
  __device__ __forceinline__ Written write(uint32_t* out) {
    const auto at = [&](uint32_t word) { return out != nullptr ? out + word : nullptr; };
    Written written{.words = 1 + base_words(sizeof(Word)), .listed_cells = 0};
    uint32_t patch_count = 0;
    if (layer_.absent != nullptr) {
      memory_.absent[threadIdx.x] = trial_.aside;
      const PatchWriter<Word> patches(memory_.values, trial_.aside, layer_.tile, plan_.number.size,
                                      memory_.layer, at(written.words));
      patch_count = patches.patches();
      written = {.words = written.words + patches.words(), .listed_cells = patches.listed()};
    }

    const Coding best = choose_coding();
#pragma unroll 1
    for (uint32_t i = 0; i <= best.wide; ++i) {
      if (!best.is_in_cube) fill_layer(best, i);
      written.words +=
          write_layer(layer_, i == 0 ? Prediction(best.low) : Prediction(best.high), at(written.words));
    }
    if (out != nullptr && threadIdx.x == 0) {
      out[0] = bit_cast<uint32_t>(TileHeader{.mapping = static_cast<uint32_t>(best.choice.mapping),
                                             .shift = best.choice.shift,
                                             .patches = patch_count,
                                             .wide = best.wide,
                                             .orders = best.low.orders | best.high.orders << kOrderBits,
                                             .reserved = 0});
      store_in_body<Word>(out + 1, 0,
                          best.wide ? join_words(best.low.base, best.high.base) : best.least + best.low.base);
    }
    return written;
  }

 private:
  static constexpr bool kWide = sizeof(Word) == 8;

  struct Coding {
    MappingChoice choice;
    bool wide;
    bool is_in_cube;
    Word least;  // What the codes lose before they are split into layers.
    Prediction low;
    Prediction high;
  };

  template <class Body>
  __device__ __forceinline__ void with_codes(MappingChoice choice, Body body) const {
    if (trial_.grid == Trial::Grid::first_stretch)
      return body([&](Word value) { return code_in_first_stretch(plan_, value); });
    with_codes_of<Word>(plan_, trial_.on_lattice(), choice, body);
  }

  // Has barriers.
  __device__ __forceinline__ Range<uint32_t> fill_layer(const Coding& coding, uint32_t number) const {
    __syncthreads();
    Range<uint32_t> range = empty_range<uint32_t>();
    with_codes(coding.choice, [&](auto code_of) {
      filled_.each(
          [&](Word value) {
            const uint32_t cell =
                kWide ? uint64_t{code_of(value) - coding.least} >> 32 * number : code_of(value);
            widen<uint32_t>(range, static_cast<int32_t>(cell));
            return cell;
          },
          &memory_.layer);
    });
    return unite(range);
  }

  // Splits the codes into layers and chooses their predictions.
  __device__ __forceinline__ Coding try_mapping(MappingChoice choice) const {
    Coding coding{.choice = choice, .wide = false, .is_in_cube = true, .least = 0, .low = {}, .high = {}};
    Range<Word> codes{};
    if constexpr (kWide) {
      with_codes(choice, [&](auto code_of) { codes = filled_.range(code_of); });
      coding.wide = codes.width() >> 31 != 0;
      coding.is_in_cube = !coding.wide;
      coding.least = coding.wide ? 0 : codes.least;
    }
#pragma unroll 1
    for (uint32_t i = 0; i <= coding.wide; ++i) {
      const Range<uint32_t> range = fill_layer(coding, i);
      if constexpr (!kWide) codes = range;
      const Prediction prediction = PredictionChooser::choose(layer_, range);
      if (i == 0) coding.low = prediction;
      if (i == 1) coding.high = prediction;
    }
    if (trial_.on_lattice()) coding.choice.mapping = lattice_mapping(plan_, codes);
    return coding;
  }

  __device__ __forceinline__ Coding choose_coding() const {
    const ExactMappings mappings = trial_.on_lattice() ? ExactMappings{.count = 1, .first = {}, .last = {}}
                                                       : filled_.exact_mappings(plan_.number);
    Coding best{};
#pragma unroll 1
    for (uint32_t i = 0; i < mappings.count; ++i) {
      const Coding coding = try_mapping(mappings[i]);
      best.is_in_cube = false;
      if (i == 0 || coding.low.cost + coding.high.cost < best.low.cost + best.high.cost) best = coding;
    }
    return best;
  }

  const lattice::Plan& plan_;
  TileMemory<Word>& memory_;
  Trial trial_;
  FilledValues<Word> filled_;
  Layer layer_;
};

}  // namespace h5warp::kernels::tiles
