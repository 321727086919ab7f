#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "tests/support/process.h"

namespace baton::test {

// A real ZooKeeper on loopback, which grants session timeouts from 200 ms to 60 s. Calls that take a node
// act on all nodes without one.
class ZooKeeper {
 public:
  using Node = std::optional<std::size_t>;

  static constexpr const char* kDebiansClassPath =
      "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar";

  // One node is a standalone server; three are an ensemble. Returns once it serves. `settings` are
  // further lines for zoo.cfg.
  explicit ZooKeeper(std::size_t nodes = 1, std::string class_path = kDebiansClassPath,
                     const std::string& settings = "");
  ~ZooKeeper();

  // For the `zookeeper` setting.
  [[nodiscard]] std::string hosts() const;
  [[nodiscard]] const Address& address(std::size_t node = 0) const { return servers_.at(node).address; }
  [[nodiscard]] std::size_t size() const { return servers_.size(); }

  // Starts what is stopped, and returns once it serves.
  void start(Node node = {});
  // The same, without the wait.
  void launch(Node node = {});
  // SIGKILL. The data stays, and with it the sessions.
  void stop(Node node = {});
  void freeze(Node node = {});
  void thaw(Node node = {});
  // Stops every node and deletes its data.
  void wipe();
  // Gives everyone these permissions on a znode, and nobody any other. Letters are from "rwcda".
  void set_permissions(const std::string& path, std::string_view permissions) const;

  [[nodiscard]] bool serves(std::size_t node) const { return !mode(node).empty(); }
  // Waits until an ensemble has a leader.
  [[nodiscard]] std::size_t leader() const;

 private:
  struct Server {
    Address address;
    std::filesystem::path folder;
    std::unique_ptr<Process> process;
  };

  [[nodiscard]] std::vector<std::size_t> chosen(Node node) const;
  [[nodiscard]] std::string mode(std::size_t node) const;

  std::string class_path_;
  TempDir folder_;
  std::vector<Server> servers_;
};

}  // namespace baton::test
