#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "broker/queues/distributor.h"
#include "broker/queues/expiry.h"
#include "broker/queues/failures.h"
#include "broker/queues/page_loader.h"
#include "broker/queues/schedule.h"
#include "broker/queues/subqueue.h"
#include "broker/queues/trimming.h"

namespace baton::queues {

// One queue, subscription or backlog. It adds and removes its messages' rows and keeps their tally. The
// objects that it owns do the rest: they deliver, read, schedule, expire, and handle failures.
class Queue {
 public:
  // The highest priority first.
  using Subqueues = std::map<std::uint8_t, Subqueue, std::greater<>>;

  Queue(Context& context, Sweeps& sweeps, DeadLetters& dead_letters, Definition definition,
        const Tally& tally);

  [[nodiscard]] const Definition& definition() const { return definition_; }
  [[nodiscard]] const config::QueuePolicy& policy() const { return policy_; }
  // Stores the definition too.
  void redefine(Definition definition);
  // Takes what the patterns now say.
  void refresh_policy();
  // After it has been loaded. `last_values` is its StateRow::kLastValues, if it has one.
  void resume_trimming(std::optional<std::string_view> last_values);
  // It ignores priority, groups, schedules and expiry, and a message leaves it only when accepted.
  [[nodiscard]] bool fifo_only() const {
    return definition_.kind == QueueKind::kBacklog || definition_.deleted;
  }
  // Which messages it takes.
  Filter& filter() { return filter_; }
  [[nodiscard]] bool takes(const Message& message) const {
    return !filter_ || (is_from_elsewhere(message) ? filter_(*relocated(message), 0) : filter_(message, 0));
  }
  // The message as consumers see it, who are told if it was sent to another address.
  [[nodiscard]] MessagePtr as_seen(const MessagePtr& message) const {
    return is_from_elsewhere(*message) ? relocated(*message) : message;
  }

  Subqueues& subqueues() { return subqueues_; }
  Distributor& distributor() { return distributor_; }
  PageLoader& pages() { return pages_; }
  Failures& failures() { return failures_; }
  Schedule& schedule() { return schedule_; }
  // Null unless it is, or has been, a last-value or ring queue.
  Trimming* trimming() { return trimming_.get(); }
  QueueCounters& counters() { return counters_; }
  // Of a temporary subscription: it stays without consumers, since the client that made it still wants it.
  bool& kept() { return kept_; }

  [[nodiscard]] std::uint64_t depth() const;
  [[nodiscard]] std::uint64_t available() const;
  // How many more messages of that size it takes before it is full.
  [[nodiscard]] std::uint64_t room(std::uint64_t message_size) const;
  // How many its producers may send.
  [[nodiscard]] std::uint64_t credit(std::uint64_t message_size);
  // Some of its rows may refer to shared bodies, so they cannot be removed as a range.
  [[nodiscard]] bool has_references() const { return has_references_; }
  [[nodiscard]] QueueFigures figures() const;
  [[nodiscard]] QueueStatus status() const;
  [[nodiscard]] std::optional<WallTime> expiry_of(const Message& message) const;

  // Takes what SharedBodies returned for it.
  void add(const StoredMessage& stored);
  // Adds a message from its schedule, ahead of the others of that priority.
  void add_due(StoredMessage stored) { append(std::move(stored), true); }

  // Makes a ready message a held one.
  void take(Place place, const StoredMessage& stored, std::uint32_t failed_deliveries,
            std::uint64_t reader_id, Instant now = {});
  [[nodiscard]] const Held* find_held(Place place) const;
  // Its reader has settled a held message, which stays held until the outcome is applied. Null if it is not
  // held.
  const Held* take_from_reader(Place place);
  // Does nothing unless the message is held.
  void settle(Place place, Outcome outcome);
  void put_back(Place place);
  void put_back_all();
  // Removes a held message. Returns its shared body, if any, to which a move in the same entry may refer.
  Reference remove(Place place);
  // Removes a ready message. The caller must route the result in the same entry.
  [[nodiscard]] DeadLetter remove_dead(Place place, const StoredMessage& stored, DeadCause cause);
  // Removes a message that is in any committed state, or has it removed once its consumer gives it back.
  // `body` has its size even if it is not shared.
  void drop_replaced(Place place, Reference body);
  // A dead message was left in its place. The expiry sweep is to move it once the disk has room.
  void sweep_soon() { expiry_.expect(context_.loop.wall_time()); }

  // These return how many messages they removed. The first must not be used if has_references().
  std::uint64_t purge_available();
  std::uint64_t purge_scheduled();
  // Removes all its rows from the journal.
  void erase();

  // Inserts a message's row.
  void write_row(const std::string& key, const StoredMessage& stored);
  // The open batch changes its messages, so its tally must be written too.
  void on_change();

 private:
  [[nodiscard]] std::uint64_t bytes() const;
  void append(StoredMessage stored, bool was_scheduled);
  [[nodiscard]] bool is_from_elsewhere(const Message& message) const;
  static MessagePtr relocated(Message message);
  void ensure_trimming();
  void write_tally();
  void on_commit();

  Context& context_;
  Sweeps& sweeps_;
  Definition definition_;
  config::QueuePolicy policy_;
  Filter filter_;
  QueueCounters counters_;
  bool has_references_;
  bool kept_ = false;
  bool erased_ = false;
  Batch changed_in_{};

  Cache::Share cache_;
  Subqueues subqueues_;
  PageLoader pages_;
  Failures failures_;
  Schedule schedule_;
  Expiry expiry_;
  Distributor distributor_;
  std::unique_ptr<Trimming> trimming_;
  Lifetime lifetime_;
};

}  // namespace baton::queues
