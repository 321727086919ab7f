#include "replication/catch_up.h"

#include <gtest/gtest.h>

#include "replication/messages.h"

namespace baton {
namespace {

// A log with `entries` entries under each of the given sequences, all but the last two committed.
JournalState log_of(std::initializer_list<std::pair<std::uint64_t, int>> versions) {
  JournalState state;
  for (const auto& [sequence, entries] : versions) {
    state.extend({}, Activation{.version = {Sequence{sequence}, sequence}, .first_index = state.last + 1});
    for (int i = 1; i < entries; ++i) state.extend({}, std::nullopt);
  }
  state.committed = state.last - 2;
  return state;
}

TEST(CatchUp, CutsAnUncommittedTailAtTheCommonPrefix) {
  const CatchUp plan = plan_catch_up(log_of({{1, 10}, {2, 5}}), log_of({{1, 12}}));
  EXPECT_EQ(plan.prefix, LogIndex{10});
  EXPECT_FALSE(plan.needs_checkpoint);
}

TEST(CatchUp, ReplacesAndReportsCommittedEntriesThatTheLiveMemberLacks) {
  const CatchUp plan = plan_catch_up(log_of({{1, 10}, {2, 5}}), log_of({{1, 13}}));
  EXPECT_TRUE(plan.needs_checkpoint);
  EXPECT_TRUE(plan.loses_committed);
}

TEST(CatchUp, NeedsACheckpointBehindTheTrimmedLogOrTheHistory) {
  JournalState live = log_of({{1, 10}, {2, 5}});
  live.trimmed = LogIndex{8};
  EXPECT_FALSE(plan_catch_up(live, log_of({{1, 8}})).needs_checkpoint);
  EXPECT_TRUE(plan_catch_up(live, log_of({{1, 7}})).needs_checkpoint);

  live.history.erase(live.history.begin());
  EXPECT_TRUE(plan_catch_up(live, log_of({{1, 9}})).needs_checkpoint);
  EXPECT_FALSE(plan_catch_up(live, log_of({{1, 9}})).loses_committed);
}

TEST(CatchUp, NeedsACheckpointIfOmittedMessagesWereNotRemovedInThisLog) {
  const JournalState live = log_of({{1, 10}, {3, 5}});
  JournalState follower = log_of({{1, 6}});
  follower.needs = live.position_of(LogIndex{9});
  EXPECT_FALSE(plan_catch_up(live, follower).needs_checkpoint);
  follower.needs->index = LogIndex{12};
  EXPECT_TRUE(plan_catch_up(live, follower).needs_checkpoint);
}

TEST(CommitThrottle, HoldsCommitsBackOnlyOnceTheFollowerStopsGaining) {
  CommitThrottle throttle;
  throttle.sample(Instant{0s}, LogIndex{1000}, LogIndex{0});
  throttle.sample(Instant{2s}, LogIndex{1100}, LogIndex{300});
  EXPECT_EQ(throttle.ceiling(LogIndex{300}), std::nullopt);
  throttle.sample(Instant{4s}, LogIndex{1400}, LogIndex{600});
  EXPECT_EQ(throttle.ceiling(LogIndex{800}), LogIndex{1500});
}

TEST(ReplicationFrames, AJournalsStateSurvivesTheWire) {
  JournalState state = log_of({{1, 10}, {2, 5}});
  state.journal_id = JournalId::random();
  state.marks = {MemberId::random(), Version{Sequence{2}, 2}, Version{Sequence{3}, 9}, true, true};
  state.needs = state.position_of(LogIndex{4});
  state.last_write.reset();
  EXPECT_EQ(std::get<message::Follow>(message::decode(message::encode(message::Follow{state})).value()).state,
            state);
}

TEST(ReplicationFrames, NonsenseIsRefused) {
  EXPECT_FALSE(message::decode(""));
  EXPECT_FALSE(message::decode("\xff\xff\xff"));
  JournalState state = log_of({{1, 10}, {2, 5}});
  std::swap(state.history[0], state.history[1]);
  EXPECT_FALSE(message::decode(message::encode(message::Follow{state})));
}

}  // namespace
}  // namespace baton
