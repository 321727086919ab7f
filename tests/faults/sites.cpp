#include "tests/faults/sites.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "tests/faults/clients.h"

namespace baton::faults {
namespace {

// Short, so that faults often outlast them. A failover that a busy machine causes is only one more fault.
constexpr Duration kRunSessionTimeout = 1500ms;
constexpr Duration kRunFailureTimeout = 800ms;

}  // namespace

// Failback is on only at the remote site, so that the local group stands still between faults.
Sites::Sites(bool firewalled, const std::string& zookeeper_class_path)
    : zookeeper(std::make_shared<test::ZooKeeper>(3, zookeeper_class_path)),
      local({"local", !firewalled, kRunSessionTimeout, kRunFailureTimeout, false, zookeeper}),
      remote({"remote", !firewalled, kRunSessionTimeout, kRunFailureTimeout, true, zookeeper}) {
  local.add("a", "primary");
  local.add("b");
  local.add("c");
  entrance =
      std::make_unique<test::Proxy>(std::vector{remote.add("x", "primary").gateway, remote.add("y").gateway});
  network = (firewalled ? firewalled_network : proxied_network)({&local, &remote}, *entrance);
}

void Sites::start() {
  for (const test::Group* group : {&local, &remote}) {
    for (test::Member* member : group->members()) {
      // A short log makes checkpoints common. Dead-lettering would look like a loss.
      member->set("journal.log_retention", "8KiB").set_toml("queues.max_deliveries", "0");
      disks.try_emplace(member, *member);
      member->launch();
    }
  }
  remote.wait_until_in_sync();

  std::vector<std::string> create{
      "gateway", "create", "copy", "--timeout", "1s", "--receiver", entrance->address().text()};
  for (const std::string& queue : kCopiedQueues) create.insert(create.end(), {"--address", queue});
  const test::Outcome created = local.wait_until_in_sync().cli(create);
  if (created.status != 0) throw Error("cannot create the gateway: {}", created.err);
}

void Sites::wait_for_gateway() {
  nlohmann::json status;
  const bool drained = test::eventually([&] {
    status = nlohmann::json::parse(
        local.wait_until_in_sync().cli({"gateway", "status", "copy", "--json"}).out, nullptr, false);
    return status.is_object() && status.value("backlog", 1) == 0;
  });
  if (!drained) throw Error("the gateway's backlog does not drain: {}", status.dump());
  remote.wait_until_in_sync();
}

void Sites::save_logs(const std::filesystem::path& folder) const {
  for (const test::Group* group : {&local, &remote})
    for (const test::Member* member : group->members())
      test::write_file(folder / (member->name + ".log"), member->log());
}

}  // namespace baton::faults
