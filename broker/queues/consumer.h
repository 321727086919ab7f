#pragma once

#include <cstdint>
#include <string>

#include "broker/message/message.h"
#include "broker/queues/queue_status.h"

namespace baton::queues {

// Names a message that a consumer holds. Each is settled once, by Consuming::settle or in a transaction.
struct Receipt {
  std::uint64_t queue_id = 0;
  std::uint64_t sequence = 0;  // Rises by one with each message that the subqueue takes.
  std::uint8_t subqueue = 0;   // A queue has two for each priority. A backlog has only one.
  // If not 0, the message has stayed in its non-destructive queue, and this reader of it got a copy.
  std::uint32_t copy_for = 0;
};

struct Delivery {
  MessagePtr message;
  Receipt receipt;
  std::uint32_t failed_deliveries = 0;
};

enum class Outcome {
  kAccepted,  // It is removed.
  kReleased,  // It goes back to its place.
  kFailed,    // The same, but the delivery counts towards the queue's maximum.
  kRejected,  // It is dead-lettered.
};

// Takes messages from a queue. The queues never call it from inside a call that was made to them, so each of
// its methods may call the queues.
class Consumer {
 public:
  virtual ~Consumer() = default;

  // After answering false, it gets nothing until Feed::wake().
  [[nodiscard]] virtual bool ready() = 0;
  virtual void deliver(Delivery delivery) = 0;
  // Answers Feed::drain().
  virtual void on_drained() {}
  virtual void on_queue_deleted() {}
  // It has been stuck on a message for longer than its queue's max_hold_time.
  virtual void on_held_too_long(Duration /*limit*/) {}
  [[nodiscard]] virtual Prefetch prefetch() const { return {}; }
};

// Attaches a consumer to its queue until it is dropped. Dropping it settles nothing.
class Feed {
 public:
  virtual ~Feed() = default;

  // The consumer may be ready. A new feed delivers nothing before this.
  virtual void wake() = 0;
  // As wake(), and calls on_drained() when the consumer is ready and the queue has nothing for it.
  virtual void drain() = 0;
  // This consumer is not to get that message again.
  virtual void bar(Receipt receipt) = 0;

  // Both are empty once the queue has been deleted.
  [[nodiscard]] virtual std::string queue_name() const = 0;
  [[nodiscard]] virtual Holding holding() const = 0;
};

}  // namespace baton::queues
