#include <gmock/gmock.h>

#include <array>

#include "base/error.h"
#include "replication/gateway/lane_marks.h"

namespace baton::gateway {
namespace {

SenderRecord unusual_record() {
  return {
      SenderId::random(),
      {"west", {"::1", 7}, {"a.#", "b"}, 2, OrderBy::kProducer, false, 9, 8ms, 700ms, 6s, 5 * kMiB, false},
      true,
      {std::nullopt, Pin{JournalId::random(), MemberId::random(), "b"}}};
}

TEST(SenderRecordTest, KeepsEveryField) {
  const SenderRecord record = unusual_record();
  const SenderRecord read = SenderRecord::decode(record.encode());
  EXPECT_EQ(read.id, record.id);
  EXPECT_EQ(read.settings, record.settings);
  EXPECT_EQ(read.pins, record.pins);
  EXPECT_TRUE(read.paused);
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

  const LaneMarks empty{JournalId::random(), SenderId::random()};
  LaneMarks marks = empty;
  const WallTime noon = from_millis(1'700'000'000'000);
};

TEST_F(LaneMarksTest, DropRepeatsInEachLaneAlsoAfterALoad) {
  EXPECT_TRUE(marks.advance(239, 10, noon));
  EXPECT_TRUE(marks.advance(0, 0, noon));
  EXPECT_TRUE(marks.advance(239, 11, noon - 1h));  // The sender's clock went back.
  const Rows rows = stored();
  for (const Row& row : rows.rows) EXPECT_TRUE(row.key >= marks.scan().from && row.key < marks.scan().to);
  marks = empty;
  ASSERT_TRUE(marks.load(rows));
  EXPECT_FALSE(marks.advance(0, 0, noon));
  EXPECT_FALSE(marks.advance(239, 10, noon));
  EXPECT_FALSE(marks.advance(239, 11, noon - 1h));
  EXPECT_TRUE(marks.advance(239, 12, noon - 1h));
}

TEST_F(LaneMarksTest, TakeTheNewMessagesOfASenderRestoredFromABackup) {
  EXPECT_TRUE(marks.advance(1, 1000, noon));
  EXPECT_FALSE(marks.advance(1, 5, noon - 1h));
  EXPECT_TRUE(marks.advance(1, 6, noon + 1h));
  EXPECT_TRUE(marks.advance(1, 7, noon + 1h));
  EXPECT_FALSE(marks.advance(1, 6, noon + 1h));
}

TEST_F(LaneMarksTest, RefuseANewerFormat) {
  EXPECT_TRUE(marks.advance(1, 1, noon));
  Rows rows = stored();
  rows.rows.at(0).value.front() = 2;
  EXPECT_FALSE(marks.load(rows));
}

}  // namespace
}  // namespace baton::gateway
