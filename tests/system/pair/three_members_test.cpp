#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/http.h"
#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

// Three members with min_copies = 2, all in sync, and `a` live.
class ThreeMembers : public Pair {
 public:
  explicit ThreeMembers(GroupOptions options = {}) : Pair(std::move(options)), c(add("c")) {
    for (Member* member : members()) member->set_toml("ha.min_copies", "2");
    c.launch();
    start();
    wait_for_copies(a, 3);
  }

  static void wait_for_copies(const Member& member, int copies) {
    wait_until(fmt::format("{} counts {} copies", member.name, copies),
               [&] { return member.get("/api/status").value("copies", 0) == copies; });
  }

  Member& c;
};

TEST(SeveralBackups, EachMemberIsKilledInTurnUnderLoad) {
  ThreeMembers group;
  Producer producer(group.amqp_addresses());
  for (Member* victim : {&group.c, &group.a, &group.b}) {
    victim->kill();
    producer.wait_for_more();
    victim->start();
    ThreeMembers::wait_for_copies(*victim, 3);
  }
  EXPECT_TRUE(serves_with_nothing_lost(group, producer));
}

TEST(SeveralBackups, TheLastOfThreeServesConsumersAndHoldsProducers) {
  for (const std::size_t survivor : {0, 1, 2}) {
    ThreeMembers group;
    Member& last = *group.members()[survivor];
    Producer producer(group.amqp_addresses());
    producer.wait_for_more();
    // Frozen first, so that neither can take over in the moment between the two kills.
    for (Member* member : group.members())
      if (member != &last) member->freeze();
    for (Member* member : group.members())
      if (member != &last) member->kill();
    last.wait_for_reason("held back until 2 copies are in sync (min_copies)");
    producer.stop();

    Producer held({last.amqp}, {.address = "held"});
    wait_until("it has sent", [&] { return held.sent() > 0; });
    EXPECT_TRUE(producer.check(drain({last.amqp})));
    EXPECT_EQ(held.acknowledged(), 0);
    group.members()[(survivor + 1) % 3]->start();
    held.wait_for_more();
  }
}

TEST(SeveralBackups, ASwitchoverPicksItsSuccessorAndThePrimaryGetsTheRoleBack) {
  ThreeMembers group({.failback = true});
  Producer producer(group.amqp_addresses());
  wait_until("both backups can take over",
             [&] { return group.a.get("/api/status").at("backups").at(1).at("can_take_over") == true; });
  EXPECT_THAT(group.b.cli({"switchover", "--to", "d"}).err, HasSubstr("no backup is named 'd'"));
  EXPECT_THAT(group.b.cli({"switchover", "--to", "a"}).err, HasSubstr("a is live already"));
  EXPECT_EQ(group.b.cli_json({"switchover", "--to", "c"}).at("to"), "c");
  ThreeMembers::wait_for_copies(group.c, 3);

  group.a.kill();
  ThreeMembers::wait_for_copies(group.c, 2);
  EXPECT_EQ(group.c.stop(), 0);
  group.b.wait_until_serving();
  group.c.start();
  group.a.start();
  group.a.wait_until_serving();
  EXPECT_TRUE(serves_with_nothing_lost(group, producer));
}

TEST(SeveralBackups, EveryMemberShowsTheWholeGroup) {
  ThreeMembers group;
  for (const Member* member : group.members()) {
    ThreeMembers::wait_for_copies(*member, 3);
    wait_until("it knows all members", [&] { return member->get("/api/status").at("members").size() == 3; });
    std::map<std::string, std::string> states;
    const nlohmann::json status = member->cli_json({"status"});
    for (const auto& other : status.at("members")) states[other.at("name")] = other.at("state");
    EXPECT_EQ(states,
              (std::map<std::string, std::string>{{"a", "live"}, {"b", "in-sync"}, {"c", "in-sync"}}));
    EXPECT_THAT(member->cli({"status"}).out, testing::ContainsRegex("Copies +3, and sends need 2"));
    EXPECT_EQ(member->get("/health/ready").at("copies"), 3);
    EXPECT_THAT(member->cli({"journal", "age"}).out,
                testing::AllOf(HasSubstr("c (in-sync)"), testing::ContainsRegex("Copies +3")));
    EXPECT_THAT(http_get(member->admin, "/metrics").body,
                testing::AllOf(HasSubstr("\nbaton_copies 3\n"),
                               HasSubstr("baton_backup_member_in_sync{member=\"c\"")));
  }
}

}  // namespace
}  // namespace baton::test
