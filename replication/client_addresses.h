#pragma once

#include <optional>

#include "base/address.h"

namespace baton {

// Where a member's clients reach it while it is live. A follower tells the live member, which tells clients.
struct ClientAddresses {
  std::optional<Address> core;
  std::optional<Address> amqp;  // Only if an operator has named it.
};

}  // namespace baton
