#include "tests/support/zookeeper.h"

#include <zookeeper/zookeeper.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "tests/support/ports.h"
#include "tests/support/socket.h"

namespace baton::test {
namespace {

// No sync, since tests kill the process and not the machine.
constexpr std::string_view kZooKeeperSettings = R"(tickTime=100
initLimit=50
syncLimit=30
maxSessionTimeout=60000
maxClientCnxns=0
clientPortAddress=127.0.0.1
admin.enableServer=false
preAllocSize=64
forceSync=no
metricsProvider.className=org.apache.zookeeper.metrics.impl.NullMetricsProvider
)";

Command zookeeper_command(const std::string& class_path, const std::filesystem::path& folder, bool ensemble) {
  return {.arguments = {"java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
                        "-Dzookeeper.jmx.log4j.disable=true",
                        "-Dzookeeper.leaderConnectDelayDuringRetryMs=50",
                        "-Dzookeeper.fastleader.maxNotificationInterval=500",
                        "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", class_path,
                        ensemble ? "org.apache.zookeeper.server.quorum.QuorumPeerMain"
                                 : "org.apache.zookeeper.server.ZooKeeperServerMain",
                        folder / "zoo.cfg"}};
}

}  // namespace

ZooKeeper::ZooKeeper(std::size_t nodes, std::string class_path, const std::string& settings)
    : class_path_(std::move(class_path)) {
  std::string ensemble;
  for (std::size_t node = 0; nodes > 1 && node < nodes; ++node)
    ensemble += fmt::format("server.{}={}:{}\n", node + 1, free_address().text(), free_address().port);
  for (std::size_t node = 0; node < nodes; ++node) {
    const Server& server = servers_.emplace_back(Server{free_address(), folder_ / std::to_string(node)});
    write_file(server.folder / "zoo.cfg",
               fmt::format("{}{}{}dataDir={}\nclientPort={}\n", kZooKeeperSettings, settings, ensemble,
                           (server.folder / "data").string(), server.address.port));
  }
  start();
}

ZooKeeper::~ZooKeeper() {
  for (const Server& server : servers_) show_on_failure("ZooKeeper", server.folder / "log");
}

std::string ZooKeeper::hosts() const {
  std::string list;
  for (const Server& server : servers_) list += (list.empty() ? "" : ",") + server.address.text();
  return list;
}

void ZooKeeper::start(Node node) {
  launch(node);
  for (const std::size_t index : chosen(node)) {
    wait_until("ZooKeeper serves", [&] {
      Process& process = *servers_[index].process;
      if (!process.running()) throw Error("ZooKeeper ended with {}:\n{}", process.wait(), process.err());
      return serves(index);
    });
  }
}

void ZooKeeper::launch(Node node) {
  for (const std::size_t index : chosen(node)) {
    Server& server = servers_[index];
    if (server.process) continue;
    write_file(server.folder / "data/myid", std::to_string(index + 1));
    server.process = std::make_unique<Process>(zookeeper_command(class_path_, server.folder, size() > 1),
                                               server.folder / "log");
  }
}

void ZooKeeper::stop(Node node) {
  for (const std::size_t index : chosen(node)) servers_[index].process.reset();
}

void ZooKeeper::freeze(Node node) {
  for (const std::size_t index : chosen(node))
    if (servers_[index].process) servers_[index].process->freeze();
}

void ZooKeeper::thaw(Node node) {
  for (const std::size_t index : chosen(node))
    if (servers_[index].process) servers_[index].process->thaw();
}

void ZooKeeper::wipe() {
  stop();
  for (const Server& server : servers_) std::filesystem::remove_all(server.folder / "data");
}

void ZooKeeper::set_permissions(const std::string& path, std::string_view permissions) const {
  ACL entry{0, ZOO_ANYONE_ID_UNSAFE};
  // The letters are in the order of ZooKeeper's bits.
  for (const char letter : permissions) entry.perms |= 1 << std::string_view("rwcda").find(letter);
  const ACL_vector acl{1, &entry};
  zoo_set_debug_level(ZooLogLevel{});
  zhandle_t* handle = zookeeper_init(hosts().c_str(), nullptr, 30'000, nullptr, nullptr, 0);
  const int result = zoo_set_acl(handle, path.c_str(), -1, &acl);
  zookeeper_close(handle);
  if (result != ZOK) throw Error("cannot set the ACL of {}: {}", path, zerror(result));
}

std::size_t ZooKeeper::leader() const {
  std::size_t node = 0;
  wait_until("ZooKeeper has a leader", [&] { return mode(++node % size()) == "leader"; });
  return node % size();
}

std::vector<std::size_t> ZooKeeper::chosen(Node node) const {
  std::vector<std::size_t> nodes(node ? 1 : size());
  std::iota(nodes.begin(), nodes.end(), node.value_or(0));
  return nodes;
}

std::string ZooKeeper::mode(std::size_t node) const {
  const Socket socket = Socket::connect(address(node));
  if (!socket || !socket.write("srvr")) return {};
  const std::string answer = socket.read_to_end(1s).value_or("");
  constexpr std::string_view kLabel = "Mode: ";
  const auto label = answer.find(kLabel);
  if (label == std::string::npos) return {};
  const auto first = label + kLabel.size();
  return answer.substr(first, answer.find('\n', first) - first);
}

}  // namespace baton::test
