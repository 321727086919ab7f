#include "broker/server/other_members.h"

namespace baton {

std::optional<core::Connector> core_connector_of(const message::FollowerReport& member) {
  const auto& address = member.client_addresses.core;
  return address ? std::optional(core::Connector{member.name, *address}) : std::nullopt;
}

std::vector<Address> other_amqp_addresses(const config::Settings& settings,
                                          const message::GroupReport& group) {
  if (!settings.ha || !settings.amqp_advertised || !group.away.empty() ||
      group.backups.size() < settings.ha->peers.size() ||
      group.standbys.size() < settings.ha->site.remote.size()) {
    return {};
  }
  std::vector<Address> addresses;
  for (const auto* followers : {&group.backups, &group.standbys}) {
    for (const message::FollowerReport& follower : *followers) {
      if (!follower.client_addresses.amqp) return {};
      addresses.push_back(*follower.client_addresses.amqp);
    }
  }
  return addresses;
}

}  // namespace baton
