#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "broker/admin/member_problems.h"
#include "broker/admin/member_reports.h"
#include "broker/admin/queue_watch.h"
#include "broker/admin/service_problems.h"
#include "tests/broker/rig/rig.h"

namespace baton::admin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// "kind", or "kind!" if it is critical.
std::vector<std::string> kinds_of(const Problems& problems) {
  std::vector<std::string> kinds;
  for (const Problem& each : problems) {
    EXPECT_FALSE(each.cause.empty() || each.remedy.empty()) << each.kind;
    kinds.push_back(each.kind + (each.severity == Severity::kCritical ? "!" : ""));
  }
  return kinds;
}

MemberFacts healthy_member(const std::string& name = "a") {
  return {.name = name,
          .status = {.state = MemberState::kLive,
                     .serving = true,
                     .backup_in_sync = true,
                     .backup_can_take_over = true,
                     .copies = 2},
          .in_group = true,
          .zookeeper_connected = true};
}

KnownMember answering(const MemberFacts& facts) {
  const MemberReport report{.serving = facts.status.serving, .problems = problems_of_member(facts)};
  return {.name = facts.name, .answering = true, .report = MemberReport::decode(report.encode())};
}

TEST(Problems, AHealthyMemberHasNone) { EXPECT_THAT(problems_of_member(healthy_member()), IsEmpty()); }

TEST(Problems, AMissingMemberIsAsBadAsTheCopiesThatItLeaves) {
  MemberFacts facts = healthy_member();
  facts.status.group.away = {{.name = "c"}};
  EXPECT_THAT(kinds_of(problems_of_member(facts)), ElementsAre("member-away"));
  facts.status.copies = 1;
  EXPECT_THAT(kinds_of(problems_of_member(facts)), ElementsAre("single-copy"));
  facts.min_copies = 2;
  EXPECT_THAT(kinds_of(problems_of_member(facts)), ElementsAre("too-few-copies!"));
  EXPECT_THAT(problems_of_member(facts)[0].cause, HasSubstr("c is away"));
}

TEST(Problems, ACertificateBecomesCriticalOnItsLastDay) {
  MemberFacts facts = healthy_member();
  facts.certificates = {
      {"amqp", facts.now + 15 * 24h}, {"admin", facts.now + 13 * 24h}, {"member", facts.now + 23h}};
  EXPECT_THAT(kinds_of(problems_of_group({answering(facts)})), ElementsAre("certificate!", "certificate"));
}

TEST(Problems, AStandbyCountsWhenItIsFarBehindOrAway) {
  MemberFacts facts = healthy_member();
  facts.site = {.connected = true, .lag = 1s};
  EXPECT_THAT(problems_of_member(facts), IsEmpty());
  facts.site = {.connected = true, .lag = 1min};
  EXPECT_THAT(kinds_of(problems_of_member(facts)), ElementsAre("standby-behind"));
  facts.site = {.connected = false, .lag = 1min};
  EXPECT_THAT(kinds_of(problems_of_member(facts)), ElementsAre("standby-away"));
}

TEST(Problems, ZooKeeperBeingAwayIsOneItemForTheGroup) {
  std::vector<KnownMember> members;
  for (MemberFacts facts : {healthy_member("a"), healthy_member("b")}) {
    facts.zookeeper_connected = facts.status.backup_can_take_over = false;
    facts.status.warning = facts.name + " cannot take over";
    members.push_back(answering(facts));
  }
  const Problems problems = problems_of_group(members);
  ASSERT_THAT(kinds_of(problems), ElementsAre("zookeeper-away"));
  EXPECT_EQ(problems[0].member, "");
}

TEST(Problems, AWaitingMemberIsCriticalOnlyIfNoneThatAnswersServes) {
  MemberFacts waiting = healthy_member("b");
  waiting.status = {MemberState::kWaiting, "Its journal is stale."};
  std::vector members{answering(healthy_member()), answering(waiting)};
  EXPECT_THAT(kinds_of(problems_of_group(members)), ElementsAre("member-waiting"));
  members.erase(members.begin());
  EXPECT_THAT(kinds_of(problems_of_group(members)), ElementsAre("not-serving!"));
}

TEST(Problems, ASilentLiveMemberIsCriticalBeforeItsBackupGivesUpOnIt) {
  MemberFacts backup = healthy_member("b");
  backup.status = {MemberState::kInSync};
  std::vector members{answering(healthy_member()), answering(backup)};
  members[0].answering = false;
  EXPECT_THAT(kinds_of(problems_of_group(members)), ElementsAre("not-serving!"));
  members[1] = answering(healthy_member("b"));
  EXPECT_THAT(problems_of_group(members), IsEmpty());
}

TEST(Problems, AMalformedReportIsNone) {
  for (const char* text : {"", "[]", R"({"state":1})"}) EXPECT_FALSE(MemberReport::decode(text)) << text;
}

TEST(Problems, MemoryAndGatewaysCountOnlyWhenTheTroubleLasts) {
  ServiceProblems finder;
  ServiceFacts facts{.clients = {.waiting_for_memory = 1}, .gateways = {{}}};
  EXPECT_THAT(finder.find(facts), IsEmpty());
  facts.now += ServiceProblems::kPassing;
  EXPECT_THAT(kinds_of(finder.find(facts)), ElementsAre("memory-full!", "gateway-stalled"));

  facts.clients = {};
  facts.gateways[0].sender.state = gateway::SenderState::kRunning;
  facts.gateways[0].backlog = 5;
  facts.gateways[0].sender.undelivered.parked.count = 1;
  EXPECT_THAT(kinds_of(finder.find(facts)), ElementsAre("gateway-parking"));
  facts.now += ServiceProblems::kParkingRemembered;
  EXPECT_THAT(kinds_of(finder.find(facts)), ElementsAre("gateway-stalled"));
  ++facts.gateways[0].sender.sent;
  EXPECT_THAT(finder.find(facts), IsEmpty());
}

TEST(Problems, ManyFullQueuesAreCountedAndNotListedAndTheWorstAreKept) {
  test::QueueRig rig({.queues = {.policy = {.max_messages = 1, .when_full = "drop"}}});
  for (const std::string& name : test::numbered(600))
    rig->publishing().publish({.payload = "m", .address = name}, "", [] {});
  rig.create("z holds", {.when_full = "hold"});
  rig.send("z holds", {"m"});
  const QueueWatch watch(rig.loop, rig.queues());
  rig.wait_for([&] { return !watch.problems().empty(); });
  const Problems problems = merge_problems(watch.problems(), true);
  ASSERT_EQ(problems.size(), QueueWatch::kMaxProblemsOfAKind + 1);
  EXPECT_THAT(problems.front().remedy, HasSubstr("baton queue update 'z holds'"));
  EXPECT_THAT(problems.back().cause, HasSubstr("591"));
}

}  // namespace
}  // namespace baton::admin
