#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/repeat_filter.h"
#include "base/scheduler.h"
#include "broker/amqp/condition.h"

namespace baton::amqp {

// Logs the links that the server refuses, and notices a client that a refusal keeps from reconnecting.
class Refusals {
 public:
  static constexpr int kRefusalsBeforeLoop = 3;
  static constexpr std::size_t kMaxRemembered = 4096;

  explicit Refusals(Scheduler& loop) : loop_(loop) {}

  // `who` names the client, in the same words for each of its connections.
  void log(const std::string& who, std::string_view link, const Condition& error);

  // Qpid JMS starts its whole reconnect again when one of its links is refused, for ever. It names each
  // producer and consumer uniquely, so a name that is refused again and again shows that loop.
  [[nodiscard]] bool is_reconnect_loop(std::string_view link_name);

 private:
  Scheduler& loop_;
  RepeatFilter warnings_;
  std::unordered_map<std::size_t, int> counts_;  // By the hash of the link's name.
};

}  // namespace baton::amqp
