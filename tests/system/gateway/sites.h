#pragma once

#include <gmock/gmock.h>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "client/blocking_client.h"
#include "tests/support/group.h"

namespace baton::test {

// A standalone broker, which has the gateway secret like every member.
struct Site : Member {
  // Started, and serving. `settings` maps keys to TOML values.
  explicit Site(const std::string& site_name, const std::map<std::string, std::string>& settings = {});
};

// Debian's haproxy, which hands connections to its servers in turn.
class LoadBalancer {
 public:
  explicit LoadBalancer(const std::vector<Address>& servers);

  const Address address;

 private:
  TempDir folder_;
  std::unique_ptr<Process> process_;
};

// Runs `baton gateway VERB link ARGUMENTS`. Throws if that fails.
void gateway(const Member& member, const std::string& verb, std::vector<std::string> arguments = {});
// Creates the gateway `link`, which copies `orders` unless the options name an address.
void create_gateway(const Member& from, const Address& to, std::vector<std::string> options = {});

using GatewayCondition = std::function<bool(const nlohmann::json& status)>;
// Returns the status of `link` for which the condition held. Throws, with the last one, after kPatience.
nlohmann::json await_gateway(const Member& member, const GatewayCondition& condition);
bool drained(const nlohmann::json& status);
bool all_connected(const nlohmann::json& status);

client::BlockingClient client_of(const Member& member);

// Numbered messages in several groups.
class KeyedStream {
 public:
  static constexpr std::size_t kGroups = 40;

  // Returns once all are accepted.
  void send(const Member& to, std::size_t count);
  [[nodiscard]] std::size_t sent() const { return sent_; }
  // Whether `bodies` has each message once, and each group's in order.
  [[nodiscard]] testing::AssertionResult check(const std::vector<std::string>& bodies) const;

 private:
  std::size_t sent_ = 0;
};

}  // namespace baton::test
