#include "broker/amqp/refusals.h"

namespace baton::amqp {

bool Refusals::is_reconnect_loop(std::string_view link_name) {
  if (!link_name.starts_with("qpid-jms:sender:") && !link_name.starts_with("qpid-jms:receiver:"))
    return false;
  if (counts_.size() >= kMaxRemembered) counts_.clear();
  return ++counts_[std::hash<std::string_view>{}(link_name)] > kRefusalsBeforeLoop;
}

}  // namespace baton::amqp
