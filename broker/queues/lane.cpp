#include "broker/queues/lane.h"

#include <algorithm>
#include <iterator>

#include "base/assert.h"
#include "base/log.h"

namespace baton::queues {
namespace {

// Holes this close are read as one: stepping over a few rows costs less than another read.
constexpr std::uint64_t kNearbyRows = 64;
constexpr std::size_t kMaxHoles = 1024;
// With more than this many messages ahead of it on the disk, a new one is not needed soon.
constexpr std::uint64_t kDeepLane = 1024;
constexpr std::uint64_t kRemovalsPerTightening = 1024;
constexpr std::size_t kMaxGaps = 3;

std::uint64_t cached_size(const Slot& slot) { return sizeof(Message) + slot.message->payload.size(); }

}  // namespace

Lane::Lane(Cache::Share& cache, LaneTally tally)
    : cache_(cache),
      number_(tally.lane),
      next_sequence_(tally.spans.back().to),
      bytes_(tally.bytes),
      unloaded_(tally.count),
      spans_(std::move(tally.spans)) {
  for (const Span& span : spans_)
    if (span.from < span.to) holes_[span.from] = {span.to, tally.oldest, holes_.empty()};
}

std::optional<WallTime> Lane::oldest() const {
  if (count() == 0) return std::nullopt;
  WallTime oldest = WallTime::max();
  if (!held_.empty()) oldest = held_.begin()->second.sent_at;
  if (!ready_.empty()) oldest = std::min(oldest, ready_.begin()->second.message->sent_at);
  if (!incoming_.empty()) oldest = std::min(oldest, incoming_.front().slots.front().message->sent_at);
  if (!holes_.empty() && (ready_.empty() || holes_.begin()->first < ready_.begin()->first))
    oldest = std::min(oldest, holes_.begin()->second.oldest);
  return oldest;
}

LaneTally Lane::tally() {
  if (count() == 0 || removed_since_spans_ >= kRemovalsPerTightening + held_.size() + ready_.size())
    tighten_spans();
  spans_.back().to = next_sequence_;
  return {number_, count(), bytes_, oldest().value_or(WallTime{}), spans_};
}

// The first held or ready message, or start of a hole, from `sequence` on. The committed end if there is
// none.
std::uint64_t Lane::first_used_from(std::uint64_t sequence) const {
  const auto first = [&](const auto& by_sequence) {
    const auto found = by_sequence.lower_bound(sequence);
    return found == by_sequence.end() ? committed_end() : found->first;
  };
  return std::min({first(held_), first(ready_), first(holes_)});
}

// Where the held and ready messages and the holes end that start at `sequence` or before it. 0 if there is
// none.
std::uint64_t Lane::used_end_within(std::uint64_t sequence) const {
  const auto end_of = [sequence](const auto& messages) {
    const auto after = messages.upper_bound(sequence);
    return after == messages.begin() ? 0 : std::prev(after)->first + 1;
  };
  const auto after = holes_.upper_bound(sequence);
  return std::max({end_of(held_), end_of(ready_), after == holes_.begin() ? 0 : std::prev(after)->second.to});
}

// Leaves out what lies before the first message, and the widest gaps after it.
void Lane::tighten_spans() {
  removed_since_spans_ = 0;
  const std::uint64_t first = first_used_from(0);
  std::vector<Span> gaps;
  // In steps of kNearbyRows, since consumers may hold millions of messages.
  for (std::uint64_t reached = first; reached + kNearbyRows < committed_end();) {
    if (const std::uint64_t further = used_end_within(reached + kNearbyRows); further > reached) {
      reached = further;
    } else {
      gaps.push_back({reached, first_used_from(reached)});
      reached = gaps.back().to;
    }
  }
  std::sort(gaps.begin(), gaps.end(),
            [](const Span& a, const Span& b) { return a.to - a.from > b.to - b.from; });
  gaps.resize(std::min(gaps.size(), kMaxGaps));
  std::ranges::sort(gaps, {}, &Span::from);

  spans_ = {{first, next_sequence_}};
  for (const Span& gap : gaps) {
    spans_.back().to = gap.from;
    spans_.push_back({gap.to, next_sequence_});
  }
}

std::uint64_t Lane::add(Slot slot, Batch batch) {
  if (incoming_.empty() || incoming_.back().batch != batch) incoming_.push_back({batch, next_sequence_});
  bytes_ += slot.message->payload.size();
  incoming_.back().slots.push_back(std::move(slot));
  ++incoming_count_;
  return next_sequence_++;
}

void Lane::admit(Batch committed, bool wanted) {
  for (; !incoming_.empty() && incoming_.front().batch <= committed; incoming_.pop_front()) {
    std::uint64_t sequence = incoming_.front().first;
    for (Slot& slot : incoming_.front().slots) {
      --incoming_count_;
      if (wanted && unloaded_ < kDeepLane && cache_.has_room()) {
        keep(sequence++, std::move(slot));
      } else {
        unload(sequence++, slot.message->sent_at);
      }
    }
  }
}

void Lane::keep(std::uint64_t sequence, Slot slot) {
  cache_.take(cached_size(slot));
  ready_.emplace_hint(ready_.end(), sequence, std::move(slot));
}

void Lane::unload(std::uint64_t sequence, WallTime sent_at) {
  ++unloaded_;
  const auto near = [this](std::uint64_t end, std::uint64_t start) {
    return start <= end + kNearbyRows || holes_.size() > kMaxHoles;
  };
  auto after = holes_.upper_bound(sequence);
  if (after != holes_.begin() && near(std::prev(after)->second.to, sequence)) {
    Hole& before = std::prev(after)->second;
    before.to = std::max(before.to, sequence + 1);
    before.oldest = std::min(before.oldest, sent_at);
  } else {
    holes_.emplace_hint(after, sequence, Hole{sequence + 1, sent_at});
  }
  if (Hole& hole = std::prev(after)->second; after != holes_.end() && near(hole.to, after->first)) {
    hole.to = after->second.to;
    holes_.erase(after);
  }
}

std::map<std::uint64_t, Lane::Hole>::const_iterator Lane::hole_reaching(std::uint64_t sequence) const {
  const auto after = holes_.upper_bound(sequence);
  return after != holes_.begin() && std::prev(after)->second.to > sequence ? std::prev(after) : after;
}

std::optional<Lane::Next> Lane::next(std::uint64_t from) const {
  const auto ready = ready_.lower_bound(from);
  if (const auto hole = hole_reaching(from); hole != holes_.end()) {
    const std::uint64_t start = std::max(from, hole->first);
    if (ready == ready_.end() || start < ready->first) return Next{start};
  }
  if (ready == ready_.end()) return std::nullopt;
  return Next{ready->first, &ready->second};
}

void Lane::take(std::uint64_t sequence, const Held& held) {
  const auto ready = ready_.find(sequence);
  BATON_ASSERT(ready != ready_.end(), "sequence {}", sequence);
  cache_.give_back(cached_size(ready->second));
  ready_.erase(ready);
  held_.emplace_hint(held_.end(), sequence, held);
}

void Lane::put_back(std::uint64_t sequence) { unload(sequence, held_.extract(sequence).mapped().sent_at); }

void Lane::remove(std::uint64_t sequence, Batch batch) {
  bytes_ -= std::min(bytes_, held_.extract(sequence).mapped().size);
  // The size that an unreadable message was counted with is not known.
  if (count() == 0) bytes_ = 0;
  removals_.push_back({batch, sequence});
  ++removed_since_spans_;
}

void Lane::forget_removals(Batch batch) {
  const auto visible = [batch](const Removal& removal) { return removal.batch > batch; };
  removals_.erase(removals_.begin(), std::find_if(removals_.begin(), removals_.end(), visible));
  if (removals_.empty()) removals_.shrink_to_fit();
}

std::vector<Span> Lane::purge() {
  evict();
  if (holes_.empty()) return {};
  std::vector<Span> spans;
  std::uint64_t from = holes_.begin()->first;
  for (auto held = held_.lower_bound(from); held != held_.end(); ++held) {
    if (from < held->first) spans.push_back({from, held->first});
    from = held->first + 1;
  }
  if (from < committed_end()) spans.push_back({from, committed_end()});
  holes_.clear();
  unloaded_ = 0;
  recount_bytes();
  tighten_spans();
  return spans;
}

void Lane::recount_bytes() {
  bytes_ = 0;
  for (const auto& [sequence, held] : held_) bytes_ += held.size;
  for (const auto& [sequence, slot] : ready_) bytes_ += slot.message->payload.size();
  for (const Incoming& incoming : incoming_)
    for (const Slot& slot : incoming.slots) bytes_ += slot.message->payload.size();
}

Span Lane::hole_from(std::uint64_t from) const { return {from, hole_reaching(from)->second.to}; }

std::optional<std::uint64_t> Lane::unknown_head() const {
  if (holes_.empty() || holes_.begin()->second.exact) return std::nullopt;
  if (!ready_.empty() && ready_.begin()->first <= holes_.begin()->first) return std::nullopt;
  return holes_.begin()->first;
}

void Lane::fill(Span span, Page page) {
  std::vector<std::uint64_t> removed;
  for (const Removal& removal : removals_)
    if (removal.sequence >= span.from && removal.sequence < span.to) removed.push_back(removal.sequence);
  std::sort(removed.begin(), removed.end());

  close_holes(span, page.empty() ? std::nullopt : std::optional(page.back().second.message->sent_at));
  for (auto& [sequence, slot] : page) {
    if (unloaded_ == 0 || ready_.contains(sequence) || held_.contains(sequence) ||
        std::binary_search(removed.begin(), removed.end(), sequence)) {
      continue;
    }
    --unloaded_;
    keep(sequence, std::move(slot));
  }
  if (unloaded_ == 0) {
    holes_.clear();
  } else if (holes_.empty()) {
    log::warning("{} messages that a queue counts are missing from the journal", std::exchange(unloaded_, 0));
    recount_bytes();
  }
}

void Lane::close_holes(Span span, std::optional<WallTime> last_seen) {
  for (auto hole = hole_reaching(span.from); hole != holes_.end() && hole->first < span.to;) {
    const auto [from, old] = *hole;
    hole = holes_.erase(hole);
    if (from < span.from) holes_[from] = {span.from, old.oldest, old.exact};
    if (old.to > span.to) holes_[span.to] = {old.to, last_seen.value_or(old.oldest), false};
  }
}

void Lane::evict() {
  for (const auto& [sequence, slot] : std::exchange(ready_, {})) {
    cache_.give_back(cached_size(slot));
    unload(sequence, slot.message->sent_at);
  }
}

}  // namespace baton::queues
