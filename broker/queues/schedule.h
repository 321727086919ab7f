#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "broker/queues/context.h"
#include "broker/queues/dead_letters.h"

namespace baton::queues {

// A queue's messages that are not due yet. They wait on the disk in the order of their times, and only the
// first time is kept in memory. When that comes, a round reads the due rows and appends them to the queue.
class Schedule {
 public:
  // Takes one message out before it is due.
  struct Removal {
    DuePlace place;
    Filter filter;  // The message stays unless this picks it.
    std::function<void(Message, Reference body)>
        forward;  // If set, it stores the message elsewhere, in the same entry.
    std::function<void(std::uint64_t removed)> done;  // Comes once that is committed.
  };

  Schedule(Context& context, DeadLetters& dead_letters, Queue& queue, ScheduleTally tally);

  [[nodiscard]] const ScheduleTally& tally() const { return tally_; }

  void add(const StoredMessage& stored, WallTime due);
  // The schedule must have an ID.
  void remove(Removal removal);
  void clear();

 private:
  void plan();
  void begin_removal();
  void remove_row(const std::string& key, const StoredMessage& stored);
  void end_removal(std::uint64_t removed);
  void begin_round();
  void scan(DuePlace from, std::string to, std::size_t max_rows, DiskReader::OnRows done);
  void on_due_rows(const LoadedRows& due, DuePlace beyond);
  void await_room(std::uint64_t bytes);
  void move_to_queue(const LoadedRow& row);
  void end_round(std::optional<DuePlace> first_left);

  Context& context_;
  DeadLetters& dead_letters_;
  Queue& queue_;
  ScheduleTally tally_;
  Handle timer_;
  // Rounds and removals both act on rows that they have read, so only one of them runs at a time.
  bool busy_ = false;
  bool awaits_room_ = false;  // On the disk, for the next round.
  std::list<Removal> removals_;
  std::optional<DuePlace> first_added_;  // The earliest added during the round, whose reads may miss it.
  Lifetime lifetime_;
};

}  // namespace baton::queues
