#pragma once

#include <cstddef>
#include <string_view>
#include <unordered_map>

namespace baton::amqp {

// Qpid JMS starts its whole reconnect again when one of its links is refused, for ever. It names each
// producer and consumer uniquely, so a name that is refused again and again shows that loop.
class Refusals {
 public:
  static constexpr int kRefusalsBeforeLoop = 3;
  static constexpr std::size_t kMaxRemembered = 4096;

  // Counts one more refusal of that link.
  [[nodiscard]] bool is_reconnect_loop(std::string_view link_name);

 private:
  std::unordered_map<std::size_t, int> counts_;  // By the hash of the link's name.
};

}  // namespace baton::amqp
