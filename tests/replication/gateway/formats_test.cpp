#include <gmock/gmock.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "replication/gateway/definition.h"
#include "replication/gateway/gateway.pb.h"
#include "replication/gateway/lane_marks.h"
#include "replication/gateway/trail.h"

namespace baton::gateway {
namespace {

SenderRecord unusual_record() {
  return {{"west",
           {{"::1", 7}, {"b", 8}},
           {"a.#", "b"},
           2,
           OrderBy::kProducer,
           false,
           9,
           8ms,
           700ms,
           6s,
           5 * kMiB,
           false},
          true,
          {std::nullopt,
           Pin{JournalId::random(), MemberId::random(), "b", Position{LogIndex{3}, {Sequence{4}, 5}}, true}},
          {{.id = BranchId::random(), .adoption = Adoption{JournalId::random(), 9}},
           {BranchId::random(), 6, JournalId::random(), from_millis(7), true, 8}}};
}

TEST(SenderRecordTest, KeepsEveryField) {
  const SenderRecord record = unusual_record();
  const SenderRecord read = SenderRecord::decode(record.encode());
  EXPECT_EQ(read.branches, record.branches);
  EXPECT_EQ(read.settings, record.settings);
  EXPECT_EQ(read.pins, record.pins);
  EXPECT_TRUE(read.paused);
}

TEST(SenderRecordTest, IsOneBranchOfNoJournalOnceTheFirstReleaseHasWrittenIt) {
  SenderRecord record = unusual_record();
  std::ranges::reverse(record.branches);
  wire::Sender row;
  ASSERT_TRUE(row.ParseFromString(record.encode()));
  row.clear_branches();
  EXPECT_THAT(SenderRecord::decode(row.SerializeAsString()).branches,
              testing::ElementsAre(Branch{record.branches.front().id}));
}

TEST(SenderRecordTest, KeepsNoBranchThatCannotHaveMessages) {
  SenderRecord record;
  for (const std::uint64_t first : {1, 5, 5, 5}) record.begin_branch({BranchId::random(), first}, false);
  EXPECT_EQ(record.branches.size(), 2U);
  record.begin_branch({BranchId::random(), 9}, true);
  EXPECT_EQ(record.branches.size(), 1U);
}

TEST(SenderRecordTest, RefusesANewerFormatAndDamage) {
  std::string bytes = unusual_record().encode();
  EXPECT_THROW(SenderRecord::decode(bytes.substr(0, 20)), Error);
  bytes.at(1) = 2;
  EXPECT_THAT([&] { SenderRecord::decode(bytes); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("format 2")));
}

TEST(LaneTest, NeverChangesAndSpreadsSimilarKeys) {
  EXPECT_EQ(lane_of("orders"), 48);
  std::array<int, 5> shares{};
  for (int key = 0; key < 1000; ++key)
    ++shares.at(lane_of("customer-" + std::to_string(key)) % shares.size());
  EXPECT_THAT(shares, testing::Each(testing::AllOf(testing::Gt(160), testing::Lt(240))));
}

class LaneMarksTest : public testing::Test {
 protected:
  Rows stored() {
    Rows rows;
    marks.take_changes().for_each([&](const Change& change) {
      rows.rows.push_back({std::string(change.key), std::string(change.value)});
    });
    return rows;
  }

  bool is_new(std::uint8_t lane, std::uint64_t sequence, WallTime taken_at) {
    return marks.advance(lane, sequence, taken_at, {.fingerprint = 1}) == LaneMarks::Verdict::kNew;
  }

