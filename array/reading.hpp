// Reading selections of arrays into host or device memory.
#pragma once

#include "array/excerpts.hpp"

namespace h5warp {

// Any number of selections that are read together, into the host's memory or that of one device.
class Reading {
 public:
  explicit Reading(const Caller& caller) : caller_(caller) {}

  // Each checks what it is given, and may already read some of it. The array and its name for messages must
  // last until `finish`.
  void add(const Array& array, const Selection& selection, const StridedArray& destination,
           const std::string* name = nullptr);
  // Boxes of one shape. `corners` has a position along each axis for each, and must last too. The destination
  // has one more stride, ahead of the others, that leads from box to box.
  void add_crops(const Array& array, std::span<const uint64_t> corners, std::span<const uint64_t> shape,
                 const StridedArray& destination);

  // Returns once the values are verified and in place, and waits first for the destinations' stream. Only
  // from chunks in a device's memory to that device is the work ordered on that stream and not waited for.
  //
  // For host memory, H5WARP_DEVICE chooses where to decode. After an error, the destinations' contents are
  // unspecified.
  void finish();

  // The rest is for arrays.
  [[nodiscard]] const Caller& caller() const { return caller_; }
  void add_excerpt(Excerpt excerpt) { excerpts_.push_back(std::move(excerpt)); }
  // One that the others may write over.
  void add_background(Excerpt excerpt) { background_.push_back(std::move(excerpt)); }
  // Keeps it for the excerpts so far. If it then holds too much, it reads those.
  void keep(std::shared_ptr<const Array> array);

 private:
  // Of a destination on the host.
  struct Extent {
    const std::byte* first;
    const std::byte* last;
    bool is_aligned;
  };

  void admit(const ArrayLayout& layout, const StridedArray& destination, const Coordinates& shape);
  void run(std::span<Excerpt> excerpts);
  [[nodiscard]] bool is_pinned() const;
  [[nodiscard]] bool gpu_is_faster(std::span<const Excerpt> excerpts, const Totals& totals,
                                   const CpuOptions& cpu) const;

  const Caller& caller_;
  bool has_destination_ = false;
  std::optional<int> device_;
  CUstream_st* stream_ = nullptr;
  std::vector<Extent> extents_;
  std::vector<Excerpt> background_;
  std::vector<Excerpt> excerpts_;
  std::vector<std::shared_ptr<const Array>> kept_;
  uint64_t kept_bytes_ = 0;
};

// A Reading of one selection, and of crops.
void read_array(const Array& array, const Selection& selection, const StridedArray& destination,
                const Caller& caller = {});
void gather_boxes(const Array& array, std::span<const uint64_t> corners, std::span<const uint64_t> shape,
                  const StridedArray& destination, const Caller& caller = {});

// Boxes that the caller has laid out itself, on the host or on that device. It takes them from `chunks`.
void read_boxes(const ChunkedArray& array, std::span<ChunkBoxes> chunks, std::optional<int> device);

}  // namespace h5warp
