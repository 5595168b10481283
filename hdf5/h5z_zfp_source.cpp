// H5Z-ZFP's chunks, each of which gains an index as it is loaded. The decoders then take them as ours.
#include <cstring>

#include "direct/environment.hpp"
#include "direct/zfp_stream.hpp"
#include "hdf5/fletcher32.hpp"
#include "hdf5/stored_dataset.hpp"

namespace h5warp::hdf5 {
namespace {

class IndexingSource final : public ChunkSource {
 public:
  IndexingSource(std::unique_ptr<ChunkSource> streams, bool has_fletcher32)
      : ChunkSource(streams->layout()),
        streams_(std::move(streams)),
        plan_(make_plan(layout().spec)),
        has_fletcher32_(has_fletcher32) {}

  [[nodiscard]] StoredChunk find(uint64_t number) const override { return indexed(streams_->find(number)); }

  [[nodiscard]] std::vector<StoredChunk> list() const override {
    std::vector<StoredChunk> chunks = streams_->list();
    for (StoredChunk& chunk : chunks) chunk = indexed(chunk);
    return chunks;
  }

  StoredChunk load(StoredChunk chunk, const ChunkBoxes* /*wanted*/, std::byte* to,
                   unsigned threads) const override {
    StoredChunk stream = streams_->find(chunk.number);
    if (indexed(stream).size != chunk.size) report_damage(layout(), chunk.number, Fault::size);
    const auto bytes = std::make_unique_for_overwrite<std::byte[]>(stream.size + kStreamSlackBytes);
    stream = streams_->load(stream, nullptr, bytes.get(), threads);
    std::memset(bytes.get() + stream.size, 0, kStreamSlackBytes);
    const EncodedChunk encoded =
        convert(stream, {bytes.get(), stream.size}, {.threads = threads, .isa = isa_});
    encoded.write(to);
    chunk.size = encoded.size();
    return chunk;
  }

  [[nodiscard]] bool serves_any_thread() const override { return streams_->serves_any_thread(); }
  [[nodiscard]] bool indexes_streams() const override { return true; }
  [[nodiscard]] uint64_t usual_chunk_size() const override { return streams_->usual_chunk_size(); }

 private:
  [[nodiscard]] StoredChunk indexed(StoredChunk stream) const {
    if (stream.form == StoredChunk::Form::missing) return stream;
    return {.number = stream.number,
            .size = static_cast<uint32_t>(largest_indexed(layout().spec, plan_, stream.size)),
            .form = StoredChunk::Form::coded,
            .verified = true};
  }

  [[nodiscard]] EncodedChunk convert(const StoredChunk& stream, std::span<const std::byte> bytes,
                                     const CpuOptions& options) const {
    if (stream.form == StoredChunk::Form::raw) return EncodedChunk::verbatim(layout().spec, bytes, options);
    if (has_fletcher32_) {
      bytes = bytes.first(bytes.size() - 4);
      if (fletcher32(bytes) != load_word(bytes.data() + bytes.size(), 0))
        report_damage(layout(), stream.number, Fault::body_checksum);
    }
    std::optional<EncodedChunk> chunk = index_stream(layout().spec, plan_, bytes, options);
    if (!chunk)
      report_damage(layout(), stream.number, Fault::size, "its zfp blocks do not end where it does");
    return std::move(*chunk);
  }

  std::unique_ptr<ChunkSource> streams_;
  Plan plan_;
  bool has_fletcher32_;
  Isa isa_ = cpu_options_from_environment().isa;
};

}  // namespace

std::unique_ptr<ChunkSource> index_streams(const StoredDataset& dataset,
                                           std::unique_ptr<ChunkSource> streams) {
  return std::make_unique<IndexingSource>(std::move(streams), dataset.has_fletcher32);
}

}  // namespace h5warp::hdf5
