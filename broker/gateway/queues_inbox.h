#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/repeat_filter.h"
#include "broker/gateway/backlog_sender.h"
#include "broker/queues/queues.h"
#include "replication/gateway/receiver.h"

namespace baton::gateway {

// Publishes what other sites send, and parks what cannot be published.
class QueuesInbox final : public Inbox {
 public:
  // A full queue makes the gateway wait. After this long its messages are parked instead, until it has room,
  // so that one queue cannot stop the messages for all the others.
  static constexpr Duration kFullQueuePatience = 5s;

  QueuesInbox(Scheduler& loop, queues::Queues& queues, const BacklogSenders& senders, const LocalSite& site);

  std::string take(const Batch& batch, std::function<void(const Undelivered&)> committed,
                   Task retry) override;
  void write(const Changes& changes, Task committed) override {
    queues_.backlogs().write(changes, std::move(committed));
  }

 private:
  struct Sorted {
    std::vector<Message> messages;
    std::vector<std::pair<Message, std::string>> to_park;  // Each with the reason.
    std::string waits_for;
  };

  struct Fullness {
    Instant since;
    Instant last_seen;
  };

  Sorted sort(const Batch& batch);
  [[nodiscard]] bool memory_takes(const Batch& batch) const;
  // Empty if the message has been at this site before, or was added to `to_park`.
  std::optional<Message> unpack(const Item& item, const Batch& batch, Sorted& sorted);
  void create_address_of(const Message& message);
  // For how long the message's queues have been full, if they are.
  std::optional<Duration> full_for(const Message& message);
  void wait(Task retry);
  void wake();

  Scheduler& loop_;
  queues::Queues& queues_;
  const BacklogSenders& senders_;
  const JournalCopy this_copy_;
  const BranchHistory& branches_;
  std::map<std::string, Fullness> full_addresses_;
  std::vector<Task> waiting_;
  std::size_t batches_being_stored_ = 0;
  bool awaits_room_ = false;
  Handle poll_;
  RepeatFilter warnings_;
  Lifetime lifetime_;
};

}  // namespace baton::gateway
