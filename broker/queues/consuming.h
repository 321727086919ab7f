#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "broker/message/refused.h"
#include "broker/queues/consumer.h"
#include "broker/queues/part_reader.h"
#include "broker/queues/queue_status.h"

namespace baton::queues {

struct Components;

// A subscription that outlives one consumer, or that several share.
struct NamedSubscription {
  std::string name;  // Of its queue.
  bool durable = false;
  bool shared = false;
};

struct ConsumeRequest {
  std::string address;  // Empty to resume `subscription` as it is stored.
  AddressKind kind = AddressKind::kAny;
  std::string selector;
  bool browse = false;  // On a queue: get copies, and leave the messages there.
  std::string client;   // For ConsumerStatus.
  // These two count only on a topic.
  std::optional<NamedSubscription> subscription;
  std::string ignored_sender;  // Leaves out what this client sends.
  bool may_replace = true;     // A durable subscription that has another topic or selector.

  std::int32_t priority = 0;
  QueueOptions options;  // For a queue that it creates. A subscription takes only the policy.
  std::string id;        // For ConsumerStatus.
};

struct TemporaryAddress {
  std::string address;
  Handle handle;  // Dropping it deletes the queue or topic.
};

// What consumers do with the queues: attach, settle, and make temporary addresses for replies.
class Consuming {
 public:
  explicit Consuming(Components& components) : components_(components) {}

  // The name that a consumer of `address` is served from: "a::q" for the queue "q" on the address "a".
  [[nodiscard]] std::string source_for(const std::string& address, AddressKind asked) const;

  [[nodiscard]] std::unique_ptr<Feed> consume(const ConsumeRequest& request, Consumer& consumer);
  // For a streamed message. It must be called inside Consumer::deliver(), or while the message is held.
  [[nodiscard]] std::unique_ptr<PartReader> read_parts(const Parts& parts, PartReader::OnRead on_read);
  // The outcome is written with the next journal entry, a few milliseconds later at most.
  void settle(Receipt receipt, Outcome outcome);
  // Gives back what one consumer held when its connection was lost, in the order of delivery. Most of that
  // was only prefetched, so it shows as redelivered but cannot run out of attempts. With `blame_first`, the
  // first counts as failed, since a consumer that crashes was most likely working on it.
  void settle_lost(const std::vector<Receipt>& receipts, bool blame_first);

  // Makes the subscription that consume() would make, without a consumer. A temporary one lasts at least
  // until the handle is dropped.
  [[nodiscard]] Handle subscribe(const ConsumeRequest& request);
  // Deletes a durable subscription that has no consumer.
  void unsubscribe(const std::string& name);

  // Without `name`, it makes one up. A name must start with kNamedTemporaryPrefix, and be free.
  [[nodiscard]] TemporaryAddress create_temporary(AddressKind kind, std::string name = {});

  // For how long reads from the disk have waited for room in the memory budget, with none starting
  // meanwhile. Zero if none waits.
  [[nodiscard]] Duration waiting_for_memory() const;

 private:
  Components& components_;
};

}  // namespace baton::queues
