#include <gmock/gmock.h>

#include "tests/broker/core/peer.h"

namespace baton::test {
namespace {

using queues::PreparedState;
using session::XaCode;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr int xa_code(XaCode code) { return static_cast<std::int8_t>(code); }

// A session that consumes "in" from q and sends "out" to the queue `out`, in the XA transaction "x".
class CoreXa : public testing::Test {
 protected:
  CoreXa() {
    rig.create("out");
    CorePeer(rig).call_send({"q", "in"});
  }

  static void work(CorePeer& peer) {
    peer.consume("q");
    peer.acknowledge(peer.available().at(0));
    peer.send({"out", "out"}, false);
  }

  void prepare() {
    CorePeer peer(rig, kXa);
    ASSERT_EQ(peer.call_xa(Packet::kXaStart, "x"), 0);
    work(peer);
    ASSERT_EQ(peer.call_xa(Packet::kXaEnd, "x"), 0);
    ASSERT_EQ(peer.call_xa(Packet::kXaPrepare, "x"), 0);
  }

  Texts contents(const std::string& queue) {
    CorePeer reader(rig, SessionKind{}, "reader");
    reader.create_consumer(0, queue, "", true);
    reader.give_credit(0, -1);
    return reader.available_texts();
  }

  static int recovered(CorePeer& peer) {
    peer.write(Packet::kXaRecover);
    return core::Reader(peer.expect(Packet::kXaRecovered).fields).i32();
  }

  static inline const SessionKind kXa{.xa = true};
  CoreRig rig;
};

TEST_F(CoreXa, APreparedTransactionIsRecoveredAndCommittedOnceAfterAFailover) {
  prepare();
  rig.take_over();
  EXPECT_THAT(contents("q"), IsEmpty());
  EXPECT_THAT(contents("out"), IsEmpty());

  CorePeer peer(rig, kXa);
  EXPECT_EQ(recovered(peer), 1);
  EXPECT_EQ(peer.call_xa(Packet::kXaPrepare, "x"), 0) << "a client repeats a prepare that was cut off";
  EXPECT_EQ(peer.call_xa(Packet::kXaCommit, "x"), 0);
  EXPECT_EQ(peer.call_xa(Packet::kXaCommit, "x"), xa_code(XaCode::kUnknownXid));
  EXPECT_EQ(rig.status("q").depth, 0);
  EXPECT_THAT(contents("out"), ElementsAre("out"));
}

TEST_F(CoreXa, NobodyIsToldThatATransactionIsGoneBeforeItsCommitIsStored) {
  prepare();
  CorePeer first(rig, kXa);
  CorePeer second(rig, kXa);
  rig.hold_commits();
  first.xa(Packet::kXaCommit, "x");
  rig.run_until_idle();
  second.xa(Packet::kXaCommit, "x");
  second.write(Packet::kXaRecover);
  EXPECT_EQ(
      first.count(Packet::kXaResult) + second.count(Packet::kXaResult) + second.count(Packet::kXaRecovered),
      0);
  rig.log().go_alone();
  EXPECT_EQ(first.reply().code(), 0);
  EXPECT_EQ(second.reply().code(), xa_code(XaCode::kUnknownXid));
}

TEST_F(CoreXa, WorkAfterAFailoverInsideATransactionTakesNoEffect) {
  CorePeer peer(rig, kXa);
  peer.xa(Packet::kXaLost, "x");
  work(peer);
  EXPECT_EQ(peer.call_xa(Packet::kXaEnd, "x"), xa_code(XaCode::kRolledBack));
  EXPECT_EQ(peer.call_xa(Packet::kXaPrepare, "x"), xa_code(XaCode::kUnknownXid));
  EXPECT_EQ(rig.status("q").depth, 1);
  EXPECT_EQ(rig.status("out").depth, 0);
}

TEST_F(CoreXa, ALostConnectionRollsBackWhatAnotherHasJoined) {
  CorePeer joiner(rig, kXa, "joiner");
  {
    CorePeer owner(rig, kXa);
    owner.call_xa(Packet::kXaStart, "x");
    work(owner);
    ASSERT_EQ(joiner.call_xa(Packet::kXaJoin, "x"), 0);
  }
  joiner.send({"out", "joined"}, false);
  EXPECT_EQ(joiner.call_xa(Packet::kXaEnd, "x"), xa_code(XaCode::kRolledBack));
  EXPECT_THAT(contents("q"), ElementsAre("in#2"));
  EXPECT_THAT(contents("out"), IsEmpty());
}

TEST_F(CoreXa, AnOperatorsDecisionIsReportedUntilItIsForgotten) {
  prepare();
  rig.count([&](const auto& done) {
    rig->preparing().decide("1:78:62", PreparedState::kRolledBack, queues::Preparing::Decider::kOperator,
                            [done] { done(0); });
  });
  rig.take_over();
  CorePeer peer(rig, kXa);
  EXPECT_EQ(recovered(peer), 1);
  EXPECT_EQ(peer.call_xa(Packet::kXaCommit, "x"), xa_code(XaCode::kRolledBackByOperator));
  EXPECT_EQ(peer.call_xa(Packet::kXaForget, "x"), 0);
  EXPECT_EQ(recovered(peer), 0);
  EXPECT_THAT(contents("q"), ElementsAre("in#2"));
}

TEST_F(CoreXa, AnotherUserCanNeitherSeeNorDecideIt) {
  prepare();
  rig.access.guarded = true;
  CorePeer other(rig, SessionKind{.xa = true, .user = "ann", .password = "secret"});
  EXPECT_EQ(recovered(other), 0);
  EXPECT_EQ(other.call_xa(Packet::kXaRollBack, "x"), xa_code(XaCode::kUnavailable));
  EXPECT_EQ(rig->preparing().list().size(), 1);
}

TEST_F(CoreXa, AnotherUserCannotRollItBackByClaimingToHaveLostIt) {
  CorePeer owner(rig, kXa);
  owner.call_xa(Packet::kXaStart, "x");
  rig.access.guarded = true;
  {
    CorePeer other(rig, SessionKind{.xa = true, .user = "ann", .password = "secret"}, "other");
    other.xa(Packet::kXaLost, "x");
    rig.run_until_idle();
  }
  rig.run_until_idle();
  EXPECT_EQ(owner.call_xa(Packet::kXaEnd, "x"), 0);
}

TEST(CoreXaAtLevel1, APrepareIsRefusedAndOnePhaseWorks) {
  CoreRig rig({}, FeatureLevel::k1);
  CorePeer peer(rig, SessionKind{.xa = true});
  for (const char* xid : {"two", "one"}) {
    peer.call_xa(Packet::kXaStart, xid);
    peer.send({"q", xid}, false);
    peer.call_xa(Packet::kXaEnd, xid);
  }
  EXPECT_EQ(peer.call_xa(Packet::kXaPrepare, "two"), xa_code(XaCode::kRolledBack));
  EXPECT_EQ(peer.call_xa(Packet::kXaCommit, "one", true), 0);
  peer.consume("q");
  EXPECT_THAT(peer.available_texts(), ElementsAre("one"));
  EXPECT_THAT(rig.rows(Table::kState, "qp", "qq"), IsEmpty());
}

}  // namespace
}  // namespace baton::test
