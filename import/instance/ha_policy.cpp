#include <algorithm>
#include <cctype>

#include "config/settings.h"
#include "import/instance/parts.h"
#include "import/instance/transport.h"

namespace baton::instance_import {
namespace {

constexpr std::uint16_t kMemberPort = 7450;

std::optional<Address> connector_address(const Element& core, const Element& reference) {
  for (const Element* connector : core.all("connectors", "connector")) {
    if (connector->text_of("@name") != reference.text() || !connector->missing_property.empty()) continue;
    const auto transport = Transport::parse(*connector);
    if (transport && !config::is_wildcard(transport->address.host)) return transport->address;
  }
  return std::nullopt;
}

// The cluster connection is the only place that names this member and the others.
void import_members(const Element& core, toml::table& ha, Draft& draft) {
  std::optional<Address> own;
  std::set<std::string> peers;
  const auto connections = core.all("cluster-connections", "cluster-connection");
  for (const Element* connection : connections) {
    if (const Element* reference = connection->find("connector-ref"); reference != nullptr && !own)
      own = connector_address(core, *reference);
    for (const Element* reference : connection->all("static-connectors", "connector-ref"))
      if (const auto peer = connector_address(core, *reference))
        peers.insert(Address{peer->host, kMemberPort}.text());
    draft.not_needed(*connection,
                     "members find each other through ZooKeeper and ha.peers. If it also joins several live "
                     "brokers, move all their clients to one group");
  }
  // Connectors were opened above, and this covers their unused parts too.
  for (const Element* connectors : core.all("connectors"))
    draft.not_needed(*connectors, "[advertise] and ha.peers take their place");

  table_at(draft.settings, {"listen"}).insert("member", Address{"0.0.0.0", kMemberPort}.text());
  if (own) {
    toml::table& advertise = table_at(draft.settings, {"advertise"});
    const std::string member = Address{own->host, kMemberPort}.text();
    advertise.insert("member", member);
    if (draft.settings["listen"]["core"]) {
      const Address bound = *Address::parse(draft.settings["listen"]["core"].value_or(std::string()));
      advertise.insert("core", Address{own->host, bound.port}.text());
    }
    if (peers.size() > peers.count(member)) peers.insert(member);
    if (peers.size() == 1) peers.clear();
  } else {
    draft.report.steps.emplace_back(
        "Set advertise.core and advertise.member to the addresses by which others reach this member");
  }
  draft.report.steps.emplace_back(
      peers.empty()
          ? "Replace the placeholder in ha.peers with the other member's host and member port"
          : "Check that ha.peers, taken from the cluster's connectors, lists only this group's members");
  if (peers.empty()) peers.insert(Address{"other-member.invalid", kMemberPort}.text());
  ha.insert("peers", array_of(peers));
}

void import_lock_manager(const Element& manager, toml::table& ha, Draft& draft) {
  for (const Element* property : manager.all("properties", "property")) {
    const std::string key = property->text_of("@key");
    if (key == "connect-string") {
      draft.carried(*property, "ha." + set_field(ha, "zookeeper", property->required("@value").text()));
    } else if (key == "session-ms") {
      draft.carried(*property, "ha." + set_field(ha, "session_timeout",
                                                 fmt::format("{}ms", property->required("@value").number())));
    } else {
      draft.not_needed(*property,
                       key + ": Baton has its own ZooKeeper client, and keeps its znodes under /baton");
    }
  }
  if (const Element* type = manager.find("class-name"))
    draft.not_needed(*type, "Baton always uses ZooKeeper");
}

void import_role(const Element& core, const Element& policy, bool primary, Draft& draft) {
  toml::table& ha = table_at(draft.settings, {"ha"});
  draft.carried(policy, "ha." + set_field(ha, "role", primary ? "primary" : "backup") +
                            ". Each member has its own copy of the journal");
  ha.insert("group", "artemis");
  ha.insert("secret_file", "group.secret");
  if (const Element* group = policy.find("group-name"); group != nullptr && !group->text().empty()) {
    std::string name = group->text();
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, '-');
    draft.carried(*group, "ha." + set_field(ha, "group", name));
  }
  if (const Element* failback = policy.find("allow-failback"))
    draft.carried(*failback, "ha." + set_field(ha, "failback", failback->boolean()));
  if (const Element* manager = policy.find("manager")) import_lock_manager(*manager, ha, draft);
  if (ha.insert("zookeeper", "zookeeper.invalid:2181").second)
    draft.report.steps.emplace_back("Replace the placeholder in ha.zookeeper with your ZooKeeper servers");
  import_members(core, ha, draft);
  draft.report.steps.push_back(fmt::format(
      "Give the other member a copy of these files, with the same group.secret. In its baton.toml, set "
      "ha.role = \"{}\" and its own name and [advertise]. On the same machine it also needs its own ports",
      primary ? "backup" : "primary"));
}

}  // namespace

void import_ha_policy(const Element& core, Draft& draft) {
  for (const std::string_view kind : {"replication", "shared-store"})
    for (const Element* policy : core.all("ha-policy", kind))
      for (const std::string_view role : {"primary", "master", "backup", "slave"})
        if (const Element* element = draft.settings.contains("ha") ? nullptr : policy->find(role))
          import_role(core, *element, role == "primary" || role == "master", draft);
}

}  // namespace baton::instance_import
