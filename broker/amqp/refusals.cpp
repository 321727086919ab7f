#include "broker/amqp/refusals.h"

#include <fmt/format.h>

namespace baton::amqp {

void Refusals::log(const std::string& who, std::string_view link, const Condition& error) {
  warnings_.warn(loop_.now(),
                 fmt::format("Refused {} of AMQP client {}: {}", link, who, error.description()));
}

bool Refusals::is_reconnect_loop(std::string_view link_name) {
  if (!link_name.starts_with("qpid-jms:sender:") && !link_name.starts_with("qpid-jms:receiver:"))
    return false;
  if (counts_.size() >= kMaxRemembered) counts_.clear();
  return ++counts_[std::hash<std::string_view>{}(link_name)] > kRefusalsBeforeLoop;
}

}  // namespace baton::amqp
