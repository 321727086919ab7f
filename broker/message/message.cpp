#include "broker/message/message.h"

namespace baton {

std::string_view name_of(DeadCause cause) {
  switch (cause) {
    case DeadCause::kRejected:
      return "rejected";
    case DeadCause::kMaxDeliveries:
      return "max-deliveries";
    case DeadCause::kParked:
      return "parked";
    case DeadCause::kUnreadable:
      return "unreadable";
    case DeadCause::kReplaced:
      return "replaced";
    case DeadCause::kExpired:
      return "expired";
  }
  return "unknown";
}

}  // namespace baton
