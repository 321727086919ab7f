#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/message/refused.h"
#include "broker/queues/consumer.h"
#include "broker/queues/queue_status.h"
#include "config/broker_settings.h"
#include "journal/store.h"

namespace baton::queues {

// A subscription that outlives one consumer, or that several share.
struct NamedSubscription {
  std::string name;  // Of its queue.
  bool durable = false;
  bool shared = false;
};

struct ConsumeRequest {
  std::string address;  // Empty to take up `subscription` as it is stored.
  AddressKind kind = AddressKind::kAny;
  std::string selector;
  bool browse = false;  // On a queue: look without taking.
  std::string client;   // For ConsumerStatus.
  // These two count only on a topic.
  std::optional<NamedSubscription> subscription;
  std::string ignored_sender;  // Leaves out what this client sends.
};

// Sends and settlements that take effect in one entry, or not at all.
struct Transaction {
  std::string sender;
  std::vector<Message> messages;
  std::vector<std::pair<Receipt, Outcome>> settlements;
};

// Some of a queue's messages. Those in flight are never among them, nor, unless all are meant, scheduled
// ones.
struct Selection {
  std::string selector;
  std::uint64_t limit = std::numeric_limits<std::uint64_t>::max();
};

// A gateway's hidden queue. It gets a copy of a message in the same entry as the message's own queues.
struct BacklogOptions {
  std::vector<std::string> addresses;  // Patterns.
  std::uint64_t max_bytes = 0;         // Producers to those addresses are held back at this size.
};

// The live member's queues and topics, on the event loop. One object lasts for one spell of serving.
//
// A call either throws Refused, having changed nothing, or takes effect. Its callback comes later, once the
// journal has committed what it depends on, and never if this object is dropped first.
class Queues {
 public:
  using Count = std::function<void(std::uint64_t messages)>;

  // Becomes the store's observer. No other call may be made before `loaded`. Keys of Table::kState that
  // start with 'q' and all of Table::kMessages belong to the queues.
  Queues(Scheduler& loop, Store& store, config::BrokerSettings settings, SelectorCompiler compile,
         Task loaded, std::function<void(const std::string& cause)> failed);
  // Every Feed and Handle that it gave out must be gone first.
  ~Queues();

  // Appends what it has taken, and nothing afterwards. Later requests get no answer.
  void quiesce();

  [[nodiscard]] MemoryBudget& memory();

  // What the address is, or would be created as.
  [[nodiscard]] AddressKind kind_of(const std::string& address, AddressKind asked) const;

  // ---- Producers

  // Checks that messages can be sent there, creating the address if need be, and returns the kind for
  // its messages. A temporary address that a failover took away passes, since a client that reconnects must
  // get its links back.
  AddressKind open_address(const std::string& address, AddressKind kind);
  // Whether `message` can be published now. If not, `then` is called once it can.
  [[nodiscard]] bool prepare(const Message& message, Task then);
  // Needs prepare(). A duplicate is dropped and accepted. `sender` is compared with `ignored_sender`.
  void publish(Message message, const std::string& sender, Task accepted);
  // Needs prepare() for each message. `done` gets null, or why it was rolled back instead, as for an ID that
  // was stored earlier. A large one takes several turns of the loop, during which congested() holds.
  void commit(Transaction transaction, std::function<void(const Refused* refused)> done);
  // Fails the deliveries that it settled.
  void roll_back(Transaction transaction);

  // How many more messages of that size the address should take. 0 while one of its queues is full.
  [[nodiscard]] std::uint64_t room(const std::string& address, AddressKind kind, std::uint64_t message_size);
  // The same for the disks, whose room all producers share. `producer` tells them apart.
  [[nodiscard]] std::uint64_t disk_credit(std::uint64_t producer, const std::string& address,
                                          AddressKind kind, std::uint64_t message_size);
  // Too much is on its way to the disk: take no more messages for now.
  [[nodiscard]] bool congested() const;
  // Calls `task` once, when room(), disk_credit() or congested() may have changed.
  void when_room(Task task);

  // ---- Consumers

  // The name that a consumer of `address` is served from: "a::q" for the queue "q" on the address "a".
  [[nodiscard]] std::string source_for(const std::string& address, AddressKind asked) const;

