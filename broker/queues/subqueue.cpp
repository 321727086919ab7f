#include "broker/queues/subqueue.h"

#include <algorithm>
#include <iterator>

#include "base/assert.h"
#include "base/log.h"
#include "broker/queues/memory_quota.h"

namespace baton::queues {
namespace {

// Holes this close are read as one: stepping over a few rows costs less than another read.
constexpr std::uint64_t kNearbyRows = 64;
constexpr std::size_t kMaxHoles = 1024;
// With more than this many messages ahead of it on the disk, a new one is not needed soon.
constexpr std::uint64_t kDeepSubqueue = 1024;
constexpr std::uint64_t kRemovalsPerTightening = 1024;
constexpr std::size_t kMaxGaps = 3;

std::uint64_t cached_size(const StoredMessage& stored) {
  return sizeof(Message) + stored.message->variable_bytes();
}

}  // namespace

Subqueue::Subqueue(Cache::Share& cache, MemoryBudget& memory, SubqueueTally tally)
    : cache_(cache),
      records_(memory.reserve(0)),
      number_(tally.subqueue),
      next_sequence_(tally.spans.back().to),
      bytes_(tally.bytes),
      unloaded_(tally.count),
      spans_(std::move(tally.spans)) {
  for (const Span& span : spans_)
    if (span.from < span.to) holes_[span.from] = {span.to, tally.oldest, holes_.empty()};
}

std::optional<WallTime> Subqueue::oldest() const {
  if (count() == 0) return std::nullopt;
  WallTime oldest = WallTime::max();
  if (const auto first = held_.first_from(0)) oldest = held_.find(*first)->sent_at;
  if (!ready_.empty()) oldest = std::min(oldest, ready_.begin()->second.message->sent_at);
  if (!incoming_.empty()) oldest = std::min(oldest, incoming_.front().messages.front().message->sent_at);
  if (!holes_.empty() && (ready_.empty() || holes_.begin()->first < ready_.begin()->first))
    oldest = std::min(oldest, holes_.begin()->second.oldest);
  return oldest;
}

SubqueueTally Subqueue::tally() {
  if (count() == 0 || removed_since_spans_ >= kRemovalsPerTightening + held_.size() + ready_.size())
    tighten_spans();
  spans_.back().to = next_sequence_;
  return {number_, count(), bytes_, oldest().value_or(WallTime{}), spans_};
}

// The first sequence from `sequence` on that is held, is ready or starts a hole. If there is none, the end
// of what is committed.
std::uint64_t Subqueue::first_used_from(std::uint64_t sequence) const {
  const auto first = [&](const auto& by_sequence) {
    const auto found = by_sequence.lower_bound(sequence);
    return found == by_sequence.end() ? committed_end() : found->first;
  };
  return std::min({held_.first_from(sequence).value_or(committed_end()), first(ready_), first(holes_)});
}

// Looks at the held and ready messages and the holes that start at or before `sequence`, and returns where
// the last of them ends. 0 if there is none.
std::uint64_t Subqueue::used_end_within(std::uint64_t sequence) const {
  std::uint64_t end = 0;
  if (const auto held = held_.last_before(sequence + 1)) end = *held + 1;
  if (const auto after = ready_.upper_bound(sequence); after != ready_.begin())
    end = std::max(end, std::prev(after)->first + 1);
  if (const auto after = holes_.upper_bound(sequence); after != holes_.begin())
    end = std::max(end, std::prev(after)->second.to);
  return end;
}

// Recomputes the spans for the tally. They leave out all before the first message, and the widest gaps.
void Subqueue::tighten_spans() {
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

void Subqueue::add(StoredMessage stored, Batch batch) {
  if (incoming_.empty() || incoming_.back().batch != batch) incoming_.push_back({batch, next_sequence_});
  bytes_ += stored.size();
  incoming_.back().messages.push_back(std::move(stored));
  ++incoming_count_;
  ++next_sequence_;
}

void Subqueue::admit(Batch committed, bool wanted) {
  for (; !incoming_.empty() && incoming_.front().batch <= committed; incoming_.pop_front()) {
    std::uint64_t sequence = incoming_.front().first;
    for (StoredMessage& stored : incoming_.front().messages) {
      --incoming_count_;
      if (wanted && !stored.head_only && unloaded_ < kDeepSubqueue && cache_.has_room()) {
        keep(sequence++, std::move(stored));
      } else {
        unload(sequence++, stored.message->sent_at);
      }
    }
  }
}

void Subqueue::keep(std::uint64_t sequence, StoredMessage stored) {
  cache_.take(cached_size(stored));
  ready_.emplace_hint(ready_.end(), sequence, std::move(stored));
}

void Subqueue::unload(std::uint64_t sequence, WallTime sent_at) {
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
  count_memory();
}

std::map<std::uint64_t, Subqueue::Hole>::const_iterator Subqueue::hole_reaching(
    std::uint64_t sequence) const {
  const auto after = holes_.upper_bound(sequence);
  return after != holes_.begin() && std::prev(after)->second.to > sequence ? std::prev(after) : after;
}

std::optional<Subqueue::Next> Subqueue::next(std::uint64_t from) const {
  const auto ready = ready_.lower_bound(from);
  if (const auto hole = hole_reaching(from); hole != holes_.end()) {
    const std::uint64_t start = std::max(from, hole->first);
    if (ready == ready_.end() || start < ready->first) return Next{start};
  }
  if (ready == ready_.end()) return std::nullopt;
  return Next{ready->first, &ready->second};
}

void Subqueue::take(std::uint64_t sequence, const Held& held) {
  const auto ready = ready_.find(sequence);
  BATON_ASSERT(ready != ready_.end(), "sequence {}", sequence);
  cache_.give_back(cached_size(ready->second));
  ready_.erase(ready);
  held_.insert(sequence, held);
  held_bytes_ += held.size;
  count_memory();
}

void Subqueue::take_available(std::uint64_t sequence, const Held& held) {
  if (ready_.contains(sequence)) return take(sequence, held);
  BATON_ASSERT(unloaded_ > 0, "sequence {}", sequence);
  if (--unloaded_ == 0) holes_.clear();
  held_.insert(sequence, held);
  held_bytes_ += held.size;
  count_memory();
}

void Subqueue::put_back(std::uint64_t sequence) {
  const Held held = held_.extract(sequence);
  held_bytes_ -= held.size;
  unload(sequence, held.sent_at);
}

void Subqueue::remove(std::uint64_t sequence, Batch batch) {
  const std::uint64_t size = held_.extract(sequence).size;
  held_bytes_ -= size;
  bytes_ -= std::min(bytes_, size);
  // The size that an unreadable message was counted with is not known.
  if (count() == 0) bytes_ = 0;
  removals_.push_back({batch, sequence});
  ++removed_since_spans_;
  count_memory();
}

void Subqueue::count_memory() {
  records_.resize(held_.bytes() + holes_.size() * (kMapNodeBytes + sizeof(Hole)));
}

void Subqueue::forget_removals(Batch batch) {
  const auto visible = [batch](const Removal& removal) { return removal.batch > batch; };
  removals_.erase(removals_.begin(), std::find_if(removals_.begin(), removals_.end(), visible));
  if (removals_.empty()) removals_.shrink_to_fit();
}

std::vector<Span> Subqueue::purge() {
  evict();
  if (holes_.empty()) return {};
  std::vector<Span> spans;
  std::uint64_t from = holes_.begin()->first;
  held_.for_each([&](std::uint64_t sequence, const Held& /*held*/) {
    if (from < sequence) spans.push_back({from, sequence});
    from = std::max(from, sequence + 1);
  });
  if (from < committed_end()) spans.push_back({from, committed_end()});
  holes_.clear();
  unloaded_ = 0;
  recount_bytes();
  count_memory();
  tighten_spans();
  return spans;
}

void Subqueue::recount_bytes() {
  bytes_ = 0;
  held_.for_each([this](std::uint64_t /*sequence*/, const Held& held) { bytes_ += held.size; });
  for (const auto& [sequence, stored] : ready_) bytes_ += stored.size();
  for (const Incoming& incoming : incoming_)
    for (const StoredMessage& stored : incoming.messages) bytes_ += stored.size();
}

Span Subqueue::hole_from(std::uint64_t from) const { return {from, hole_reaching(from)->second.to}; }

std::optional<std::uint64_t> Subqueue::unknown_head() const {
  if (holes_.empty() || holes_.begin()->second.exact) return std::nullopt;
  if (!ready_.empty() && ready_.begin()->first <= holes_.begin()->first) return std::nullopt;
  return holes_.begin()->first;
}

void Subqueue::fill(Span span, Page page) {
  std::vector<std::uint64_t> removed;
  for (const Removal& removal : removals_)
    if (removal.sequence >= span.from && removal.sequence < span.to) removed.push_back(removal.sequence);
  std::sort(removed.begin(), removed.end());

  close_holes(span, page.empty() ? std::nullopt : std::optional(page.back().second.message->sent_at));
  for (auto& [sequence, stored] : page) {
    if (unloaded_ == 0 || ready_.contains(sequence) || held_.find(sequence) != nullptr ||
        std::binary_search(removed.begin(), removed.end(), sequence)) {
      continue;
    }
    --unloaded_;
    keep(sequence, std::move(stored));
  }
  if (unloaded_ == 0) {
    holes_.clear();
  } else if (holes_.empty()) {
    log::warning("{} messages that a queue counts are missing from the journal", std::exchange(unloaded_, 0));
    recount_bytes();
  }
  count_memory();
}

void Subqueue::close_holes(Span span, std::optional<WallTime> last_seen) {
  for (auto hole = hole_reaching(span.from); hole != holes_.end() && hole->first < span.to;) {
    const auto [from, old] = *hole;
    hole = holes_.erase(hole);
    if (from < span.from) holes_[from] = {span.from, old.oldest, old.exact};
    if (old.to > span.to) holes_[span.to] = {old.to, last_seen.value_or(old.oldest), false};
  }
}

void Subqueue::evict() {
  for (const auto& [sequence, stored] : std::exchange(ready_, {})) {
    cache_.give_back(cached_size(stored));
    unload(sequence, stored.message->sent_at);
  }
}

void Subqueue::evict_heads() {
  std::erase_if(ready_, [this](const auto& entry) {
    const auto& [sequence, stored] = entry;
    if (!stored.head_only) return false;
    cache_.give_back(cached_size(stored));
    unload(sequence, stored.message->sent_at);
    return true;
  });
}

}  // namespace baton::queues
