#pragma once

#include <string>
#include <string_view>

namespace baton {

// A JMS selector as Artemis's Core client rewrites it before sending it, with AMQPriority for JMSPriority and
// so on. Rewriting it again changes nothing.
std::string core_spelling(std::string_view selector);

// Whether an application that wrote one of these could have sent the other through another protocol.
inline bool same_selector(std::string_view one, std::string_view other) {
  return one == other || core_spelling(one) == core_spelling(other);
}

}  // namespace baton
