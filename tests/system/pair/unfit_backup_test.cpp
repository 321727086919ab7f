// A backup that is in sync but could not take over says so, and gets no handover.

#include <nlohmann/json.hpp>

#include "net/event_loop.h"
#include "quorum/zookeeper_quorum.h"
#include "tests/support/http.h"
#include "tests/support/ports.h"
#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

int readiness_of(const Member& member) { return http_get(member.admin, "/health/ready").status; }

// With `a` live.
void expect_b_to_look_unfit(Pair& pair, const std::string& cause) {
  SCOPED_TRACE(cause);
  for (Member* member : pair.members()) {
    member->wait_for_reason(cause);
    const auto status = member->get("/api/status");
    EXPECT_EQ(status.at("backup_in_sync"), true);
    EXPECT_EQ(status.at("backup_can_take_over"), false);
    EXPECT_THAT(status.at("warning").dump(), HasSubstr("cannot take over"));
    EXPECT_THAT(
        http_get(member->admin, "/metrics").body,
        testing::AllOf(HasSubstr("\nbaton_backup_can_take_over 0\n"), HasSubstr("\nbaton_warning 1\n")));
  }
  wait_until("b is not ready", [&] { return readiness_of(pair.b) == 503; });
  EXPECT_EQ(readiness_of(pair.a), 200);

  const Outcome refused = pair.a.cli({"switchover"});
  EXPECT_EQ(refused.status, 1) << refused;
  EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("b is in sync, but cannot take over"), HasSubstr(cause)));
  EXPECT_TRUE(pair.a.serving());
}

// Writes a record without a lock where `zookeeper` leads.
void plant_record(const std::string& zookeeper, Record record) {
  net::EventLoop loop;
  ZooKeeperQuorum quorum(loop, {.hosts = zookeeper, .group = "orders"});
  ASSERT_TRUE(loop.run_until([&] { return quorum.view().has_value(); }, kPatience));
  record.lock.clear();
  quorum.claim({*quorum.view(), record}, [](const ClaimResult&) {});
  ASSERT_TRUE(loop.run_until([&] { return quorum.view()->record == record; }, kPatience));
}

TEST(UnfitBackup, AWrongZooKeeperSecretShowsEverywhereAndAStopSaysWhatItCauses) {
  Pair pair;
  for (Member* member : pair.members()) member->set("ha.zookeeper_secret", "known to the group");
  pair.start();
  EXPECT_EQ(readiness_of(pair.b), 200);
  EXPECT_EQ(pair.a.get("/api/status").at("backup_can_take_over"), true);
  EXPECT_EQ(pair.a.get("/api/status").at("partner").at("clock_offset_seconds"), 0);
  send_all({pair.a.amqp}, "orders", numbered("kept", 10));

  ASSERT_EQ(pair.b.stop(), 0);
  pair.b.set("ha.zookeeper_secret", "a mistyped one").start();
  expect_b_to_look_unfit(pair, "ha.zookeeper_secret");
  EXPECT_EQ(pair.b.cli({"status", "--wait", "ready", "--timeout", "200ms"}).status, 3);
  EXPECT_EQ(pair.a.cli({"status", "--wait", "in-sync", "--timeout", "200ms"}).status, 3);

  EXPECT_EQ(pair.a.stop(), 0);
  EXPECT_THAT(pair.a.log(), HasSubstr("Stopping, though b cannot take over"));
  ASSERT_EQ(pair.b.stop(), 0);
  pair.b.set("ha.zookeeper_secret", "known to the group").launch();
  EXPECT_EQ(drain({pair.b.amqp}), numbered("kept", 10));
}

TEST(UnfitBackup, AnotherZooKeeperIsNamedWhateverItHolds) {
  Pair pair;
  pair.b.set("ha.session_timeout", "1s");
  pair.start();
  const std::string elsewhere = pair.zookeeper().hosts() + "/elsewhere";
  const auto restart_b_with = [&](const std::string& zookeeper) {
    ASSERT_EQ(pair.b.stop(), 0);
    pair.b.set("ha.zookeeper", zookeeper).start();
  };

  restart_b_with(free_address().text());
  expect_b_to_look_unfit(pair, "cannot reach ZooKeeper");
  restart_b_with(elsewhere);
  expect_b_to_look_unfit(pair, "has no record of the group");

  const Record real = *quorum_view(pair).record;
  Record foreign = real;
  foreign.journal_id = JournalId::random();
  plant_record(elsewhere, foreign);
  expect_b_to_look_unfit(pair, foreign.journal_id.text());
  plant_record(elsewhere, real);
  expect_b_to_look_unfit(pair, "it may be a copy");
  EXPECT_EQ(quorum_view(pair).record->activation, real.activation);
}

TEST(UnfitBackup, APermissionThatIsTakenAwayAndGivenBackIsNoticed) {
  Pair pair;
  pair.b.set("ha.session_timeout", "500ms");
  pair.start();
  pair.zookeeper().set_permissions("/baton/orders/record", "ra");
  for (Member* member : pair.members()) member->wait_for_reason("denies writes");
  EXPECT_EQ(pair.a.cli({"switchover"}).status, 1);

  pair.zookeeper().set_permissions("/baton/orders/record", "rwcda");
  ASSERT_EQ(pair.a.cli({"status", "--wait", "in-sync"}).status, 0);
  const Outcome switched = pair.a.cli({"switchover"});
  EXPECT_EQ(switched.status, 0) << switched;
}

TEST(UnfitBackup, AZooKeeperOutageLeavesBothMembersReady) {
  constexpr Duration kSession = 1s;
  Pair pair({.session_timeout = kSession});
  pair.start();
  wait_until("b is ready", [&] { return readiness_of(pair.b) == 200; });
  pair.zookeeper().stop();
  for (Member* member : pair.members()) member->wait_for_reason("cannot take over");
  EXPECT_TRUE(
      stays([&] { return readiness_of(pair.a) == 200 && readiness_of(pair.b) == 200; }, 2 * kSession));
}

}  // namespace
}  // namespace baton::test
