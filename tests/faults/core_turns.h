#pragma once

#include <string>

#include "tests/faults/actor.h"
#include "tests/faults/core_client.h"

// As amqp_turns.h, for Artemis's own client.
namespace baton::faults::core {

bool resend(Actor& actor, CoreClient& client, const std::string& queue);
bool consume_in_transaction(Actor& actor, CoreClient& client, const std::string& queue);
// Ends with the prepare, so that faults often find a prepared transaction. The next turn decides it.
bool consume_in_two_phases(Actor& actor, CoreClient& client, const std::string& queue);
// As a transaction manager recovers. Returns whether there was none to decide.
bool decide_prepared(const Actor& actor, CoreClient& client);

}  // namespace baton::faults::core
