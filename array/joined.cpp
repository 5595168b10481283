#include "array/joined.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "array/reading.hpp"
#include "array/resident.hpp"
#include "engine/tuning.hpp"

namespace h5warp {
namespace {

uint64_t last_of(const AxisSelection& axis) { return axis[axis.count - 1]; }

size_t widest_spread_axis(std::span<const Member> members) {
  size_t best = 0;
  for (size_t axis = 0, most = 0; !members.empty() && axis < members[0].place.size(); ++axis) {
    std::set<uint64_t> starts;
    for (const Member& member : members) starts.insert(member.place[axis].start);
    if (starts.size() > most) std::tie(best, most) = std::pair(axis, starts.size());
  }
  return best;
}

std::vector<size_t> order_along(std::span<const Member> members, size_t axis) {
  std::vector<size_t> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t member) { return std::pair(members[member].place[axis].start, member); });
  return order;
}

bool may_meet(const AxisSelection& one, const AxisSelection& other) {
  const uint64_t step = std::gcd(one.count > 1 ? one.step : 0, other.count > 1 ? other.step : 0);
  const uint64_t distance = greater(one.start, other.start) - lesser(one.start, other.start);
  return one.start <= last_of(other) && other.start <= last_of(one) && (step == 0 || distance % step == 0);
}

// The selected positions that lie in a member: by their numbers there, and by their numbers in the selection.
struct Share {
  AxisSelection in_member;
  uint64_t first = 0;
  uint64_t period = 1;
};

Share share_of_list(const AxisSelection& selected, const AxisSelection& place) {
  Share share;
  const uint64_t begin = selected.count_before(place.start);
  const uint64_t end = selected.count_before(last_of(place) + 1);
  for (uint64_t i = begin; i < end; ++i) {
    if ((selected.list[i] - place.start) % place.step != 0) continue;
    share.in_member.list.push_back((selected.list[i] - place.start) / place.step);
    share.in_member.places.push_back(selected.places.empty() ? i : selected.places[i]);
  }
  share.in_member.count = share.in_member.list.size();
  return share;
}

Share share_of(const AxisSelection& selected, const AxisSelection& place) {
  if (!selected.list.empty()) return share_of_list(selected, place);
  const uint64_t common = std::gcd(selected.step, place.step);
  Share share{.in_member = {}, .first = selected.count_before(place.start), .period = place.step / common};
  const uint64_t end = selected.count_before(last_of(place) + 1);
  const uint64_t hopeless = lesser(end, share.first + share.period);
  while (share.first < hopeless && (selected[share.first] - place.start) % place.step != 0) ++share.first;
  if (share.first >= hopeless) return share;
  share.in_member.start = (selected[share.first] - place.start) / place.step;
  share.in_member.step = selected.step / common;
  share.in_member.count = divide_up(end - share.first, share.period);
  return share;
}

// From positions within a window to those of its array.
AxisSelection through(const AxisSelection& window, AxisSelection selected) {
  for (uint64_t& position : selected.list) position = window[position];
  selected.start = window[selected.start];
  selected.step *= window.step;
  return selected;
}

void add_member(Reading& reading, const Member& member, const View& view, std::span<Share> shares,
                Placement placement) {
  Selection selection = view.window;
  std::vector<int64_t> strides(selection.size());
  size_t own = 0;
  for (size_t axis = 0; axis < shares.size(); ++axis) {
    Share& share = shares[axis];
    placement.data += static_cast<int64_t>(share.first) * placement.strides[axis];
    if (member.place[axis].count == 1) continue;
    while (view.window[own].count == 1) ++own;
    selection[own] = through(view.window[own], std::move(share.in_member));
    strides[own++] = placement.strides[axis] * static_cast<int64_t>(share.period);
  }
  // A list may name the member's only position, even several times, and the view may lack that axis.
  std::vector<int64_t> offsets{0};
  for (size_t axis = 0; axis < shares.size(); ++axis) {
    if (member.place[axis].count != 1 || shares[axis].in_member.places.empty()) continue;
    offsets.clear();
    for (const uint32_t place : shares[axis].in_member.places)
      offsets.push_back(place * placement.strides[axis]);
  }
  placement.strides = std::move(strides);
  placement.owner = &member.name;
  std::byte* const data = placement.data;
  for (const int64_t offset : offsets) {
    placement.data = data + offset;
    view.array->add_to(reading, selection, placement);
  }
}

// Only a whole array can stay as it is stored.
View loaded(const View& view, std::optional<int> device, const Caller& caller) {
  if (element_count(view.window) == product_of(view.array->layout().dims))
    return {.array = view.array->load(device, caller), .window = view.window};
  return {.array = load_values(*view.array, view.window, device, caller),
          .window = select_all(shape_of(view.window))};
}

}  // namespace

