#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "broker/definitions/definitions.h"
#include "config/table.h"

namespace baton::definitions {
namespace {

using config::toml_list;
using config::toml_string;

void add_text(Fields& fields, std::string_view key, const std::string& text) {
  if (!text.empty()) fields.emplace_back(key, toml_string(text));
}

Fields fields_of(const config::PolicyChange& policy) {
  using Field = config::PolicyField;
  constexpr std::size_t kMostDigits = 18;  // TOML's numbers are signed.
  Fields fields;
  for (const Field& field : config::policy_fields()) {
    if (!field.is_set(policy)) continue;
    const std::string text = field.text(policy);
    const bool bare = field.value == "true|false" ||
                      std::holds_alternative<Field::Slot<double>>(field.slot) ||
                      (field.value == "N" && text.size() <= kMostDigits);
    fields.emplace_back(field.name, bare ? text : toml_string(text));
  }
  return fields;
}

Fields fields_of(const queues::QueueOptions& queue) {
  Fields fields = fields_of(queue.policy);
  add_text(fields, "selector", queue.selector);
  add_text(fields, "no_local", queue.ignored_sender);
  if (!queue.shared) fields.emplace_back("shared", "false");
  if (queue.auto_created) fields.emplace_back("auto_created", "true");
  return fields;
}

Fields fields_of(const queues::Divert& divert) {
  Fields fields{{"from", toml_string(divert.from)}, {"to", toml_string(divert.to)}};
  add_text(fields, "selector", divert.selector);
  if (divert.exclusive) fields.emplace_back("exclusive", "true");
  if (divert.kind != AddressKind::kAny)
    add_text(fields, "kind", divert.kind == AddressKind::kQueue ? "queue" : "topic");
  return fields;
}

Fields fields_of(const config::Account& account) {
  Fields fields;
  add_text(fields, "password_hash", account.password_hash);
  add_text(fields, "certificate", account.certificate);
  fields.emplace_back("roles", toml_list(account.roles));
  return fields;
}

Fields fields_of(const config::Grants& grants) {
  Fields fields;
  for (std::size_t i = 0; i < grants.size(); ++i)
    if (!grants.at(i).empty()) fields.emplace_back(config::kRightNames.at(i), toml_list(grants.at(i)));
  return fields;
}

Fields fields_of(const gateway::SenderSettings& gateway) {
  std::vector<std::string> receivers;
  receivers.reserve(gateway.receivers.size());
  for (const Address& receiver : gateway.receivers) receivers.push_back(receiver.text());
  return {{"receivers", toml_list(receivers)},
          {"addresses", toml_list(gateway.addresses)},
          {"dispatcher_threads", std::to_string(gateway.dispatcher_threads)},
          {"order_by", toml_string(name_of(gateway.order_by))},
          {"receivers_sharing_ip_and_port", fmt::format("{}", gateway.pinning)},
          {"batch_size", std::to_string(gateway.batch_size)},
          {"linger", toml_string(config::exact_duration(gateway.linger))},
          {"timeout", toml_string(config::exact_duration(gateway.timeout))},
          {"repin_after", toml_string(config::exact_duration(gateway.repin_after))},
          {"max_backlog", toml_string(config::exact_bytes(gateway.max_backlog_bytes))},
          {"relay", fmt::format("{}", gateway.relay)}};
}

}  // namespace

std::string_view name_of(Section section) {
  constexpr std::array<std::string_view, 8> kNames{"policies", "queues", "topics", "subscriptions",
                                                   "diverts",  "users",  "rights", "gateways"};
  return kNames.at(static_cast<std::size_t>(section));
}

Entries entries_of(const Definitions& definitions) {
  Entries entries;
  const auto add = [&](Section section, const auto& by_name) {
    for (const auto& [name, value] : by_name) entries[{section, name}] = fields_of(value);
  };
  add(Section::kPolicies, definitions.policies);
  add(Section::kQueues, definitions.queues);
  add(Section::kTopics, definitions.topics);
  add(Section::kSubscriptions, definitions.subscriptions);
  add(Section::kDiverts, definitions.diverts);
  add(Section::kUsers, definitions.accounts.users);
  add(Section::kRights, definitions.accounts.rights);
  add(Section::kGateways, definitions.gateways);
  return entries;
}

std::string text_of(const Definitions& definitions) {
  std::string text = "# Baton's definitions, for `baton definitions apply`.\nformat = 1\n";
  for (const auto& [id, fields] : entries_of(definitions)) {
    text += fmt::format("\n[{}.{}]\n", name_of(id.first), toml_string(id.second));
    for (const auto& [key, value] : fields) text += fmt::format("{} = {}\n", key, value);
  }
  return text;
}

}  // namespace baton::definitions
