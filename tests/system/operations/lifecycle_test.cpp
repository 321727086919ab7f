#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "base/parse.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/group.h"
#include "tests/support/http.h"
#include "tests/support/ports.h"
#include "tests/support/socket.h"
#include "tests/support/workload.h"

namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Alive, ready and serving.
std::vector<int> health_of(const Member& member) {
  return {http_get(member.admin, "/health/alive").status, http_get(member.admin, "/health/ready").status,
          http_get(member.admin, "/health/serving").status};
}

std::vector<nlohmann::json> json_lines(const std::string& text) {
  std::vector<std::string> lines = split(text, '\n');
  lines.pop_back();
  std::vector<nlohmann::json> parsed;
  parsed.reserve(lines.size());
  for (const std::string& line : lines) parsed.push_back(nlohmann::json::parse(line));
  return parsed;
}

Command status_command(const Member& member, std::vector<std::string> options) {
  options.insert(options.begin(), {built_program("baton"), "status", "--admin", member.admin.text()});
  return {options};
}

TEST(Lifecycle, HealthWatchAndWaitFollowAMemberThroughItsStates) {
  Pair pair;
  Process waiter(status_command(pair.b, {"--wait", "in-sync"}));
  pair.b.start();
  pair.b.wait_for("waiting");
  EXPECT_THAT(health_of(pair.b), ElementsAre(200, 503, 503));
  Process watcher(status_command(pair.b, {"--watch", "--json"}));
  wait_until("the first event", [&] { return !json_lines(watcher.out()).empty(); });
  EXPECT_TRUE(waiter.running());

  pair.a.start();
  EXPECT_EQ(waiter.wait(), 0);
  EXPECT_THAT(health_of(pair.b), ElementsAre(200, 200, 503));
  EXPECT_THAT(health_of(pair.a), ElementsAre(200, 200, 200));
  EXPECT_EQ(pair.a.cli({"status", "--wait", "in-sync"}).status, 0);

  EXPECT_EQ(pair.a.stop(), 0);
  pair.b.wait_until_serving();
  EXPECT_EQ(pair.b.stop(), 0);
  wait_until("the watcher misses the member", [&] { return !watcher.err().empty(); });
  std::vector<std::string> states;
  for (const auto& event : json_lines(watcher.out()))
    if (states.empty() || states.back() != event.value("state", "")) states.push_back(event["state"]);
  EXPECT_THAT(states, testing::IsSupersetOf({"waiting", "in-sync", "live"}));
  EXPECT_EQ(states.front(), "waiting");
  EXPECT_EQ(states.back(), "stopping");
}

TEST(Lifecycle, AnAbsentZooKeeperHoldsUpNeitherStartNorStopAndSystemdHearsOfBoth) {
  Member member;
  const std::string path = member.folder() / "notify";
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int systemd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  ASSERT_EQ(bind(systemd, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  std::string heard;
  const auto hears = [&](const std::string& words) {
    return eventually([&] {
      std::array<char, 1024> datagram{};
      while (recv(systemd, datagram.data(), datagram.size(), 0) > 0)
        heard.append(datagram.begin(), datagram.end());
      return heard.find(words) != std::string::npos;
    });
  };

  member.set("ha.group", "g").set("ha.role", "primary").set("ha.zookeeper", free_address().text());
  member.add_environment("NOTIFY_SOCKET=" + path).start();
  EXPECT_TRUE(hears("READY=1"));
  EXPECT_TRUE(hears("STATUS="));
  EXPECT_EQ(member.stop(), 0);
  EXPECT_TRUE(hears("STOPPING=1"));
  close(systemd);
}

TEST(Lifecycle, AHungDiskDuringRecoveryLeavesTheMemberAliveAndStoppable) {
  Member member;
  member.start();
  send_all({member.amqp}, "orders", {"kept"});
  member.kill();

  FaultyDisk disk(member);
  disk.set(FaultyDisk::Fault::kSyncsHang);
  member.launch();
  wait_until("the admin port answers", [&] { return !member.status().state.empty(); });
  EXPECT_THAT(health_of(member), ElementsAre(200, 503, 503));
  EXPECT_EQ(member.status().state, "starting");
  EXPECT_THAT(member.cli({"queue", "list"}).err, HasSubstr("not serving"));
  EXPECT_EQ(member.stop(), 0);

  disk.set(FaultyDisk::Fault::kNone);
  member.start();
  EXPECT_THAT(drain({member.amqp}), ElementsAre("kept"));
}

TEST(Lifecycle, ATakenPortIsReportedBeforeTheDataDirectoryIsMade) {
  Member member;
  for (const Address& port : {member.amqp, member.admin, member.gateway}) {
    const Socket squatter = Socket::listen(port);
    const Outcome refused = member.cli({"serve"});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, HasSubstr(port.text()));
    EXPECT_FALSE(exists(member.data_dir()));
  }
}

TEST(Lifecycle, EveryLineOfAJsonLogIsAnObject) {
  Member member(R"(a "b" \)");
  member.set("log.format", "json").start();
  member.wait_until_serving();
  EXPECT_EQ(member.stop(), 0);
  const auto lines = json_lines(member.log());
  ASSERT_GE(lines.size(), 3);
  for (const auto& line : lines) EXPECT_EQ(line["member"], member.name);
  EXPECT_EQ(lines.back()["level"], "info");
  EXPECT_EQ(lines.back()["message"], "stopped");
}

}  // namespace
}  // namespace baton::test
