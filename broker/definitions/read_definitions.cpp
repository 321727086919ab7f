#include <set>
#include <tuple>

#include "base/error.h"
#include "broker/definitions/definitions.h"
#include "broker/gateway/sender_fields.h"
#include "broker/message/address.h"
#include "broker/message/payload.h"
#include "config/read_broker_settings.h"
#include "config/table.h"

namespace baton::definitions {
namespace {

using Toml = config::Table;

// Calls `read` with each table of the section. What it throws becomes that table's problem.
template <typename Read>
void for_each_table(Toml& top, Section section, const Read& read) {
  Toml all = top.table(name_of(section));
  for (const std::string& name : all.keys()) {
    Toml table = all.table(name);
    try {
      read(name, table);
    } catch (const Error& error) {
      all.refuse(name, error.what());
    }
  }
}

void throw_if(const std::string& problem) {
  if (!problem.empty()) throw UsageError("{}", problem);
}

std::string read_selector(Toml& table) {
  std::string selector = table.verbatim("selector").value_or("");
  try {
    if (!selector.empty()) std::ignore = compile_selector(selector);
  } catch (const Error& error) {
    table.refuse("selector", error.what());
  }
  return selector;
}

queues::QueueOptions read_queue(Toml& table, bool subscription) {
  queues::QueueOptions queue{config::read_policy(table, false), read_selector(table)};
  if (subscription) queue.ignored_sender = table.verbatim("no_local").value_or("");
  if (subscription) queue.shared = table.boolean("shared").value_or(true);
  queue.auto_created = table.boolean("auto_created").value_or(false);
  queues::check_policy(queue.policy, false, kHighestFeatureLevel);
  return queue;
}

void check_address(std::string_view address) {
  check_plain_name(address);
  if (is_temporary(address))
    throw UsageError("names that start with '{}' are for temporary addresses", kTemporaryPrefix);
}

void read_queues(Toml& top, Definitions& out) {
  for_each_table(top, Section::kTopics, [&](const std::string& name, Toml& table) {
    out.topics[name].auto_created = table.boolean("auto_created").value_or(false);
    check_address(name);
    refuse_pattern(name);
  });
  std::set<std::string> taken;
  for (const Section section : {Section::kQueues, Section::kSubscriptions}) {
    const bool subscription = section == Section::kSubscriptions;
    for_each_table(top, section, [&](const std::string& name, Toml& table) {
      const queues::QueueOptions options = read_queue(table, subscription);
      const std::string address(split_whole_name(name).address);
      const std::string queue(queue_in(name));
      check_address(address);
      check_plain_name(queue);
      if (subscription && address == name) throw UsageError("name a subscription as \"TOPIC::NAME\"");
      if (!taken.insert(queue).second)
        throw UsageError("another queue or subscription is named '{}' too", queue);
      (subscription ? out.subscriptions[name] : out.queues[address == queue ? queue : name]) = options;
      if (subscription && !is_pattern(address)) out.topics.try_emplace(address);
    });
  }
}

queues::Divert read_divert(const std::string& name, Toml& table) {
  queues::Divert divert{table.text("from").value_or(""), table.text("to").value_or(""), read_selector(table),
                        table.boolean("exclusive").value_or(false)};
  if (const auto kind = table.choice("kind", {"queue", "topic"}))
    divert.kind = kind == "queue" ? AddressKind::kQueue : AddressKind::kTopic;
  if (divert.from.empty() || divert.to.empty()) throw UsageError("a divert needs `from` and `to`");
  queues::check_divert(name, divert);
  return divert;
}

gateway::SenderSettings read_gateway(const std::string& name, Toml& table) {
  std::vector<std::string> keys = gateway::changeable_fields();
  keys.insert(keys.end(), {"order_by", "receivers_sharing_ip_and_port"});
  NamedValues::Values values{{"name", {name}}};
  for (const std::string& key : keys) {
    if (table.is_list(key)) {
      values[key] = table.texts(key);
    } else if (const auto text = table.scalar(key)) {
      values[key] = {*text};
    }
  }
  gateway::SenderSettings settings = gateway::read_new_settings(NamedValues(values));
  settings.check();
  return settings;
}

}  // namespace

Definitions read_definitions(std::string_view text, const std::string& file) {
  if (text.size() > kMaxFileBytes) throw UsageError("{} has more than {} bytes", file, kMaxFileBytes);
  Toml top = Toml::parse(text, file);
  if (const auto format = top.number("format"); format && *format != 1)
    throw UsageError("{} has format {}, and this Baton reads only 1", file, *format);

  Definitions out;
  for_each_table(top, Section::kPolicies, [&](const std::string& pattern, Toml& table) {
    queues::check_policy(out.policies[pattern] = config::read_policy(table, true), true,
                         kHighestFeatureLevel);
    check_plain_name(pattern);
    throw_if(config::pattern_problem(pattern));
  });
  read_queues(top, out);
  for_each_table(top, Section::kDiverts,
                 [&](const std::string& name, Toml& table) { out.diverts[name] = read_divert(name, table); });
  for_each_table(top, Section::kUsers, [&](const std::string& name, Toml& table) {
    const config::Account& account =
        out.accounts.users[name] = {table.text("password_hash").value_or(""),
                                    table.text("certificate").value_or(""), table.texts("roles")};
    throw_if(config::account_problem(name, account));
  });
  for_each_table(top, Section::kRights, [&](const std::string& pattern, Toml& table) {
    config::Grants& grants = out.accounts.rights[pattern];
    for (std::size_t i = 0; i < grants.size(); ++i) grants.at(i) = table.texts(config::kRightNames.at(i));
    throw_if(config::grants_problem(pattern, grants));
  });
  for_each_table(top, Section::kGateways, [&](const std::string& name, Toml& table) {
    out.gateways[name] = read_gateway(name, table);
  });
  top.check();
  return out;
}

}  // namespace baton::definitions
