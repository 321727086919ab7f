#include "config/reload.h"

#include <algorithm>
#include <set>

#include "base/error.h"

namespace baton::config {
namespace {

// Calls `visit` with the key, the running value and the file's value of each setting that can change while a
// member runs. Any other needs a restart. MemberProcess::apply_settings() passes these on to their users.
template <typename Visit>
void for_each_changeable(Settings& to, const Settings& from, const Visit& visit) {
  visit("log.level", to.log.level, from.log.level);
  visit("log.format", to.log.json, from.log.json);
  visit("log.connections", to.log.connections, from.log.connections);
  visit("security.admin_hosts", to.security.admin_hosts, from.security.admin_hosts);
  visit("gateway.secret", to.gateway.secret, from.gateway.secret);
  visit("gateway.old_secret", to.gateway.old_secret, from.gateway.old_secret);
  if (to.ha && from.ha) {
    visit("ha.secret", to.ha->secret, from.ha->secret);
    visit("ha.old_secret", to.ha->old_secret, from.ha->old_secret);
    visit("journal.checkpoint_rate", to.journal.checkpoint_rate, from.journal.checkpoint_rate);
  }
  if (to.ha && from.ha && !to.ha->standalone() && !from.ha->standalone()) {
    visit("ha.zookeeper_secret", to.ha->zookeeper_secret, from.ha->zookeeper_secret);
    visit("ha.old_zookeeper_secret", to.ha->old_zookeeper_secret, from.ha->old_zookeeper_secret);
    visit("ha.failback", to.ha->failback, from.ha->failback);
    visit("ha.require_backup", to.ha->require_backup, from.ha->require_backup);
    visit("ha.min_copies", to.ha->min_copies, from.ha->min_copies);
  }

  const auto limit = [&](const std::string& name, auto Limits::* field) {
    visit("limits." + name, to.broker.limits.*field, from.broker.limits.*field);
  };
  limit("max_message_size", &Limits::max_message_size);
  limit("max_transaction_size", &Limits::max_transaction_size);
  limit("max_connections", &Limits::max_connections);
  limit("max_links", &Limits::max_links);
  limit("max_unsettled", &Limits::max_unsettled);
  limit("max_queues", &Limits::max_queues);
  limit("max_unread_output", &Limits::max_unread_output);
  limit("handshake_timeout", &Limits::handshake_timeout);
  limit("idle_timeout", &Limits::idle_timeout);

  QueueSettings& queues = to.broker.queues;
  const QueueSettings& written = from.broker.queues;
  visit("queues.auto_create", queues.auto_create, written.auto_create);
  visit("queues.topic_by_default", queues.topic_by_default, written.topic_by_default);
  visit("queues.wildcards_match_queues", queues.wildcards_match_queues, written.wildcards_match_queues);
  visit("queues.queue_sends_reach_topics", queues.queue_sends_reach_topics, written.queue_sends_reach_topics);
  for (const PolicyField& field : policy_fields()) {
    if (field.is_for_addresses()) continue;
    std::visit(
        [&](const auto& slot) {
          visit("queues." + std::string(field.name), queues.policy.*slot.in_policy,
                written.policy.*slot.in_policy);
        },
        field.slot);
  }
}

// The files are compared rather than the structs, so that no key can be overlooked.
std::set<std::string> keys_that_differ(const Settings& one, const Settings& other) {
  std::vector<std::pair<std::string, std::string>> differences;
  std::ranges::set_symmetric_difference(one.digests, other.digests, std::back_inserter(differences));
  std::set<std::string> keys;
  for (const auto& [key, digest] : differences) keys.insert(key);
  return keys;
}

}  // namespace

Reload reload(const Settings& running, const Settings& loaded) {
  Reload result{running};
  std::set<std::string> waiting = keys_that_differ(running, loaded);
  for_each_changeable(result.settings, loaded, [&](const std::string& key, auto& value, const auto& written) {
    if (value != written) result.applied.push_back(key);
    value = written;
    waiting.erase(key);
    if (key.ends_with("secret")) waiting.erase(key + "_file");
  });
  if (const auto missing = missing_secret(result.settings))
    throw UsageError(
        "{}: {} cannot be left empty before a restart, since its port is still open beyond this machine",
        loaded.file.string(), *missing);
  result.settings.warnings = loaded.warnings;

  // Writing a value in another way, or writing out a default, changes nothing.
  Settings after_restart = loaded;
  after_restart.digests = running.digests;
  if (after_restart != result.settings) result.needs_restart.assign(waiting.begin(), waiting.end());
  return result;
}

std::vector<std::string> changeable_keys() {
  Settings member{.ha = HaSettings{}};
  std::vector<std::string> keys;
  for_each_changeable(member, member,
                      [&keys](const std::string& key, const auto& /*value*/, const auto& /*written*/) {
                        keys.push_back(key);
                      });
  return keys;
}

}  // namespace baton::config