  const LaneMarks empty{JournalId::random(), BranchId::random()};
  LaneMarks marks = empty;
  const WallTime noon = from_millis(1'700'000'000'000);
};

TEST_F(LaneMarksTest, DropRepeatsInEachLaneAlsoAfterALoad) {
  EXPECT_TRUE(is_new(239, 10, noon));
  EXPECT_TRUE(is_new(0, 0, noon));
  EXPECT_TRUE(is_new(239, 11, noon - 1h));  // The sender's clock went back.
  const Rows rows = stored();
  for (const Row& row : rows.rows) EXPECT_TRUE(row.key >= marks.scan().from && row.key < marks.scan().to);
  marks = empty;
  ASSERT_TRUE(marks.load(rows));
  EXPECT_FALSE(is_new(0, 0, noon));
  EXPECT_FALSE(is_new(239, 10, noon));
  EXPECT_FALSE(is_new(239, 11, noon - 1h));
  EXPECT_TRUE(is_new(239, 12, noon - 1h));
}

TEST_F(LaneMarksTest, TakeTheNewMessagesOfASenderRestoredFromABackup) {
  EXPECT_TRUE(is_new(1, 1000, noon));
  EXPECT_FALSE(is_new(1, 5, noon - 1h));
  EXPECT_TRUE(is_new(1, 6, noon + 1h));
  EXPECT_TRUE(is_new(1, 7, noon + 1h));
  EXPECT_FALSE(is_new(1, 6, noon + 1h));
}

TEST_F(LaneMarksTest, AreUnsureOnlyWhereCopiesThatNameNoBranchHaveMet) {
  using enum LaneMarks::Verdict;
  const LaneMarks::Site one{1, false};
  const LaneMarks::Site two{2, false};
  EXPECT_EQ(marks.advance(0, 5, noon, one), kNew);
  EXPECT_EQ(marks.advance(0, 5, noon, one), kRepeat);
  EXPECT_EQ(marks.advance(0, 4, noon - 1s, two), kUnsure);
  EXPECT_EQ(marks.advance(0, 9, noon + 2s, two), kNew);
  const Rows rows = stored();
  marks = empty;
  ASSERT_TRUE(marks.load(rows));
  EXPECT_EQ(marks.advance(0, 4, noon - 1s, two), kUnsure);
  EXPECT_EQ(marks.advance(0, 9, noon + 2s, two), kRepeat);
  EXPECT_EQ(marks.advance(0, 6, noon + 1s, {1, true}), kUnsure);

  EXPECT_EQ(marks.advance(1, 5, noon, {1, true}), kNew);
  EXPECT_EQ(marks.advance(1, 5, noon, {2, true}), kRepeat);
}

TEST_F(LaneMarksTest, BeginAsTheFirstReleaseWritesThem) {
  EXPECT_TRUE(is_new(1, 7, from_millis(9)));
  Rows rows = stored();
  const std::string released("\1\7\0\0\0\0\0\0\0\x09", 10);
  EXPECT_THAT(std::exchange(rows.rows.at(0).value, released), testing::StartsWith(released));
  marks = empty;
  ASSERT_TRUE(marks.load(rows));
  EXPECT_EQ(marks.advance(1, 7, from_millis(9), {2, false}), LaneMarks::Verdict::kRepeat);
}

TEST_F(LaneMarksTest, RefuseANewerFormat) {
  EXPECT_TRUE(is_new(1, 1, noon));
  Rows rows = stored();
  rows.rows.at(0).value.front() = 2;
  EXPECT_FALSE(marks.load(rows));
}

TEST(TrailTest, ACopyHasSeenOnlyWhatWasStoredBeforeItWasMade) {
  using enum Visit;
  const JournalCopy one{JournalId::random(), 1};
  const JournalCopy two{one.journal_id, 2};
  const Branch shared{BranchId::random(), 1};
  BranchHistory of_one;
  of_one.begin("up", shared);
  BranchHistory of_two = BranchHistory::decode(of_one.encode());
  of_two.begin("up", {BranchId::random(), 10});
  const auto from_one = [&](const std::optional<BranchId>& branch, std::uint64_t sequence) {
    std::string trail;
    extend_trail(trail, {JournalId::random(), 3}, BranchId::random(), 1);
    extend_trail(trail, one, branch, sequence);
    return trail;
  };
  EXPECT_EQ(visit_of(from_one(shared.id, 10), one, &of_one.ends()), kBefore);
  EXPECT_EQ(visit_of(from_one(shared.id, 10), two, &of_two.ends()), kNever);
  EXPECT_EQ(visit_of(from_one(shared.id, 10), one, &of_two.ends()), kNever) << "with the same names";
  EXPECT_EQ(visit_of(from_one(shared.id, 9), two, &of_two.ends()), kBefore);
  EXPECT_EQ(visit_of(from_one(shared.id, 9), {JournalId::random()}, &of_two.ends()), kBefore) << "detached";

  // With the first release at either end.
  EXPECT_EQ(visit_of(from_one(std::nullopt, 10), one, &of_one.ends()), kBefore);
  EXPECT_EQ(visit_of(from_one(std::nullopt, 10), two, &of_two.ends()), kUnsure);
  EXPECT_EQ(visit_of(from_one(shared.id, 10), one, nullptr), kBefore);
  EXPECT_EQ(visit_of(from_one(shared.id, 10), two, nullptr), kUnsure);
}

TEST(TrailTest, EndsAsTheFirstReleaseWritesItAndKeepsItsStepSize) {
  const JournalCopy one{JournalId::random(), 1};
  std::string released;
  put_fixed(released, one.journal_id.uuid.high);
  put_fixed(released, one.journal_id.uuid.low);
  std::string trail;
  extend_trail(trail, one, BranchId::random(), 1);
  EXPECT_EQ(trail.substr(32), released);
  const BranchEnds none;
  EXPECT_EQ(visit_of(released, one, &none), Visit::kBefore);
}

// The first release has served in a copy that was made during the original's branch.
class InexactBranchTest : public testing::Test {
 protected:
  InexactBranchTest() { history.begin("up", shared, {adopted}); }

