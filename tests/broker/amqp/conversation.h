#pragma once

#include <cstddef>
#include <string_view>

#include "tests/broker/amqp/peer.h"

namespace baton::test {

// Plays one client whose every choice comes from `dice`: mostly valid frames, in any order, some with fields
// missing or bytes changed. Throws if the broker sends a malformed frame, or keeps a consumer or a delivery
// after the client has gone. Returns the number of frames that the broker sent.
std::size_t converse(AmqpRig& rig, std::string_view dice);

}  // namespace baton::test
