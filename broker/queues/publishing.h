#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/scheduler.h"
#include "broker/message/refused.h"
#include "broker/queues/consumer.h"
#include "broker/queues/queue_status.h"

namespace baton::queues {

struct Components;

// Sends and settlements that take effect in one journal entry, or not at all.
struct Transaction {
  std::string sender;
  std::vector<Message> messages;
  std::vector<std::pair<Receipt, Outcome>> settlements;
};

// What producers do with the queues: send, commit, and ask how much more they may send.
class Publishing {
 public:
  explicit Publishing(Components& components) : components_(components) {}

  // Checks that messages can be sent there, creating the address if need be, and returns the kind for its
  // messages. A temporary address that was lost in a failover passes, because a client that reconnects must
  // get all its links back.
  // `options` are for a queue that it creates.
  AddressKind open_address(const std::string& address, AddressKind kind,
                           const QueueOptions* options = nullptr);
  // Whether `message` can be published now. If not, the address's duplicate IDs are being read from the
  // disk, and `then` is called once they are in memory.
  [[nodiscard]] bool prepare(const Message& message, Task then);
  // Needs prepare(). A duplicate is dropped and accepted. `sender` is compared with `ignored_sender`.
  void publish(Message message, const std::string& sender, Task accepted);
  // Needs prepare() for each message. `done` gets null, or the reason why the transaction was rolled back
  // instead. A large transaction takes several turns of the loop, during which congested() is true.
  void commit(Transaction transaction, std::function<void(const Refused* refused)> done);
  // Counts a failed delivery for each message that the transaction settled.
  void roll_back(Transaction transaction);

  // A streamed message's body is stored before the message is published, in parts that none but its sender
  // knows of. They are removed once their `hold` is dropped, unless the message has been stored by then.
  [[nodiscard]] Parts begin_parts(const std::string& address);
  void add_part(Parts& parts, const Buffer& bytes);
  // Whether no part should be added just now, and a call once that may have changed.
  [[nodiscard]] bool parts_congested() const;
  void when_part_committed(Task task);

  // How many more messages of that size the address should take. 0 while one of its queues is full.
  [[nodiscard]] std::uint64_t room(const std::string& address, AddressKind kind, std::uint64_t message_size);
  // Whether one of its queues or backlogs is full, and has the policy to hold producers back.
  [[nodiscard]] bool holds_back(const std::string& address, AddressKind kind);
  // As room() for the disks, whose room all producers share. `producer` is any number that tells them apart.
  [[nodiscard]] std::uint64_t disk_credit(std::uint64_t producer, const std::string& address,
                                          AddressKind kind, std::uint64_t message_size);
  // True while too much is waiting to be committed. The caller should then publish nothing more.
  [[nodiscard]] bool congested() const;
  // Calls `task` once, when room(), disk_credit() or congested() may have changed.
  void when_room(Task task);

 private:
  Components& components_;
};

}  // namespace baton::queues
