#pragma once

#include <optional>
#include <string>

#include "broker/core/channel.h"
#include "broker/core/queue_options.h"

namespace baton::core {

// Answers one session's packets that look up, create and delete queues. A Core client does all that itself
// before it sends or consumes.
class QueueRequests {
 public:
  explicit QueueRequests(Channel& channel) : channel_(channel), peer_(channel.peer) {}

  void query_queue(const std::string& name);
  void query_address(const std::string& name);
  void create_address(Reader& fields);
  void create_queue(const NewQueue& queue);
  void delete_queue(const std::string& name);

  // Answers with what a client needs to make the queue again after a failover.
  void describe(const std::string& name, const std::optional<queues::QueueStatus>& found);

  // Throws an Exception with kBadFilter.
  static void check_selector(const std::string& selector);

 private:
  // Makes the change, and answers once that is in the journal.
  template <typename Change>
  void answer_after(Request request, std::string_view what, const Change& change);
  void create(const NewQueue& queue);
  void create_temporary(const NewQueue& queue, std::string_view name, const queues::PolicyChange& policy);
  void create_subscription(const NewQueue& queue, std::string topic, const queues::PolicyChange& policy);
  [[nodiscard]] std::string subscription_name(const NewQueue& queue) const;
  [[nodiscard]] bool is_temporary_topic(std::string_view name) const;
  void remove(const std::string& name);

  Channel& channel_;
  Peer& peer_;
  std::string last_queried_;  // The address, as the client wrote it.
  std::string last_missing_;  // An address that the client has just found missing.
};

}  // namespace baton::core
