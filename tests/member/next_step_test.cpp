#include "member/next_step.h"

#include <gmock/gmock.h>

#include "member/failback.h"

namespace baton {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// B, a backup in sync at sequence 5, has lost its link to A, which holds the lock.
class NextStepTest : public ::testing::Test {
 protected:
  using Kind = NextStep::Kind;

  NextStepTest() {
    state.journal_id = JournalId::random();
    state.marks = Marks{MemberId::random()}.holding(version);
    state.last = LogIndex{100};
    situation.process = 1;
    situation.failure_timeout = 2s;
    situation.read = QuorumRead{QuorumView{Record{state.journal_id, {version, a_id, "a"}, "lock"}, 0,
                                           Registration{a_id, "a", {Address{"a", 1}}}}};
    situation.peers = {{{"a", 1}, true}};
  }

  message::PeerStatus& a_answers(bool live, Version held) {
    const message::PeerStatus status{.process = 2,
                                     .journal_id = state.journal_id,
                                     .marks = Marks{a_id}.holding(held),
                                     .last = state.last,
                                     .live = live,
                                     .accepting = live};
    return *(situation.peers[0].answer = ProbeAnswer{status, "a"})->status;
  }
  void a_fails(net::DialFailure failure, const char* cause) {
    situation.peers[0].answer = ProbeAnswer{.failure = failure, .cause = cause};
  }
  void first_start() {
    situation.read->view = QuorumView{};
    situation.primary = true;
    state.marks = {state.marks.member_id};
    state.last = {};
  }
  [[nodiscard]] NextStep step() const { return next_step(state, situation); }

