#include "tests/system/pair/story.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "net/event_loop.h"
#include "quorum/zookeeper_quorum.h"
#include "tests/support/ports.h"

namespace baton::test {
namespace {

Pair& started(Pair& pair) {
  pair.start();
  return pair;
}

}  // namespace

QuorumView quorum_view(const Group& group) {
  net::EventLoop loop;
  const ZooKeeperQuorum quorum(loop, {.hosts = group.zookeeper().hosts(), .group = "orders"});
  loop.run_until([&] { return quorum.view().has_value(); }, kPatience);
  return quorum.view().value();
}

std::uint64_t last_index(const Member& member) {
  return member.cli_json({"journal", "age"}).at("last_index");
}

std::string journal_summary(const Member& member) {
  const auto age = member.cli_json({"journal", "age"});
  std::string summary;
  for (const char* field : {"member_id", "journal_id", "sequence", "last_index", "last_write_at"})
    summary += fmt::format("{}={} ", field, age.at(field).dump());
  return summary;
}

testing::AssertionResult stays_waiting(Member& member) {
  Status status = member.wait_for("waiting");
  const auto waits = [&] {
    return (status = member.status()).state == "waiting" && !accepts_connections(member.amqp);
  };
  if (stays(waits, kWatchPeriod)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << member.name << " is " << status.state << ": " << status.reason;
}

testing::AssertionResult serves_with_nothing_lost(const Group& group, Producer& producer) {
  producer.wait_for_more();
  producer.finish();
  return producer.check(browse(group.amqp_addresses()));
}

BusyPair::BusyPair(GroupOptions options)
    : Pair(std::move(options)), producer(started(*this).amqp_addresses()) {}

testing::AssertionResult serves_with_nothing_lost(BusyPair& pair) {
  return serves_with_nothing_lost(pair, pair.producer);
}

Tripwire::Tripwire(Proxy& proxy, Way watched, std::function<bool(std::string_view)> matches, Way stalled) {
  proxy.when(watched, std::move(matches), [&proxy, stalled, tripped = tripped_] {
    proxy.stall(stalled);
    *tripped = true;
  });
}

void Tripwire::wait() const {
  wait_until("the awaited bytes reach the proxy", [this] { return tripped_->load(); });
}

bool carries_record(std::string_view piece) {
  return piece.find("\"incarnation\"") != std::string_view::npos;
}

void drop_and_heal(Proxy& proxy) {
  proxy.disconnect();
  proxy.heal();
}

}  // namespace baton::test
