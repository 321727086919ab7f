#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "broker/queues/dispatcher.h"
#include "broker/queues/expiry.h"
#include "broker/queues/lane.h"
#include "broker/queues/schedule.h"

namespace baton::queues {

config::QueuePolicy changed(config::QueuePolicy policy, const PolicyChange& change);

// One queue's messages: how they come in, are read back from the disk, and leave.
class Queue {
 public:
  using Lanes = std::map<std::uint8_t, Lane, std::greater<>>;

  Queue(Context& context, Sweeps& sweeps, Definition definition, const Tally& tally);

  [[nodiscard]] const Definition& definition() const { return definition_; }
  [[nodiscard]] const config::QueuePolicy& policy() const { return policy_; }
  // Stores the definition too.
  void redefine(Definition definition);
  // It is first in, first out, and nothing leaves it unless accepted.
  [[nodiscard]] bool plain() const { return definition_.kind == QueueKind::kBacklog || definition_.deleted; }
  Dispatcher& dispatcher() { return dispatcher_; }
  QueueCounters& counters() { return counters_; }
  // Of a subscription or backlog: which messages it takes.
  Filter& filter() { return filter_; }
  [[nodiscard]] bool takes(const Message& message) const { return !filter_ || filter_(message, 0); }

  [[nodiscard]] std::uint64_t depth() const;
  [[nodiscard]] std::uint64_t available() const;
  [[nodiscard]] std::uint64_t room(std::uint64_t message_size) const;
  [[nodiscard]] bool has_references() const { return has_references_; }
  [[nodiscard]] QueueStatus status() const;

  // Stores the message, or with `body_id` a reference to it.
  void add(const MessagePtr& message, std::uint64_t body_id = 0);
  void settle(Place place, Outcome outcome);
  // As Queues::settle_lost().
  void settle_lost(const std::vector<Receipt>& receipts, bool blame_first);
  // Removes a held message.
  void remove(Place place);
  // These return how many messages they removed. The first must not be used with references.
  std::uint64_t purge_available();
  std::uint64_t purge_scheduled();
  void put_back_all();
  // Removes everything that the journal has about it.
  void erase();
  void restore_failures(Place place, std::uint32_t count) { failures_[place] = count; }

  // ---- For its dispatcher
  Lanes& lanes() { return lanes_; }
  [[nodiscard]] std::optional<WallTime> expiry_of(const Message& message) const;
  [[nodiscard]] std::uint32_t failed_deliveries(Place place, const Message& message) const;
  void take(Place place, const Slot& slot, std::uint32_t failed_deliveries, std::uint64_t reader_id);
  // Why the message must leave instead of being delivered, if it must.
  [[nodiscard]] std::optional<DeadCause> cause_of_death(Place place, const Message& message,
                                                        WallTime now) const;
  // Whether the disk has room for what remove_dead() would store.
  [[nodiscard]] bool can_forward(std::uint64_t payload_bytes, DeadCause cause) const;
  // A dead message was left in its place. This has the expiry sweep move it once there is room.
  void sweep_soon() { expiry_.expect(context_.loop.wall_time()); }
  void remove_dead(Place place, const Slot& slot, DeadCause cause);
  // Reads the hole at `place`, and then runs the dispatcher.
  void load(Place place);
  // Reads the next message of each lane if need be, so that the oldest one's age is known.
  void read_ahead();

 private:
  // A held message that is to be read, removed and stored anew.
  struct Pass {
    Place place;
    std::optional<DeadCause> cause;  // Empty for a redelivery.
    std::function<void(Message)> then;
  };

  [[nodiscard]] std::uint64_t bytes() const;
  [[nodiscard]] const Held* find_held(Place place) const;
  void append(const MessagePtr& message, std::uint64_t body_id, bool was_scheduled);
  void put_back(Place place);
  void touch();
  void write_tally();
  void on_commit();

  // In queue_failures.cpp.
  void fail(Place place, const Held& held);
  [[nodiscard]] bool limits_deliveries() const;
  void redeliver(Place place, std::uint32_t failures);
  void store_failures(Place place, std::uint32_t count);
  void dead_letter(Place place, DeadCause cause);
  [[nodiscard]] bool keeps_dead(DeadCause cause) const;
  void forward(Message message, DeadCause cause);

  // In queue_loading.cpp.
  void on_rows(Place place, Span span, Rows found);
  void on_page(Place place, Span span, Lane::Page page);
  [[nodiscard]] std::string key_of_held(Place place) const;
  void remove_and_pass(Pass pass);
  [[nodiscard]] bool has_room_for(const Pass& pass) const;
  void pass_one(std::string value);
  void pass_next();
  void forget_removals();

  Context& context_;
  Definition definition_;
  config::QueuePolicy policy_;
  Filter filter_;
  QueueCounters counters_;
  bool has_references_;
  bool erased_ = false;
  Batch touched_{};

  Cache::Share cache_;
  Lanes lanes_;
  std::map<Place, std::uint32_t> failures_;
  std::map<Place, Batch> loads_;  // Under way, with what was committed when each began.
  Batch purged_{};                // Until this is committed, the disk shows purged messages.
  std::list<Pass> passes_;        // The first is under way.
  Schedule schedule_;
  Expiry expiry_;
  Dispatcher dispatcher_;
  Lifetime loads_lifetime_;
  Lifetime lifetime_;
};

}  // namespace baton::queues
