// Crashes and lost replies in the middle of an advance or a grant. The proxies stop each at a chosen step.

#include <fmt/core.h>

#include <variant>

#include "base/bytes.h"
#include "replication/messages.h"
#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

// Matches a piece of a replication link that holds a whole frame of this kind.
template <typename Kind>
auto carries_frame(std::function<bool(const Kind&)> wanted = [](const Kind&) { return true; }) {
  return [wanted](std::string_view piece) {
    for (ByteReader frames(piece); !frames.rest().empty();) {
      const auto frame = message::decode(frames.take(frames.fixed<std::uint32_t>()));
      if (frame && std::holds_alternative<Kind>(*frame) && wanted(std::get<Kind>(*frame))) return true;
    }
    return false;
  };
}

class InterruptedStep : public testing::Test {
 protected:
  InterruptedStep() { pair.start(); }

  Member& other_than(const Member& member) { return &member == &pair.a ? pair.b : pair.a; }

  static void wait_until_settled(Member& member) {
    wait_until(member.name + " has decided", [&] {
      const Status status = member.status();
      return status.state == "live" || status.reason.find("stale") != std::string::npos ||
             status.reason.find("yet to get in sync") != std::string::npos;
    });
  }

  // Starts the two dead members, the second once the first has decided what to do alone.
  void restart(Member& first) {
    for (const Member* member : pair.members()) {
      drop_and_heal(pair.member_proxy(*member));
      drop_and_heal(pair.zookeeper_proxy(*member));
    }
    first.launch();
    wait_until_settled(first);
    other_than(first).launch();
    pair.wait_until_in_sync();
    producer.wait_for_more(1);
  }

  // Stalls the replies to the member's next claim, runs `provoke`, and returns the record once that has
  // landed.
  Record land_unanswered_claim(const Member& claimant, const std::function<void()>& provoke) {
    const auto before = quorum_view(pair).record;
    const Tripwire claim(pair.zookeeper_proxy(claimant), Way::kToTarget, carries_record, Way::kFromTarget);
    provoke();
    claim.wait();
    std::optional<Record> after;
    wait_until("the claim has landed", [&] { return (after = quorum_view(pair).record) != before; });
    return *after;
  }

  void kill_during_advance(bool by_backup) {
    enum Step { kBeforePending, kAfterPending, kAfterRecord, kAfterHeld };
    for (const Step step : {kBeforePending, kAfterPending, kAfterRecord, kAfterHeld}) {
      for (const bool claimant_first : {true, false}) {
        SCOPED_TRACE(fmt::format("step {}, claimant first: {}", static_cast<int>(step), claimant_first));
        Member& live = pair.wait_until_in_sync();
        Member& claimant = by_backup ? other_than(live) : live;
        const auto provoke = [&] { other_than(claimant).kill(); };
        if (step == kAfterRecord) {
          land_unanswered_claim(claimant, provoke);
        } else if (step == kAfterHeld) {
          provoke();
          producer.wait_for_more(1);
        } else {
          // The record comes back in the read before the advance, and goes out in its claim.
          const Tripwire record(pair.zookeeper_proxy(claimant),
                                step == kBeforePending ? Way::kFromTarget : Way::kToTarget, carries_record);
          provoke();
          record.wait();
        }
        claimant.kill();
        restart(claimant_first ? claimant : other_than(claimant));
      }
    }
    EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
  }

  void kill_during_grant(bool live_dies) {
    const std::vector<std::pair<Way, std::function<bool(std::string_view)>>> steps{
        {Way::kFromTarget, carries_frame<message::Plan>()},
        {Way::kToTarget, carries_frame<message::Ack>([](auto& ack) { return ack.synced.has_value(); })},
        {Way::kFromTarget, carries_frame<message::Grant>()},
        {Way::kToTarget, carries_frame<message::Ack>([](auto& ack) { return ack.in_sync; })}};
    for (std::size_t step = 0; step < steps.size(); ++step) {
      for (const bool victim_first : {true, false}) {
        SCOPED_TRACE(fmt::format("step {}, victim first: {}", step, victim_first));
        Member& live = pair.wait_until_in_sync();
        Member& follower = other_than(live);
        follower.kill();
        producer.wait_for_more(1);
        const Tripwire frame(pair.member_proxy(live), steps[step].first, steps[step].second);
        follower.launch();
        frame.wait();

        Member& victim = live_dies ? live : follower;
        victim.kill();
        drop_and_heal(pair.member_proxy(live));
        live_dies ? wait_until_settled(follower) : producer.wait_for_more(1);
        other_than(victim).kill();
        restart(victim_first ? victim : other_than(victim));
      }
    }
    EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
  }

  Pair pair{{.proxied = true}};
  // One message at a time, so that the link's frames arrive whole.
  Producer producer{pair.amqp_addresses(), {.window = 1, .pause = 20ms}};
};

TEST_F(InterruptedStep, ABackupDiesAtEachStepOfItsTakeover) { kill_during_advance(/*by_backup=*/true); }

TEST_F(InterruptedStep, ALiveMemberDiesAtEachStepOfItsAdvance) { kill_during_advance(/*by_backup=*/false); }

TEST_F(InterruptedStep, ALiveMemberDiesAtEachStepOfAGrant) { kill_during_grant(/*live_dies=*/true); }

TEST_F(InterruptedStep, AFollowerDiesAtEachStepOfAGrant) { kill_during_grant(/*live_dies=*/false); }

TEST_F(InterruptedStep, AMemberRecognisesItsOwnWriteAndLockAfterALostReply) {
  // First b takes over, and then, being live, it loses its backup.
  for (int round = 0; round < 2; ++round) {
    const Record landed = land_unanswered_claim(pair.b, [&] { pair.a.kill(); });
    ASSERT_EQ(landed.activation.member_name, "b");
    drop_and_heal(pair.zookeeper_proxy(pair.b));

    producer.wait_for_more(1);
    const QuorumView view = quorum_view(pair);
    ASSERT_TRUE(view.holder);
    EXPECT_EQ(view.holder->name, "b");
    pair.a.launch();
    EXPECT_EQ(&pair.wait_until_in_sync(), &pair.b);
  }
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST(FirstStart, SurvivesALostReplyToTheRecordsCreation) {
  Pair pair({.proxied = true});
  const Tripwire claim(pair.zookeeper_proxy(pair.a), Way::kToTarget, carries_record, Way::kFromTarget);
  pair.a.launch();
  pair.b.launch();
  claim.wait();
  wait_until("the record exists", [&] { return quorum_view(pair).record.has_value(); });
  drop_and_heal(pair.zookeeper_proxy(pair.a));
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.a);
}

}  // namespace
}  // namespace baton::test
