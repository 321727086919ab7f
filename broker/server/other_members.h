#pragma once

#include <optional>
#include <vector>

#include "broker/core/topology.h"
#include "config/settings.h"
#include "replication/messages.h"

// What clients are told of the members that may serve next.
namespace baton {

// Empty if the member has no Core port.
std::optional<core::Connector> core_connector_of(const message::FollowerReport& member);

// The AMQP addresses of all other members at both sites. Empty unless each of them follows now and has
// advertise.amqp, since a client forgets the members that the list lacks.
std::vector<Address> other_amqp_addresses(const config::Settings& settings,
                                          const message::GroupReport& group);

}  // namespace baton
