#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "broker/message/refused.h"
#include "broker/queues/consumer.h"
#include "broker/queues/queue_status.h"
#include "journal/changes.h"

namespace baton::queues {

struct Components;

struct BacklogOptions {
  std::vector<std::string> addresses;  // Patterns.
  std::uint64_t max_bytes = 0;         // Producers to those addresses are held back at this size.
};

// What gateways do with the queues. A backlog is a sending gateway's hidden queue: it gets a copy of a
// message in the same journal entry as the message's own queues.
//
// All calls in one turn of the loop, up to a publish(), commit() or write(), go into one entry.
class Backlogs {
 public:
  explicit Backlogs(Components& components) : components_(components) {}

  // Creates or changes it. Backlogs have names of their own, and ignore priority, groups, schedule and
  // expiry.
  void set_backlog(const std::string& name, const BacklogOptions& options);
  void remove_backlog(const std::string& name);
  // While a filter is set, only the messages that it picks are copied. The filter is not stored.
  void filter_backlog(const std::string& name, Filter filter);
  [[nodiscard]] std::unique_ptr<Feed> consume_backlog(const std::string& name, Consumer& consumer);
  [[nodiscard]] std::optional<QueueStatus> find_backlog(const std::string& name) const;
  // The sequence that its next message will get. The backlog must exist.
  [[nodiscard]] std::uint64_t next_backlog_sequence(const std::string& name) const;

  // Whether one of the address's own queues is full. Backlogs and the disk do not count.
  [[nodiscard]] bool queues_full(const std::string& address, AddressKind kind);
  // Whether the disks have room for a publish_batch() of these, after parking `parked_bytes` of others.
  [[nodiscard]] bool disk_takes(const std::vector<Message>& messages, std::uint64_t parked_bytes);

  // Adds changes to keys that are not the queues'. Without `committed`, they are written with the next entry.
  // With it, an entry is written even for no changes, which proves that this member is still live.
  void write(const Changes& changes, Task committed);
  // Puts the message in that queue instead of its address, until an operator retries it. It is in the same
  // entry as a publish_batch() that follows at once.
  void park(const std::string& name, Message message);
  // Publishes the messages and makes the changes in one entry. Each message needs Publishing::prepare().
  // Duplicates are dropped. A message that is refused, or whose address exists here only as the other kind,
  // goes to `on_refused`. `on_unrouted` gets the topic of each message that no subscription takes. Both may
  // be called in a later turn of the loop, or inside Queues::quiesce().
  void publish_batch(std::vector<Message> messages, const Changes& changes,
                     std::function<void(Message, const Refused&)> on_refused, Task accepted,
                     std::function<void(const std::string& topic)> on_unrouted = nullptr);

 private:
  Components& components_;
};

}  // namespace baton::queues
