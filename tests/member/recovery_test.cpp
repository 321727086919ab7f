#include "member/recovery.h"

#include <gmock/gmock.h>

namespace baton {
namespace {

using testing::HasSubstr;

// `a` is stopped, and was live at sequence 5. `b` was in sync with it, and answers.
class RecoveryTest : public testing::Test {
 protected:
  RecoveryTest() {
    state.marks = Marks{MemberId::random()}.holding(version);
    state.journal_id = JournalId::random();
    state.history = {{version, state.marks.member_id, "a"}};
    state.last = LogIndex{100};
    state.raises = {{.level = FeatureLevel::k2}};
    const Marks marks = Marks{MemberId::random()}.holding(version);
    situation.peers = {
        {{"b", 7450}, true, ProbeAnswer{message::PeerStatus{1, state.journal_id, marks, state.last}, "b"}}};
    situation.read = QuorumRead{QuorumView{.members = {{marks.member_id, "b"}}}};
  }

  message::PeerStatus& b() { return *situation.peers[0].answer->status; }
  std::string doubt() { return doubt_about_recovery("a", state, roster, situation); }

  const Version version{Sequence{5}, 55};
  JournalState state;
  std::vector<RosterEntry> roster{{.name = "a", .copy_at = ""}, {.name = "b", .copy_at = ""}};
  Situation situation;
};

TEST_F(RecoveryTest, TheHighestSequenceCountsAndThenTheLongestLog) {
  EXPECT_EQ(doubt(), "");
  b().last = LogIndex{101};
  EXPECT_THAT(doubt(), HasSubstr("the journal of b is newer"));
  b().marks.held = Version{Sequence{4}, 44};
  EXPECT_EQ(doubt(), "");
  b().last = LogIndex{1};
  b().marks.held = Version{Sequence{6}, 66};
  EXPECT_THAT(doubt(), HasSubstr("the journal of b is newer"));
}

TEST_F(RecoveryTest, APeerMustAnswerFromThisZooKeeperAndNotBeLive) {
  situation.read->view->members.clear();
  EXPECT_THAT(doubt(), HasSubstr("b has not registered"));
  b().live = true;
  EXPECT_THAT(doubt(), HasSubstr("b is live"));
  situation.peers[0].answer->status.reset();
  EXPECT_THAT(doubt(), HasSubstr("b:7450 could not be asked"));
}

TEST_F(RecoveryTest, AWipedOrRejoinedJournalProvesNothing) {
  b().marks.held.reset();
  EXPECT_THAT(doubt(), HasSubstr("the data of b was replaced"));
  state.marks.held.reset();
  EXPECT_THAT(doubt(), HasSubstr("this journal is empty, rejoined"));
}

TEST_F(RecoveryTest, JournalsThatAForceHasPartedAreNotCompared) {
  b().marks.held = Version{Sequence{5}, 56};
  EXPECT_THAT(doubt(), HasSubstr("have parted"));
  b().marks.held = Version{Sequence{3}, 33};
  b().forces = {*b().marks.held};
  EXPECT_THAT(doubt(), HasSubstr("have parted"));
}

TEST_F(RecoveryTest, MembersThatOnlyTheJournalKnowsMustAnswerToo) {
  roster.push_back({.name = "c", .copy_at = ""});
  EXPECT_THAT(doubt(), HasSubstr("c has held a copy"));
  roster.clear();
  state.history.back().member_name = "c";
  EXPECT_THAT(doubt(), HasSubstr("c was live at sequence 5"));
  state.history.push_back({Version{Sequence{6}, 66}, b().marks.member_id, "b"});
  EXPECT_THAT(doubt(), HasSubstr("b was live at sequence 6"));
  state.history = {{version, state.marks.member_id, "a"}};
  situation.peers.clear();
  EXPECT_THAT(doubt(), HasSubstr("ha.peers is empty"));
}

TEST_F(RecoveryTest, WhatAPeerKnowsAsCommittedCountsWhateverItsSequence) {
  b().marks.held = Version{Sequence{4}, 44};
  b().committed = b().last = LogIndex{101};
  EXPECT_THAT(doubt(), HasSubstr("the journal of b is newer"));
}

TEST_F(RecoveryTest, NothingIsProvenWithAnotherSiteOrWithoutARoster) {
  state.raises.clear();
  EXPECT_THAT(doubt(), HasSubstr("feature level 1"));
  situation.site.name = "east";
  EXPECT_THAT(doubt(), HasSubstr("the other site"));
}

}  // namespace
}  // namespace baton