  Version version{Sequence{5}, 55};
  Version later{Sequence{6}, 66};
  MemberId a_id = MemberId::random();
  JournalState state;
  Situation situation;
};

TEST_F(NextStepTest, DoesNotFollowAJournalThatItCannotRead) {
  a_answers(true, later).feature_level = FeatureLevel{99};
  situation.read->view->record->activation.version = later;
  EXPECT_EQ(step().kind, Kind::kWait);
  EXPECT_THAT(step().reason, AllOf(HasSubstr("feature level 99"), HasSubstr("Upgrade")));
}

TEST_F(NextStepTest, ANewJournalStartsAtALevelThatEveryPeerReads) {
  EXPECT_EQ(level_for_new_journal(situation.peers), kHighestFeatureLevel);
  a_answers(false, version);
  situation.peers[0].answer->highest_level = FeatureLevel{99};
  EXPECT_EQ(level_for_new_journal(situation.peers), kHighestFeatureLevel);
  situation.peers[0].answer->highest_level = FeatureLevel::k1;
  EXPECT_EQ(level_for_new_journal(situation.peers), FeatureLevel::k1);
}

TEST_F(NextStepTest, TakesOverOnlyOnceTheHolderIsKnownToBeGone) {
  EXPECT_EQ(step().kind, Kind::kUndecided);
  a_answers(true, version);
  EXPECT_EQ(step().kind, Kind::kWait);
  a_answers(false, version);
  EXPECT_EQ(step().kind, Kind::kAdvance);
  a_answers(true, version).stalled = 2s;
  EXPECT_EQ(step().kind, Kind::kAdvance);
  for (const auto failure :
       {net::DialFailure::kUnreachable, net::DialFailure::kSilent, net::DialFailure::kWrongPeer}) {
    a_fails(failure, "gone");
    EXPECT_EQ(step().kind, Kind::kAdvance);
  }
}

TEST_F(NextStepTest, AWrongSecretIsNamedAndCausesNoTakeover) {
  a_fails(net::DialFailure::kRejected, "its secret differs");
  EXPECT_EQ(step().kind, Kind::kWait);
  EXPECT_THAT(step().reason, HasSubstr("its secret differs"));
}

TEST_F(NextStepTest, FollowsALaterVersionOfTheSameJournalOnly) {
  a_answers(true, later);
  EXPECT_EQ(step().kind, Kind::kFollow);

  situation.read.reset();
  const JournalId other = a_answers(true, later).journal_id = JournalId::random();
  EXPECT_THAT(step().reason,
              AllOf(HasSubstr(other.text()), HasSubstr(state.journal_id.text()), HasSubstr("rejoin")));
  a_answers(true, {Sequence{5}, 99});
  EXPECT_THAT(step().reason, AllOf(HasSubstr("not above"), HasSubstr("rejoin")));
}

TEST_F(NextStepTest, AMemberWhoseDiskHangsDoesNotFollow) {
  a_answers(true, later);
  situation.stalled = 1s;
  EXPECT_EQ(step().kind, Kind::kWait);
  EXPECT_THAT(step().reason, HasSubstr("disk"));
}

TEST_F(NextStepTest, APeerAheadOfTheRecordStopsATakeoverUnlessItWasForced) {
  a_answers(false, later);
  EXPECT_THAT(step().reason, AllOf(HasSubstr("ZooKeeper has lost a write"), HasSubstr("baton quorum force")));
  situation.read->view->record->activation.cause = Cause::kForced;
  EXPECT_EQ(step().kind, Kind::kAdvance);
}

TEST_F(NextStepTest, AnEarlierForceExcusesOnlyThePeersThatItLeftBehind) {
  const Version forced{Sequence{3}, 33};
  state.history = {{.version = forced, .cause = Cause::kForced}, {.version = version}};
  a_answers(false, later);
  EXPECT_EQ(step().kind, Kind::kAdvance);
  a_answers(false, later).forces = {{Sequence{2}, 22}};
  EXPECT_EQ(step().kind, Kind::kAdvance);
  a_answers(false, later).forces = {forced};
  EXPECT_EQ(step().kind, Kind::kWait);
  a_answers(false, later).forces = {forced, later};
  EXPECT_EQ(step().kind, Kind::kWait);
}

TEST_F(NextStepTest, ALogThatIsAheadOfTheRecordStopsATakeover) {
  state.history = {{.version = version}, {.version = later}};
  situation.abandoned = version;
  EXPECT_EQ(step().kind, Kind::kWait);
  EXPECT_THAT(step().reason, AllOf(HasSubstr("entries of sequence 6"), HasSubstr("baton quorum force")));
}

TEST_F(NextStepTest, TheSequencesOfAnEarlierGroupDoNotStopAFirstStart) {
  state.history = {{.version = {Sequence{8}, 88}}, {.version = {Sequence{9}, 99}}};
  state.marks = {.member_id = state.marks.member_id, .pending = version};
  a_fails(net::DialFailure::kUnreachable, "refused");
  EXPECT_EQ(step().kind, Kind::kAdvance);
}

TEST_F(NextStepTest, ARestartedMemberYieldsToALongerLogForGoodOnlyIfItHasLostWhatWasCommitted) {
  situation.restarted = true;
  message::PeerStatus& a = a_answers(false, version);
  a.committed = state.last;
  a.last = state.last + 2;
  EXPECT_EQ(step().kind, Kind::kYield);
  situation.yielded_in_vain = true;
  EXPECT_EQ(step().kind, Kind::kAdvance);
  a.committed = state.last + 1;
  EXPECT_EQ(step().kind, Kind::kWait);
  EXPECT_THAT(step().reason, HasSubstr("has lost entries that a knows as committed"));
}

TEST_F(NextStepTest, ACloneOfTheLiveMemberNeitherFollowsNorTakesOver) {
  a_answers(true, version).marks.member_id = state.marks.member_id;
  EXPECT_EQ(step().kind, Kind::kWait);
  EXPECT_THAT(step().reason, AllOf(HasSubstr("copy"), HasSubstr("rejoin")));
}

TEST_F(NextStepTest, AMemberMayListItselfButMustHearFromAnother) {
  first_start();
  a_answers(false, version).process = situation.process;
  EXPECT_EQ(step().kind, Kind::kWait);
  situation.peers.push_back(situation.peers[0]);
  a_answers(false, version).marks = {a_id};
  EXPECT_EQ(step().kind, Kind::kAdvance);
}

TEST_F(NextStepTest, TheRecordIsNotCreatedWhileAMemberFromTheRegistryIsBeingAsked) {
  first_start();
  situation.peers[0].configured = false;
  EXPECT_EQ(step().kind, Kind::kUndecided);
  a_fails(net::DialFailure::kUnreachable, "refused");
  EXPECT_EQ(step().kind, Kind::kAdvance);
}

TEST_F(NextStepTest, TheRecordIsCreatedOnlyOnceEveryPeerHasSaidThatItIsNew) {
  first_start();
  EXPECT_EQ(step().kind, Kind::kUndecided);
  a_fails(net::DialFailure::kUnreachable, "refused");
  EXPECT_THAT(step().reason, HasSubstr("baton quorum init"));
  a_answers(false, version);
  EXPECT_THAT(step().reason, HasSubstr("baton quorum force"));
  a_answers(false, version).marks = {a_id};
  EXPECT_EQ(step().kind, Kind::kAdvance);
  situation.peers[0].answer->status->last = LogIndex{3};
  EXPECT_THAT(step().reason, HasSubstr("has messages"));
}

TEST(FailbackDelay, GrowsWithEachRecentFailbackAndIsForgottenInTime) {
  const MemberId self = MemberId::random();
  const MemberId primary = MemberId::random();
  History history{{.member_id = self, .cause = Cause::kFailover}};
  std::vector<Duration> delays;
  for (int round = 0; round < 4; ++round) {
    delays.push_back(failback_delay(history, self, WallTime{1min}).value());
    history.push_back({.member_id = primary, .cause = Cause::kFailback});
    history.push_back({.member_id = self, .cause = Cause::kFailover});
  }
  EXPECT_THAT(delays, ::testing::ElementsAre(1s, 5s, 10s, 20s));
  EXPECT_EQ(failback_delay(history, self, WallTime{1h}), 1s);
}

}  // namespace
}  // namespace baton
