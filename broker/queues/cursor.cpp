#include "broker/queues/cursor.h"

#include <iterator>
#include <utility>

namespace baton::queues {

void RevisitLog::add(Span span, std::size_t max_entries) {
  constexpr std::uint64_t kNearby = 16;
  // A span that has been read must not grow, or its readers would search all of it again.
  if (last_serial_ > last_read_) {
    Span& last = entries_.back().span;
    if (span.from <= last.to + kNearby && last.from <= span.to + kNearby) {
      last = covering(last, span);
      return;
    }
  }
  entries_.push_back({++last_serial_, span});
  if (entries_.size() <= max_entries) return;
  entries_[1].span = covering(entries_[0].span, entries_[1].span);
  entries_.pop_front();
}

Cursor Cursor::only(std::uint64_t sequence) {
  Cursor cursor;
  cursor.begin_ = cursor.position_ = sequence;
  cursor.end = sequence + 1;
  return cursor;
}

Span Cursor::next() const {
  if (!revisiting()) return {position_, end};
  return {revisits_.begin()->first, revisits_.begin()->second};
}

void Cursor::pass(std::uint64_t sequence) {
  if (revisiting()) {
    auto first = revisits_.extract(revisits_.begin());
    first.key() = sequence;
    if (sequence < first.mapped()) revisits_.insert(std::move(first));
  } else if (position_ != 0) {
    position_ = sequence;
  }
}

void Cursor::skip(std::uint64_t sequence) {
  if (position_ == 0) position_ = sequence;
  pass(sequence);
}

void Cursor::catch_up(RevisitLog& log, std::size_t max_revisits) {
  if (position_ == 0) log_serial_ = std::numeric_limits<std::uint64_t>::max();
  log_serial_ = log.read_since(log_serial_, [&](Span span) { revisit(span, max_revisits); });
}

void Cursor::revisit(Span span, std::size_t max_revisits) {
  span = {std::max(span.from, begin_), std::min(span.to, position_)};
  if (span.from >= span.to) return;
  auto other = revisits_.upper_bound(span.from);
  if (other != revisits_.begin() && std::prev(other)->second >= span.from) --other;
  for (; other != revisits_.end() && other->first <= span.to; other = revisits_.erase(other))
    span = covering(span, {other->first, other->second});
  revisits_.emplace(span.from, span.to);
  if (revisits_.size() > max_revisits) position_ = std::exchange(revisits_, {}).begin()->first;
}

}  // namespace baton::queues
