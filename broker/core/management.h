#pragma once

#include <string>
#include <string_view>

#include "broker/core/peer.h"

namespace baton::core {

// Answers a message to kManagementAddress, as far as `artemis queue stat`, `artemis check node` and `artemis
// check queue` need. Both messages are AMQP sections. Throws Refused if the request names no reply address.
std::string management_reply(Peer& peer, std::string_view request);

}  // namespace baton::core
