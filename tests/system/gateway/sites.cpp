#include "tests/system/gateway/sites.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "tests/support/ports.h"

namespace baton::test {

Site::Site(const std::string& site_name, const std::map<std::string, std::string>& settings)
    : Member(site_name) {
  for (const auto& [key, value] : settings) set_toml(key, value);
  start();
  wait_until_serving();
}

LoadBalancer::LoadBalancer(const std::vector<Address>& servers) : address(free_address()) {
  // No retries, so that a member that is not live shows as it does behind most balancers: as a closed
  // connection.
  std::string settings = fmt::format(
      "global\n nbthread 1\n maxconn 200\n"
      "listen gateway\n mode tcp\n bind {}\n balance roundrobin\n retries 0\n"
      " timeout connect 60s\n timeout client 60s\n timeout server 60s\n",
      address.text());
  for (const Address& server : servers)
    settings += fmt::format(" server port-{} {}\n", server.port, server.text());
  write_file(folder_ / "haproxy.cfg", settings);
  process_ = std::make_unique<Process>(Command{{"/usr/sbin/haproxy", "-db", "-f", folder_ / "haproxy.cfg"}});
  wait_until("haproxy listens", [this] {
    if (!process_->running()) throw Error("haproxy ended: {}", process_->err());
    return accepts_connections(address);
  });
}

void gateway(const Member& member, const std::string& verb, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"gateway", verb, "link"});
  const Outcome outcome = member.cli(std::move(arguments));
  if (outcome.status != 0) throw Error("gateway {} failed: {}", verb, outcome.err);
}

void create_gateway(const Member& from, const Address& to, std::vector<std::string> options) {
  if (std::ranges::count(options, "--address") == 0) options.insert(options.end(), {"--address", "orders"});
  options.insert(options.end(), {"--receiver", to.text()});
  gateway(from, "create", std::move(options));
}

nlohmann::json await_gateway(const Member& member, const GatewayCondition& condition) {
  nlohmann::json status;
  const bool held = eventually([&] {
    status = member.get("/api/gateways/link");
    return !status.empty() && condition(status);
  });
  if (!held) throw Error("the gateway of {} did not get there: {}", member.name, status.dump(1));
  return status;
}

bool drained(const nlohmann::json& status) { return status.at("backlog") == 0; }

bool all_connected(const nlohmann::json& status) {
  return std::ranges::all_of(status.at("dispatchers"),
                             [](const auto& each) { return each.at("state") == "connected"; });
}

client::BlockingClient client_of(const Member& member) {
  return client::BlockingClient({.urls = client::parse_urls(member.url())}, kPatience);
}

void KeyedStream::send(const Member& to, std::size_t count) {
  std::vector<client::Message> messages;
  for (; count > 0; --count, ++sent_)
    messages.push_back(
        {.body = std::to_string(sent_), .group_id = "group-" + std::to_string(sent_ % kGroups)});
  for (const client::Result& result : client_of(to).send_all("orders", messages)) {
    if (!result.accepted()) throw Error("{} did not accept a message", to.name);
  }
}

testing::AssertionResult KeyedStream::check(const std::vector<std::string>& bodies) const {
  std::array<std::size_t, kGroups> seen{};
  for (const std::string& body : bodies) {
    const std::size_t number = std::stoul(body);
    const std::size_t due = seen.at(number % kGroups)++ * kGroups + number % kGroups;
    if (number != due) return testing::AssertionFailure() << number << " came where " << due << " was due";
  }
  if (bodies.size() != sent_) return testing::AssertionFailure() << bodies.size() << " came of " << sent_;
  return testing::AssertionSuccess();
}

}  // namespace baton::test
