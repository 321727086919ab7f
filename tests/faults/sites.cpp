#include "tests/faults/sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "tests/faults/queues.h"
#include "tests/faults/status.h"

namespace baton::faults {
namespace {

// Short, so that faults often outlast them. A failover that a busy machine causes is only one more fault.
constexpr Duration kRunSessionTimeout = 1500ms;
constexpr Duration kRunFailureTimeout = 800ms;
constexpr Duration kLongestProbation = 15s;

}  // namespace

// Failback is on only at the remote site, so that east and west stand still between faults.
Sites::Sites(const Shape& wanted, const std::string& zookeeper_class_path)
    : shape(wanted),
      zookeeper(std::make_shared<test::ZooKeeper>(3, zookeeper_class_path)),
      east({"local", !shape.firewalled, kRunSessionTimeout, kRunFailureTimeout, false, zookeeper}),
      west({"local", !shape.firewalled, kRunSessionTimeout, kRunFailureTimeout, false,
            shape.standby == StandbySite::kPair ? std::make_shared<test::ZooKeeper>(1, zookeeper_class_path)
                                                : zookeeper}),
      remote({"remote", !shape.firewalled, kRunSessionTimeout, kRunFailureTimeout, true, zookeeper}) {
  east.add("a", "primary");
  east.add("b");
  if (!upgrading_) east.add("c");
  if (shape.standby == StandbySite::kPair) {
    west.add("d", "primary");
    west.add("e");
  } else if (shape.standby == StandbySite::kStandalone) {
    west.add("d").unset("ha.zookeeper").unset("ha.role").unset("ha.peers").unset("ha.failback");
  }
  entrance =
      std::make_unique<test::Proxy>(std::vector{remote.add("x", "primary").gateway, remote.add("y").gateway});
  network = (shape.firewalled ? firewalled_network : proxied_network)(
      {{&east, &west, &remote}, east.members(), west.members(), *entrance});
  if (shape.standby != StandbySite::kNone) join_sites();
}

void Sites::join_sites() {
  for (test::Member* member : members()) {
    const test::Group& site = site_of(*member);
    nlohmann::json others;
    for (const test::Member* other : (&site == &east ? west : east).members())
      others.push_back(network->address_between_sites(*other).text());
    member->set("ha.site.name", name_of(site)).set_toml("ha.site.remote", others.dump());
    if (&site == &west) member->set_toml("ha.site.start_as_standby", "true");
  }
}

void Sites::start() {
  for (const test::Group* group : {&east, &west, &remote}) {
    for (test::Member* member : group->members()) {
      // A short log makes checkpoints common. Dead-lettering would look like a loss.
      member->set("journal.log_retention", "8KiB").set_toml("queues.max_deliveries", "0");
      install(*member, upgrading_);
      disks.try_emplace(member, *member);
      member->launch();
    }
  }
  remote.wait_until_in_sync();

  std::vector<std::string> create{
      "gateway", "create", "copy", "--timeout", "1s", "--receiver", entrance->address().text()};
  for (const std::string& queue : kCopiedQueues) create.insert(create.end(), {"--address", queue});
  command(wait_until_whole(), create);
}

void Sites::define_level_2() {
  const test::Member& live = wait_until_whole();
  command(live, {"policy", "set", kLastValueQueue, "--last-value-key", kLastValueProperty});
  command(live,
          {"divert", "create", "copy", "--from", kDivertedQueue, "--to", kDivertTarget, "--kind", "queue"});
}

void Sites::command(const test::Member& member, const std::vector<std::string>& arguments) {
  test::Outcome outcome;
  if (!test::eventually([&] { return (outcome = member.cli(arguments)).status == 0; }))
    throw Error("`baton {}` fails through {}: {}", fmt::join(arguments, " "), member.name, outcome.err);
}

void Sites::install(test::Member& member, bool first_release) {
  member.set_program(first_release ? shape.upgrade_from : test::built_program("baton"));
  if (first_release) {
    old_.insert(&member);
    member.unset("listen.core").unset("limits").unset("ha.min_copies").unset("io_threads");
    return;
  }
  old_.erase(&member);
  // With this limit, the largest messages are streamed.
  member.set("listen.core", member.amqp.text()).set("limits.max_message_size", "256MiB");
  if (&site_of(member) != &east) return;
  member.set_toml("ha.min_copies", std::to_string(shape.min_copies));
  member.set_toml("io_threads", std::to_string(shape.io_threads));
}

void Sites::upgrade_the_rest() {
  for (test::Group* group : {&east, &remote}) {
    for (test::Member* member : group->members()) {
      if (!runs_first_release(*member)) continue;
      member->stop();
      install(*member, /*first_release=*/false);
      member->launch();
      group->wait_until_in_sync();
    }
  }
  upgrading_ = false;
}

test::Member& Sites::wait_until_whole() {
  // The first release's status does not count the copies.
  if (upgrading_) return east.wait_until_in_sync();
  test::Member* live = nullptr;
  const auto whole = [&] { return (live = live_if_whole()) != nullptr; };
  if (test::eventually(whole, kLongestProbation)) return *live;
  end_probation();
  test::wait_until("one member serves, and every other is in sync or stands by", whole);
  return *live;
}

// On a busy machine, a backup may never keep up for long enough. A new live member holds nothing against it.
void Sites::end_probation() {
  for (const test::Member* member : members()) {
    if (status_of(*member).value("reason", "").find("has been slow or silent") == std::string::npos) continue;
    ++probations_ended_;
    return command(*member, {"switchover"});
  }
}

test::Member* Sites::live_if_whole() const {
  std::map<test::Member*, nlohmann::json> statuses;
  for (test::Member* member : members()) statuses[member] = status_of(*member);
  const auto live =
      std::ranges::find_if(statuses, [](auto& each) { return each.second.value("serving", false); });
  if (live == statuses.end()) return nullptr;
  const test::Group& site = site_of(*live->first);
  if (live->second.at("copies") != site.members().size()) return nullptr;
  for (const auto& [member, status] : statuses) {
    if (member == live->first) continue;
    const std::string state = status.value("state", "");
    const bool settled = &site_of(*member) == &site
                             ? state == "in-sync" && status.at("sequence") == live->second.at("sequence")
                             : state == "standby" && status.at("ready") == true;
    if (!settled) return nullptr;
  }
  return live->first;
}

void Sites::wait_for_gateway() {
  nlohmann::json status;
  const bool drained = test::eventually([&] {
    status = nlohmann::json::parse(wait_until_whole().cli({"gateway", "status", "copy", "--json"}).out,
                                   nullptr, false);
    return status.is_object() && status.value("backlog", 1) == 0;
  });
  if (!drained) throw Error("the gateway's backlog does not drain: {}", status.dump());
  remote.wait_until_in_sync();
}

std::map<std::string, std::uint64_t> Sites::wait_for_standby(const test::Member& live) const {
  const auto last_index = [](const test::Member& member) {
    return status_of(member).value("last_index", std::uint64_t{0});
  };
  const std::uint64_t goal = last_index(live);
  if (goal == 0) throw Error("{} does not say how far its journal goes", live.name);
  std::map<std::string, std::uint64_t> lag;
  std::ignore = test::eventually([&] {
    for (const test::Member* member : members())
      if (&site_of(*member) != &site_of(live)) lag[member->name] = goal - std::min(goal, last_index(*member));
    return std::ranges::all_of(lag, [](const auto& each) { return each.second == 0; });
  });
  return lag;
}

std::vector<test::Member*> Sites::members() const {
  std::vector<test::Member*> all = east.members();
  std::ranges::copy(west.members(), std::back_inserter(all));
  return all;
}

std::vector<Address> Sites::amqp_addresses() const {
  std::vector<Address> all = east.amqp_addresses();
  std::ranges::copy(west.amqp_addresses(), std::back_inserter(all));
  return all;
}

const test::Group& Sites::site_of(const test::Member& member) const {
  for (const test::Group* site : {&east, &west})
    if (std::ranges::count(site->members(), &member) != 0) return *site;
  return remote;
}

std::string Sites::describe() const {
  std::string lines;
  for (const test::Group* group : {&east, &west, &remote}) {
    for (const test::Member* member : group->members()) {
      const nlohmann::json status = status_of(*member);
      lines += fmt::format("\n  {} is {}: {}", member->name, status.value("state", "silent"),
                           status.value("reason", ""));
    }
  }
  return lines;
}

void Sites::save_logs(const std::filesystem::path& folder) const {
  for (const test::Group* group : {&east, &west, &remote})
    for (const test::Member* member : group->members())
      test::write_file(folder / (member->name + ".log"), member->log());
}

}  // namespace baton::faults