bool may_overlap(std::span<const Member> members) {
  if (members.size() < 2 || members[0].place.empty()) return members.size() >= 2;
  const size_t axis = widest_spread_axis(members);
  const std::vector<size_t> order = order_along(members, axis);
  uint64_t tries = 1024 * (members.size() + 1024);
  for (auto one = order.begin(); one != order.end(); ++one) {
    const Selection& place = members[*one].place;
    for (auto other = one + 1;
         other != order.end() && members[*other].place[axis].start <= last_of(place[axis]); ++other) {
      if (--tries == 0 || std::ranges::equal(place, members[*other].place, may_meet)) return true;
    }
  }
  return false;
}

JoinedArray::JoinedArray(ArrayLayout layout, std::vector<Member> members, Opener open, bool stands_alone)
    : Array(std::move(layout)),
      members_(std::move(members)),
      open_(std::move(open)),
      stands_alone_(stands_alone),
      axis_(widest_spread_axis(members_)),
      order_(order_along(members_, axis_)),
      known_(members_.size()) {
  uint64_t covered = 0;
  for (const size_t member : order_) {
    covered += element_count(members_[member].place);
    reach_.push_back(greater(last_of(members_[member].place[axis_]), reach_.empty() ? 0 : reach_.back()));
  }
  if (covered != product_of(this->layout().dims)) background_ = ListedArray::unwritten(this->layout());
}

std::vector<size_t> JoinedArray::members_near(const Selection& selection) const {
  const AxisSelection& selected = selection[axis_];
  std::vector<size_t> near;
  for (size_t at = 0; at < order_.size();) {
    const uint64_t passed = selected.count_before(members_[order_[at]].place[axis_].start);
    if (passed == selected.count) break;
    if (selected[passed] <= reach_[at]) {
      near.push_back(order_[at++]);
    } else {
      at = std::ranges::lower_bound(reach_, selected[passed]) - reach_.begin();
    }
  }
  return near;
}

void JoinedArray::add_to(Reading& reading, const Selection& selection, const Placement& placement) const {
  std::vector<std::pair<size_t, std::vector<Share>>> touched;
  uint64_t covered = 0;
  for (const size_t member : members_near(selection)) {
    std::vector<Share> shares;
    uint64_t elements = 1;
    for (size_t axis = 0; axis < selection.size() && elements != 0; ++axis)
      elements *=
          shares.emplace_back(share_of(selection[axis], members_[member].place[axis])).in_member.count;
    covered += elements;
    if (elements != 0) touched.emplace_back(member, std::move(shares));
  }
  if (covered != element_count(selection)) reading.add_background({*background_, selection, placement, {}});

  for (auto& [member, shares] : touched) {
    if (reading.caller().interrupt) reading.caller().interrupt();
    const View view = view_of(member, reading.caller());
    Placement own = placement;
    own.swaps_bytes ^= view.array->layout().spec.big_endian != layout().spec.big_endian;
    add_member(reading, members_[member], view, shares, std::move(own));
    reading.keep(view.array);
  }
}

// The lock is never held while a member is opened or closed, which may need the caller's own locks.
View JoinedArray::view_of(size_t member, const Caller& caller) const {
  std::vector<View> forgotten;
  std::unique_lock lock(mutex_);
  View view = known_[member].view;
  lock.unlock();
  if (!view.array || view.array->has_changed()) view = open_(member, caller);
  lock.lock();
  if (view.array->stands_alone()) remember(member, view, forgotten);
  return view;
}

void JoinedArray::remember(size_t member, const View& view, std::vector<View>& forgotten) const {
  constexpr size_t kUnsettled = 16;
  const auto weigh = [&](Known& known) {
    const uint64_t bytes = known.view.array ? known.view.array->footprint() : 0;
    known_bytes_ += bytes - std::exchange(known.bytes, bytes);
  };
  if (!known_[member].view.array) oldest_.push_back(member);
  if (known_[member].view.array != view.array) forgotten.push_back(std::exchange(known_[member].view, view));
  weigh(known_[member]);
  latest_.push_back(member);
  for (; latest_.size() > kUnsettled; latest_.pop_front()) weigh(known_[latest_.front()]);
  for (; known_bytes_ > tuning::kListBytes && oldest_.size() > 1; oldest_.pop_front()) {
    forgotten.push_back(std::exchange(known_[oldest_.front()].view, {}));
    weigh(known_[oldest_.front()]);
  }
}

std::shared_ptr<const Array> JoinedArray::load(std::optional<int> device, const Caller& caller) const {
  std::vector<View> views;
  uint64_t bytes = 0;
  for (size_t member = 0; member < members_.size(); ++member) {
    try {
      bytes += views.emplace_back(loaded(view_of(member, caller), device, caller)).array->stored_bytes();
    } catch (const DamagedChunk& damage) {
      throw damage.within(members_[member].name);
    }
  }
  const auto open = [views = std::move(views)](size_t member, const Caller& /*caller*/) {
    return views[member];
  };
  auto resident = std::make_shared<JoinedArray>(layout(), members_, open, true);
  resident->loaded_bytes_ = bytes;
  return resident;
}

}  // namespace h5warp
