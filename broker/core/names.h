#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "broker/core/to_amqp.h"
#include "broker/session/client.h"
#include "config/broker_settings.h"

namespace baton::core {

inline constexpr std::string_view kManagementAddress = "activemq.management";

// A Core filter in its parts. The JMS client adds no-local to the selector as a further condition.
struct CoreFilter {
  std::string selector;
  std::string ignored_sender;

  static CoreFilter parse(std::string_view text);
  // As the client would write it. It deletes a durable subscription whose filter reads otherwise.
  [[nodiscard]] std::string text() const;
};

// A JMS subscription, as the client names its queue.
struct NamedSubscription {
  session::Subscription subscription;
  std::string client_id;

  // Empty if no subscription of that durability has such a name.
  static std::optional<NamedSubscription> parse(std::string_view name, bool durable);
  // The name under which it is stored, whichever protocol made it.
  [[nodiscard]] std::string queue() const { return session::queue_name_of(subscription, client_id); }
};

// What the names in one connection's packets stand for.
class Names {
 public:
  Names(session::Client& client, const config::CoreSettings& settings)
      : client_(client), settings_(settings) {}

  // Takes an address, or "address::queue".
  [[nodiscard]] Target target(std::string_view name) const;
  // The address alone.
  [[nodiscard]] Target address(std::string_view name) const;
  // The queue's name alone, without a prefix.
  [[nodiscard]] std::string_view queue_name(std::string_view name) const;
  // Takes a queue's or subscription's name, or "address::queue". It ignores rights.
  [[nodiscard]] std::optional<queues::QueueStatus> find_queue(std::string_view name) const;

  // The client is about to reply to a temporary address, which is gone or may be by then. Without this, its
  // message would create a queue of that name.
  void note_temporary(std::string_view name);

 private:
  static constexpr std::size_t kMaxTemporaries = 64;

  [[nodiscard]] Target without_prefix(std::string_view name) const;

  session::Client& client_;
  const config::CoreSettings& settings_;
  std::deque<std::string> temporaries_;
};

}  // namespace baton::core
