#include "bench/native/array.hpp"

#include <algorithm>
#include <cstring>

#include "codec/chunk/verbatim.hpp"

namespace h5warp::bench {

ChunkedArray::ChunkedArray(const Job& job)
    : job_(job),
      spec_(make_spec(parse_settings({job.words, job.word_count}),
                      {.kind = static_cast<Kind>(job.kind), .size = job.element_size, .parts = job.parts},
                      fold_shape({job.chunk_dims, job.rank}))),
      size_(job.element_size) {
  for (uint32_t dim = 0; dim < job.rank; ++dim) {
    size_ *= job.dims[dim];
    chunk_count_ *= divide_up(job.dims[dim], job.chunk_dims[dim]);
  }
}

Region ChunkedArray::region(size_t chunk, std::byte* array) const {
  Region region{.data = array, .strides = {}, .begin = {}, .end = {1, 1, 1, 1, 1}};
  uint64_t stride = job_.element_size;
  int axis = 0;
  for (uint32_t dim = job_.rank; dim-- > 0; stride *= job_.dims[dim]) {
    const uint64_t length = job_.chunk_dims[dim];
    const uint64_t chunks_along = divide_up(job_.dims[dim], length);
    const uint64_t corner = chunk % chunks_along * length;
    chunk /= chunks_along;
    region.data += corner * stride;
    if (length == 1) continue;
    region.strides[axis] = static_cast<int64_t>(stride);
    region.end[axis++] = std::min(length, job_.dims[dim] - corner);
  }
  return region;
}

Bytes ChunkedArray::values(size_t chunk) const {
  Bytes values(raw_bytes(spec_));
  const Region source = region(chunk, job_.values);
  const VerbatimRows rows(spec_, source);
  for (uint32_t number = 0; number < rows.count(); ++number) {
    const VerbatimRows::Row row = rows.row(number);
    std::memcpy(&values[row.source], source.data + row.destination, rows.bytes());
  }
  return values;
}

}  // namespace h5warp::bench
