#include "foreign/blocks.hpp"

#include <algorithm>
#include <vector>

#include "foreign/transpose.hpp"
#include "foreign/tuning.hpp"
#include "platform/scratch.hpp"
#include "platform/thread_pool.hpp"

namespace h5warp::foreign {
namespace {

constexpr const char* kBadBlockSize = "its header has an impossible block size";

Input take_block(Input& blocks) { return take(blocks, take_big_endian(blocks, 4)); }

template <class Visit>
void each_piece(Output whole, size_t piece_bytes, Visit visit) {
  for (size_t at = 0; at < whole.size(); at += piece_bytes)
    visit(whole.subspan(at, lesser(piece_bytes, whole.size() - at)));
}

size_t share_of(size_t block_bytes) { return divide_up(tuning::kShareBytes, block_bytes) * block_bytes; }

// Has decode(blocks, piece) take the blocks of each piece of the values, and returns what follows them all.
// Threads can start only once the sizes have been followed to their blocks.
template <class Decode>
Input share_blocks(Input blocks, Output values, size_t block_bytes, unsigned threads, Decode decode) {
  const size_t share = share_of(block_bytes);
  if (threads == 1 || values.size() <= share) {
    decode(blocks, values);
    return blocks;
  }
  std::vector<std::pair<Input, Output>> shares;
  each_piece(values, share, [&](Output piece) {
    shares.emplace_back(blocks, piece);
    each_piece(piece, block_bytes, [&](Output) { take_block(blocks); });
  });
  parallel_for(shares.size(), threads, [&](size_t i) { decode(shares[i].first, shares[i].second); });
  return blocks;
}

// Those that are in blocks.
Output in_blocks(Output values, size_t element_size) {
  require(values.size() % element_size == 0, Fault::decoded_size);
  return values.first(values.size() - values.size() % (8 * element_size));
}

}  // namespace

size_t undo_blocks(BlockCodec decode, Input stored, Output room, unsigned threads) {
  const Output values = claim(room, take_big_endian(stored, 8));
  const size_t block_bytes = take_big_endian(stored, 4);
  require(block_bytes != 0, Fault::stream, kBadBlockSize);
  share_blocks(stored, values, block_bytes, threads, [&](Input& blocks, Output piece) {
    each_piece(piece, block_bytes, [&](Output to) {
      const Input block = take_block(blocks);
      if (block.size() == to.size()) {
        std::ranges::copy(block, to.data());
      } else {
        require(decode(block, to) == to.size(), Fault::stream);
      }
    });
  });
  return values.size();
}

size_t undo_bitshuffle(const Step& step, Input stored, Output room, unsigned threads) {
  const Output shuffled = in_blocks(claim(room, stored.size()), step.element_size);
  const size_t block_bytes = size_t{step.block_elements} * step.element_size;
  const size_t share = share_of(block_bytes);
  parallel_for(divide_up(shuffled.size(), share), threads, [&](size_t i) {
    each_piece(
        shuffled.subspan(i * share, lesser(share, shuffled.size() - i * share)), block_bytes, [&](Output to) {
          unshuffle_bits(stored.subspan(to.data() - room.data(), to.size()), to.data(), step.element_size);
        });
  });
  std::ranges::copy(stored.subspan(shuffled.size()), room.data() + shuffled.size());
  return stored.size();
}

size_t undo_bitshuffle(const Step& step, BlockCodec decode, Input stored, Output room, unsigned threads) {
  const Output values = claim(room, take_big_endian(stored, 8));
  const Output shuffled = in_blocks(values, step.element_size);
  const size_t stated = take_big_endian(stored, 4) / step.element_size;
  require(stated % 8 == 0, Fault::stream, kBadBlockSize);
  const size_t block_bytes =
      (stated != 0 ? stated : default_block_elements(step.element_size)) * step.element_size;
  Input rest = share_blocks(stored, shuffled, block_bytes, threads, [&](Input& blocks, Output piece) {
    const Scratch scratch(lesser(block_bytes, piece.size()));
    each_piece(piece, block_bytes, [&](Output to) {
      const Output rows = scratch.bytes().first(to.size());
      require(decode(take_block(blocks), rows) == rows.size(), Fault::stream);
      unshuffle_bits(rows, to.data(), step.element_size);
    });
  });
  std::ranges::copy(take(rest, values.size() - shuffled.size()), values.data() + shuffled.size());
  return values.size();
}

}  // namespace h5warp::foreign