  [[nodiscard]] std::unique_ptr<Feed> consume(const ConsumeRequest& request, Consumer& consumer);
  // Rides on the next entry, a few milliseconds later at most.
  void settle(Receipt receipt, Outcome outcome);
  // Gives back what one consumer held when its connection was lost, in the order of delivery. Most of that
  // was only prefetched, so it shows as redelivered but cannot run out of attempts. With `blame_first`, the
  // first counts as failed, since a consumer that crashes was most likely working on it.
  void settle_lost(const std::vector<Receipt>& receipts, bool blame_first);

  // Deletes a durable subscription that has no consumer.
  void unsubscribe(const std::string& name);

  struct Temporary {
    std::string address;
    Handle handle;  // Dropping it deletes the queue or topic.
  };
  [[nodiscard]] Temporary create_temporary(AddressKind kind);

  // These call `task` once everything done so far is committed, or may be confirmed to producers.
  void when_committed(Task task);
  void when_confirmed(Task task);

  // ---- Operators. A name is that of a queue or subscription, else of a topic.

  // "topic::name" makes a subscription if `kind` is kTopic or the topic exists. Only that can have a
  // selector.
  void create(const std::string& name, AddressKind kind, const PolicyChange& policy, Task done,
              const std::string& selector = {});
  void change_policy(const std::string& name, const PolicyChange& policy, Task done);
  void set_paused(const std::string& name, bool paused, Task done);
  // Detaches its consumers. A topic goes with its subscriptions.
  void remove(const std::string& name, Count done);
  void purge(const std::string& name, const Selection& selection, Count done);
  // What the selector of a subscription `to` leaves out stays where it is.
  void move(const std::string& name, const std::string& to, const Selection& selection, Count done);
  // Sends dead-lettered and expired messages back to the queues that they came from, if those exist.
  void retry(const std::string& name, const Selection& selection, Count done);
  // Stops early at kMaxBrowseBytes.
  void browse(const std::string& name, const Selection& selection,
              std::function<void(std::vector<Delivery>)> done);
  static constexpr std::size_t kMaxBrowseBytes = 16 * kMiB;

  // By name, without backlogs.
  [[nodiscard]] std::vector<QueueStatus> list() const;
  [[nodiscard]] std::optional<QueueStatus> find(const std::string& name) const;
  // A few hundred names, the nearest to this one in the alphabet, among which to look for a misspelling.
  [[nodiscard]] std::vector<std::string> names_around(const std::string& name) const;
  // Stops at kMaxListedConsumers.
  [[nodiscard]] std::vector<ConsumerStatus> consumers(const std::string& name) const;
  static constexpr std::size_t kMaxListedConsumers = 1000;
  [[nodiscard]] Statistics statistics() const;

  // ---- Gateways. All that one turn of the loop does, up to a publish(), commit() or write(), is one entry.

  // Creates or changes it. Backlogs have names of their own, and ignore priority, groups, schedule and
  // expiry.
  void set_backlog(const std::string& name, const BacklogOptions& options);
  void remove_backlog(const std::string& name);
  // While set, only the messages that it passes are copied. It is not stored.
  void filter_backlog(const std::string& name, Filter filter);
  [[nodiscard]] std::unique_ptr<Feed> consume_backlog(const std::string& name, Consumer& consumer);
  [[nodiscard]] std::optional<QueueStatus> find_backlog(const std::string& name) const;

  // The sequence that its next message will get. The backlog must exist.
  [[nodiscard]] std::uint64_t next_backlog_sequence(const std::string& name) const;

  // Whether one of the address's own queues is full, whatever the backlogs and the disk are.
  [[nodiscard]] bool queues_full(const std::string& address, AddressKind kind);

  // Whether the disks have room for a publish_batch() of these, after parking `parked_bytes` of others.
  [[nodiscard]] bool disk_takes(const std::vector<Message>& messages, std::uint64_t parked_bytes);

  // Adds changes to keys that are not the queues', and calls `committed`, if any. Without one they ride on
  // the next entry. With one an entry is written even for no changes, which proves that this member is live.
  void write(const Changes& changes, Task committed);
  // Puts the message in that queue instead of its address, until a retry. It shares the entry of a
  // publish_batch() that follows at once.
  void park(const std::string& name, Message message);
  // Publishes the messages and makes the changes in one entry. Each needs prepare(); duplicates are dropped.
  // One that is refused goes to `on_refused`, as does one whose address exists here only as the other kind.
  // That may be in a later turn of the loop, as with commit(), or inside quiesce().
  void publish_batch(std::vector<Message> messages, const Changes& changes,
                     std::function<void(Message, const Refused&)> on_refused, Task accepted);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace baton::queues
