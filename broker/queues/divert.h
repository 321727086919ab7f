#pragma once

#include <map>
#include <string>

#include "broker/message/message.h"

namespace baton::queues {

// Sends the messages of some addresses to another address too.
struct Divert {
  std::string from;  // An address or a pattern.
  std::string to;
  std::string selector;
  bool exclusive = false;                // The first address does not get the messages that this takes.
  AddressKind kind = AddressKind::kAny;  // Of `to`.

  bool operator==(const Divert&) const = default;
};

using DivertsByName = std::map<std::string, Divert, std::less<>>;

// Throws Refused for an unusable name or address.
void check_divert(const std::string& name, const Divert& divert);
// Throws Refused, and names the diverts, if a message could come back to one of them.
void check_no_loop(const DivertsByName& diverts);

}  // namespace baton::queues