  void upgrade(BranchId in_record, std::uint64_t next_sequence) {
    history.begin("up", {BranchId::random(), next_sequence, original.journal_id}, {Branch{in_record}});
  }

  [[nodiscard]] Visit visit(std::uint64_t sequence, const JournalCopy& at) const {
    std::string trail;
    extend_trail(trail, original, shared.id, sequence);
    extend_trail(trail, {JournalId::random(), 3}, BranchId::random(), 1);
    const BranchHistory read = BranchHistory::decode(history.encode());
    return visit_of(trail, at, &read.ends());
  }

  void expect_no_known_end() const {
    for (const JournalCopy& at : {original, clone}) {
      EXPECT_EQ(visit(5, at), Visit::kUnsure);
      EXPECT_EQ(visit(1000, at), Visit::kUnsure);
    }
    EXPECT_FALSE(history.is_current(shared.id));
    EXPECT_FALSE(history.newest(10).contains(tag_of(shared.id)));
  }

  const JournalCopy original{JournalId::random(), 1};
  const JournalCopy clone{original.journal_id, 2};
  const Branch adopted{BranchId::random()};
  const Branch shared{BranchId::random(), 5, original.journal_id};
  BranchHistory history;
};

TEST_F(InexactBranchTest, ACopyDoesNotTakeTheOriginalsMessagesForThoseThatItStoredMeanwhile) {
  const std::string backup = history.encode();
  for (const BranchId in_record : {shared.id, adopted.id}) {
    history = BranchHistory::decode(backup);
    upgrade(in_record, 21);
    EXPECT_EQ(visit(20, clone), Visit::kUnsure);
    EXPECT_EQ(visit(21, clone), Visit::kNever);
    EXPECT_EQ(visit(20, {JournalId::random(), original.fingerprint}), Visit::kUnsure) << "detached";
    EXPECT_EQ(visit(20, original), Visit::kBefore) << "after a failover to the first release and back";
    EXPECT_FALSE(history.newest(10).contains(tag_of(shared.id)));
  }
}

TEST_F(InexactBranchTest, TheBranchOfADeletedSenderHasNoKnownEnd) {
  EXPECT_FALSE(history.end_deleted([](const std::string&) { return true; }));
  EXPECT_TRUE(history.end_deleted([](const std::string&) { return false; }));
  expect_no_known_end();
  history.begin("up", {BranchId::random(), 1, original.journal_id});
  expect_no_known_end();
}

TEST_F(InexactBranchTest, TheBranchOfARecreatedSenderHasNoKnownEnd) {
  upgrade(BranchId::random(), 1);
  expect_no_known_end();
}

TEST(BranchHistoryTest, ForgetsEmptyBranchesAtOnceAndEndedOnesAtItsLimit) {
  BranchHistory history;
  const Branch quiet{BranchId::random(), 1};
  history.begin("quiet", quiet);
  for (int start = 0; start < 5; ++start) history.begin("busy", {BranchId::random(), 1});
  EXPECT_EQ(history.ends().size(), 2U);

  const Branch oldest{BranchId::random(), 2};
  history.begin("busy", oldest);
  history.end("busy", {3});
  EXPECT_FALSE(history.is_current(oldest.id));
  EXPECT_THAT(history.newest(1), testing::ElementsAre(testing::Pair(tag_of(oldest.id), BranchEnd{3})));
  for (std::uint64_t i = 0; i < BranchHistory::kMaxBranches; ++i)
    history.begin("busy", {BranchId::random(), 3 + i});
  EXPECT_EQ(history.ends().size(), BranchHistory::kMaxBranches);
  EXPECT_FALSE(history.ends().contains(tag_of(oldest.id)));
  EXPECT_TRUE(history.is_current(quiet.id));
}

}  // namespace
}  // namespace baton::gateway
