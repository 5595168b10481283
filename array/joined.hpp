// Arrays side by side as one: the members of a concatenation, or the sources of a virtual dataset. Each is
// opened when a read first touches it, and forgotten again when too many are known.
#pragma once

#include <deque>
#include <mutex>

#include "array/chunked.hpp"

namespace h5warp {

// Some of an array, in steps along each axis.
struct View {
  std::shared_ptr<const Array> array;
  Selection window;
};

struct Member {
  Selection
      place;  // In steps, and not empty. Without its axes of length 1, it has the shape of the view's window.
  std::string name;
};

// Whether any two have an element in common. If that would take long to tell, they are said to.
bool may_overlap(std::span<const Member> members);

class JoinedArray final : public Array {
 public:
  using Opener = std::function<View(size_t member, const Caller& caller)>;

  // The members do not overlap. What lies between them has the layout's fill value. Arrays that are opened
  // have its type, in either byte order.
  JoinedArray(ArrayLayout layout, std::vector<Member> members, Opener open, bool stands_alone);

  void add_to(Reading& reading, const Selection& selection, const Placement& placement) const override;
  [[nodiscard]] std::shared_ptr<const Array> load(std::optional<int> device,
                                                  const Caller& caller) const override;
  [[nodiscard]] bool stands_alone() const override { return stands_alone_; }
  // Only of one that has been loaded.
  [[nodiscard]] uint64_t stored_bytes() const override { return loaded_bytes_; }

 private:
  struct Known {
    View view;
    uint64_t bytes = 0;
  };

  [[nodiscard]] View view_of(size_t member, const Caller& caller) const;
  void remember(size_t member, const View& view, std::vector<View>& forgotten) const;
  [[nodiscard]] std::vector<size_t> members_near(const Selection& selection) const;

  std::vector<Member> members_;
  Opener open_;
  bool stands_alone_;
  uint64_t loaded_bytes_ = 0;
  std::unique_ptr<const ListedArray> background_;  // If there are gaps.

  size_t axis_;                  // Along which the members differ most,
  std::vector<size_t> order_;    // their order by their start there,
  std::vector<uint64_t> reach_;  // and the last position of any so far.

  mutable std::mutex mutex_;
  mutable std::vector<Known> known_;
  mutable std::deque<size_t> oldest_;
  mutable std::deque<size_t> latest_;  // Whose caches may still grow.
  mutable uint64_t known_bytes_ = 0;
};

}  // namespace h5warp
