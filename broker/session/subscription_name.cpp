#include "broker/session/subscription_name.h"

#include "base/text.h"

namespace baton::session {

std::string queue_name_of(const Subscription& subscription, std::string_view client_id) {
  const bool global = subscription.global;
  std::string name = global ? "" : backslashed(client_id, "\\.:") + ".";
  name += backslashed(subscription.name, global ? "\\.:" : "\\:");
  if (name.ends_with(':') && (!subscription.durable || global)) name += "\\_";  // No name may have "::".
  if (!subscription.durable) name += ":shared-volatile";
  if (global) name += ":global";
  return name;
}

}  // namespace baton::session
