#include "broker/definitions/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/digest.h"
#include "base/error.h"
#include "broker/message/address.h"

namespace baton::definitions {
namespace {

using Action = Change::Action;

std::string describe(const Fields& before, const Fields& after) {
  std::map<std::string_view, std::pair<std::string, std::string>> values;
  for (const auto& [key, value] : before) values[key].first = value;
  for (const auto& [key, value] : after) values[key].second = value;
  std::vector<std::string> parts;
  for (const auto& [key, value] : values) {
    const auto& [old, wanted] = value;
    if (old == wanted) continue;
    if (wanted.empty()) {
      parts.push_back(fmt::format("no {}", key));
    } else if (key == "password_hash") {
      parts.emplace_back(old.empty() ? "a password" : "another password");
    } else {
      parts.push_back(
          fmt::format("{} = {:.200}{}", key, wanted, old.empty() ? "" : fmt::format(" (was {:.200})", old)));
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

// A file still has Artemis's hash after a login has replaced it, and that is no change.
void keep_rehashed(const config::Accounts& now, config::Accounts& wanted) {
  for (auto& [name, account] : wanted.users) {
    const auto known = now.users.find(name);
    if (known == now.users.end()) continue;
    if (known->second.imported_as == sha256(account.password_hash))
      account.password_hash = known->second.password_hash;
    if (known->second.password_hash == account.password_hash) account.imported_as = known->second.imported_as;
  }
}

// The definitions once the plan has been carried out.
Definitions outcome(const Definitions& now, const Definitions& wanted, bool prune) {
  Definitions result = wanted;
  std::set<std::string_view> names;
  for (const auto* by_name : {&wanted.queues, &wanted.subscriptions})
    for (const auto& [name, options] : *by_name) names.insert(queue_in(name));
  // One name cannot be on two addresses, so a queue that moves is deleted and made again.
  for (const auto section : {&Definitions::queues, &Definitions::subscriptions}) {
    for (const auto& [name, options] : now.*section)
      if (!names.contains(queue_in(name)) && (!prune || options.auto_created))
        (result.*section)[name] = options;
  }
  std::set<std::string_view> subscribed;
  for (const auto& [name, options] : result.subscriptions) subscribed.insert(split_name(name).address);
  for (const auto& [name, options] : now.topics)
    if (!prune || options.auto_created || subscribed.contains(name)) result.topics.emplace(name, options);
  if (prune) return result;
  result.policies.insert(now.policies.begin(), now.policies.end());
  result.diverts.insert(now.diverts.begin(), now.diverts.end());
  result.accounts.users.insert(now.accounts.users.begin(), now.accounts.users.end());
  result.accounts.rights.insert(now.accounts.rights.begin(), now.accounts.rights.end());
  result.gateways.insert(now.gateways.begin(), now.gateways.end());
  return result;
}

void check(const Definitions& now, const Definitions& result) {
  queues::check_no_loop(result.diverts);
  std::map<std::string, std::string> by_subject;
  for (const auto& [name, account] : result.accounts.users) {
    if (account.certificate.empty()) continue;
    if (const auto [other, added] = by_subject.emplace(config::plain_subject(account.certificate), name);
        !added)
      throw UsageError("the users {} and {} have the same certificate", other->second, name);
  }
  for (const auto& [name, gateway] : result.gateways) {
    const auto old = now.gateways.find(name);
    if (old != now.gateways.end() &&
        (old->second.order_by != gateway.order_by || old->second.pinning != gateway.pinning))
      throw UsageError(
          "the gateway {} cannot change order_by or receivers_sharing_ip_and_port: delete it first", name);
  }
}

config::QueuePolicy policy_of(const queues::Policies& policies, const std::string& name,
                              const queues::QueueOptions& options) {
  return policies.for_queue({.name = std::string(queue_in(name)),
                             .address = std::string(split_name(name).address),
                             .policy = options.policy});
}

void add_trims(const Snapshot& now, const Definitions& result, std::vector<Change>& changes) {
  queues::Policies before(now.settings);
  queues::Policies after(now.settings);
  for (const auto& [pattern, policy] : now.definitions.policies) before.set(pattern, policy);
  for (const auto& [pattern, policy] : result.policies) after.set(pattern, policy);
  for (const auto& [id, depth] : now.depths) {
    const auto& [section, name] = id;
    const auto by_name = section == Section::kQueues ? &Definitions::queues : &Definitions::subscriptions;
    if (depth == 0 || section == Section::kGateways || !(result.*by_name).contains(name)) continue;
    const config::QueuePolicy old = policy_of(before, name, (now.definitions.*by_name).at(name));
    const config::QueuePolicy next = policy_of(after, name, (result.*by_name).at(name));
    const bool expires_sooner =
        next.time_to_live > 0ms && (old.time_to_live == 0ms || next.time_to_live < old.time_to_live);
    if (!next.last_value_key.empty() && next.last_value_key != old.last_value_key) {
      changes.push_back({Action::kTrim, section, name, "it keeps only the last value of each key", depth});
    } else if (expires_sooner && next.expiry_queue.empty()) {
      changes.push_back(
          {Action::kTrim, section, name, "its messages expire sooner, and it has no expiry queue", depth});
    } else if (next.ring_size != old.ring_size && next.ring_size > 0 && depth > next.ring_size) {
      changes.push_back(
          {Action::kTrim, section, name, "its ring is smaller than its depth", depth - next.ring_size});
    }
  }
}

}  // namespace

std::string_view name_of(Action action) {
  constexpr std::array<std::string_view, 4> kNames{"delete", "create", "change", "trim"};
  return kNames.at(static_cast<std::size_t>(action));
}

std::uint64_t Plan::messages() const {
  std::uint64_t sum = 0;
  for (const Change& change : changes) sum += change.messages;
  return sum;
}

Plan make_plan(const Snapshot& now, Definitions wanted, bool prune) {
  keep_rehashed(now.definitions.accounts, wanted.accounts);
  const Definitions result = outcome(now.definitions, wanted, prune);
  check(now.definitions, result);

  Plan plan{std::move(wanted)};
  const Entries before = entries_of(now.definitions);
  const Entries after = entries_of(result);
  for (const auto& [id, fields] : before) {
    if (after.contains(id)) continue;
    const auto depth = now.depths.find(id);
    plan.changes.push_back(
        {Action::kDelete, id.first, id.second, "", depth == now.depths.end() ? 0 : depth->second});
  }
  std::ranges::reverse(plan.changes);  // Subscriptions must go before their topic.
  for (const auto& [id, fields] : after) {
    const auto old = before.find(id);
    if (old == before.end()) {
      plan.changes.push_back({Action::kCreate, id.first, id.second, describe({}, fields)});
    } else if (old->second != fields) {
      plan.changes.push_back({Action::kChange, id.first, id.second, describe(old->second, fields)});
    }
  }
  add_trims(now, result, plan.changes);
  return plan;
}

}  // namespace baton::definitions
