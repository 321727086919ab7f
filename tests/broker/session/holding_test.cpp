#include <gmock/gmock.h>

#include "tests/broker/session/app.h"

namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(MaxHoldTime, ClosesTheConnectionThatHoldsAMessageInAnOpenTransactionAndNoIdleOne) {
  SessionRig rig;
  rig.send("q", {"m"});
  App stuck(rig);
  Inbox inbox(stuck, {.address = "q"});
  rig.wait_for([&] { return inbox.got.size() == 1; });
  inbox.consumer->settle(0, {.transaction = stuck.client.transactions().begin()});
  EXPECT_EQ(stuck.client.status().unsettled.messages, 1);
  App idle(rig);
  const Inbox browser(idle, {.address = "q", .browse = true});

  rig->administration().change_policy("q", {.max_hold_time = 50ms}, [] {});
  rig.wait_for([&] { return !stuck.refusals.empty(); });
  EXPECT_THAT(stuck.refusals, ElementsAre(HasSubstr("max_hold_time")));
  EXPECT_THAT(idle.refusals, IsEmpty());
  EXPECT_THAT(rig.drain("q"), ElementsAre("m"));
}

TEST(MaxHoldTime, AConsumerThatKeepsComingBackStuckDeadLettersNothing) {
  SessionRig rig({.queues = {.policy = {.max_deliveries = 2, .max_hold_time = 20ms}}});
  rig.send("q", numbered(3));
  for (int round = 0; round < 4; ++round) {
    App stuck(rig);
    const Inbox inbox(stuck, {.address = "q"});
    rig.wait_for([&] { return !stuck.refusals.empty(); });
  }
  EXPECT_EQ(rig.status("q").counters.dead_lettered, 0);
  EXPECT_EQ(rig.status("q").depth, 3);
}

TEST(MaxHoldTime, DoesNotCountWhileTheBrokerCommitsNothing) {
  SessionRig rig;
  rig.send("q", {"m"});
  App waiting(rig);
  const Inbox inbox(waiting, {.address = "q"});
  rig.wait_for([&] { return inbox.got.size() == 1; });
  rig.hold_commits();
  rig->publishing().publish({.payload = "held", .address = "other"}, "", [] {});
  rig.wait_for([&] {
    const queues::Holding holding = waiting.client.status().unsettled;
    return holding.oldest > holding.stuck;
  });
}

TEST(MaxHoldTime, ReachesASubscriptionThatEndsWithItsConsumer) {
  SessionRig rig({.queues = {.policy = {.max_hold_time = 50ms}}});
  App stuck(rig);
  const Inbox inbox(stuck, {.address = "t", .kind = AddressKind::kTopic});
  rig.send("t", {"m"}, AddressKind::kTopic);
  rig.wait_for([&] { return !stuck.refusals.empty(); });
  EXPECT_THAT(rig.clients.open(), IsEmpty());
}

}  // namespace
}  // namespace baton::test
