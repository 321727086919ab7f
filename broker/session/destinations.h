#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/queues/queues.h"

namespace baton::session {

class Client;

// Queues, topics and subscriptions as one client may see and change them, for protocols whose clients look
// them up and create them before they use them. A change is in the journal once Client::when_committed() has
// answered.
class Destinations {
 public:
  struct NewSubscription {
    std::string topic;
    queues::NamedSubscription queue;
    std::string selector;
    std::string ignored_sender;
    queues::PolicyChange policy;
  };

  explicit Destinations(Client& client) : client_(client) {}

  // These three ignore rights, so that a name means the same to every client.
  [[nodiscard]] bool exists(std::string_view address) const;
  [[nodiscard]] bool was_taken_away(std::string_view address) const;  // As in Queues.
  [[nodiscard]] std::optional<queues::QueueStatus> find_queue(const std::string& name) const;
  // Whether the user has any right to the address.
  [[nodiscard]] bool may_see(std::string_view address) const;
  [[nodiscard]] bool has_topic(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> names_on(std::string_view address, std::size_t most) const;
  // The queues and subscriptions that the user may see, without the temporary addresses of others.
  [[nodiscard]] std::vector<queues::QueueStatus> list() const;
  [[nodiscard]] bool auto_create(std::string_view address) const;

  void create_queue(const std::string& address, const std::string& name, queues::QueueOptions options);
  void create_topic(const std::string& name);
  // As Consuming::subscribe().
  [[nodiscard]] Handle create_subscription(const NewSubscription& subscription);
  // It may not have consumers.
  void remove(const queues::QueueStatus& queue);

 private:
  void check_may_create(std::string_view address) const;

  Client& client_;
};

}  // namespace baton::session
