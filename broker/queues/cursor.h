#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>

#include "broker/queues/stored.h"

namespace baton::queues {

// The spans of one subqueue that readers must look at again, because a message was put back or its group
// became free. Each reader catches up with it at its own next turn, so adding a span costs the same for any
// number of readers.
class RevisitLog {
 public:
  static constexpr std::size_t kMaxEntries = 4096;

  // Once the log has `max_entries`, its two oldest spans are merged to make room.
  void add(Span span, std::size_t max_entries);
  [[nodiscard]] std::size_t bytes() const { return entries_.size() * sizeof(Entry); }

  // Calls `visit` with each span added since `serial` was returned, and returns the serial for the next call.
  template <typename Visit>
  std::uint64_t read_since(std::uint64_t serial, const Visit& visit) {
    for (auto entry = entries_.rbegin(); entry != entries_.rend() && entry->serial > serial; ++entry)
      visit(entry->span);
    return last_read_ = last_serial_;
  }

 private:
  struct Entry {
    std::uint64_t serial = 0;
    Span span;
  };

  std::deque<Entry> entries_;
  std::uint64_t last_serial_ = 0;
  std::uint64_t last_read_ = 0;
};

// How far one reader has searched one subqueue, and what it must look at again.
class Cursor {
 public:
  static constexpr std::size_t kMaxRevisits = 4096;

  // The reader sees nothing from here on.
  std::uint64_t end = std::numeric_limits<std::uint64_t>::max();

  // A cursor that sees only that message.
  static Cursor only(std::uint64_t sequence);

  // Where to look next.
  [[nodiscard]] Span next() const;
  // The reader has looked at all of next() before `sequence`, and has left no message there.
  void pass(std::uint64_t sequence);
  // As pass(), but it has left the last of those messages in the subqueue.
  void skip(std::uint64_t sequence);
  [[nodiscard]] bool revisiting() const { return !revisits_.empty(); }

  [[nodiscard]] std::size_t revisit_count() const { return revisits_.size(); }

  // Beyond `max_revisits` spans, it goes back to the first of them and searches everything from there.
  void catch_up(RevisitLog& log, std::size_t max_revisits);

  void revisit(Span span, std::size_t max_revisits);

 private:
  // 0 until it first skips a message: before that, the subqueue's first available message is always the next.
  std::uint64_t position_ = 0;
  std::uint64_t begin_ = 0;                          // It revisits nothing before this.
  std::map<std::uint64_t, std::uint64_t> revisits_;  // Spans before the position, which do not overlap.
  std::uint64_t log_serial_ = 0;
};

}  // namespace baton::queues
