#pragma once

#include <string>

#include "client/blocking_client.h"
#include "tests/faults/actor.h"

// Each is one piece of an AMQP client's work. It returns whether the broker confirmed it, and may throw if
// the connection is lost.
namespace baton::faults::amqp {

using Client = client::BlockingClient;

bool send_once(Actor& actor, Client& client, const std::string& queue);
// With duplicate IDs, until they are accepted.
bool resend(Actor& actor, Client& client, const std::string& queue, std::size_t count);
bool resend_last_value(Actor& actor, Client& client);
bool send_in_transaction(Actor& actor, Client& client);
bool consume(Actor& actor, Client& client, const std::string& queue);
// Sends a receipt in the same transaction.
bool consume_in_transaction(Actor& actor, Client& client, const std::string& queue);

}  // namespace baton::faults::amqp
