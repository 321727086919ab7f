#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/faults/history.h"

namespace baton::faults {

// The history while the clients write it.
struct Recording {
  std::mutex mutex;
  History history;
  // Rises when a disaster begins and when it ends, so it is odd during one.
  std::atomic<std::uint64_t> disaster_edges = 0;
};

// One client's memory, which outlasts its connections, and its way of writing the history. It works in turns.
class Actor {
 public:
  Actor(std::string name, Recording& recording) : name_(std::move(name)), recording_(recording) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t next_number() const { return next_number_; }

  void begin_turn() { edges_at_start_ = recording_.disaster_edges; }
  // If the turn met a disaster, what the broker confirmed in it is in doubt again.
  void end_turn();

  std::vector<MessageId> new_messages(std::size_t count, const Send& send);
  // The same, unless those of the last call were not all accepted. They are then to be sent again.
  std::vector<MessageId> messages_to_resend(std::size_t count, const Send& send);
  void note_send(const MessageId& id, Fate fate);
  void note_delivery(const std::string& body, Delivery delivery);

  // It counts as rolled back until note_transaction() says otherwise.
  TransactionId new_transaction();
  void note_transaction(TransactionId id, Fate fate);
  static bool is_to_roll_back(TransactionId id) { return id % 7 == 0; }
  // As a transaction manager's log says.
  [[nodiscard]] bool has_committed(TransactionId id) const { return committed_.contains(id); }

 private:
  struct Turn {
    std::vector<MessageId> sent;
    std::vector<MessageId> delivered;
    std::vector<TransactionId> transactions;
  };

  const std::string name_;
  Recording& recording_;
  std::uint64_t next_number_ = 0;
  std::vector<MessageId> resending_;
  std::set<MessageId> unaccepted_;  // Of resending_.
  std::set<TransactionId> committed_;
  std::uint64_t edges_at_start_ = 0;
  Turn turn_;
};

}  // namespace baton::faults
