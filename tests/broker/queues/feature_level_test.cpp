#include <gmock/gmock.h>

#include "broker/queues/policies.h"
#include "broker/queues/stored.h"
#include "journal/header_row.h"
#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

// The first byte of each definition, which is its kind if it is packed, and 0 if it is protobuf.
std::vector<int> definition_tags(QueueRig& rig) {
  std::vector<int> tags;
  for (const Row& row : rig.rows(Table::kState, "qd", "qe")) tags.push_back(row.value.at(0));
  return tags;
}

FeatureLevel stored_level(QueueRig& rig) {
  return HeaderRow::decode(rig.rows(Table::kState, "qa", "qb").at(0).value).value().level;
}

TEST(QueueFeatureLevel, ANewJournalStartsAtTheHighest) {
  QueueRig rig;
  rig.create("q");
  EXPECT_EQ(stored_level(rig), kHighestFeatureLevel);
  EXPECT_THAT(definition_tags(rig), testing::ElementsAre(0));
}

TEST(QueueFeatureLevel, ARaisedJournalHoldsDefinitionsOfBothFormats) {
  const queues::PolicyChange policy{5, 0, 7, 3s, 1h, "dead", ""};
  QueueRig rig({}, nullptr, false, FeatureLevel::k1);
  rig.create("before", policy);
  rig.restart();
  EXPECT_EQ(stored_level(rig), FeatureLevel::k1);

  rig->raise_feature_level(FeatureLevel::k2);
  rig.create("after", policy);
  rig.restart();
  EXPECT_EQ(stored_level(rig), FeatureLevel::k2);
  EXPECT_THAT(definition_tags(rig), testing::ElementsAre(1, 0));
  for (const Row& row : rig.rows(Table::kState, "qd", "qe"))
    EXPECT_EQ(queues::decode_definition(1, row.value).value().policy, policy);
  EXPECT_EQ(rig.status("after").policy.max_deliveries, 7);
}

TEST(QueueFeatureLevel, AProtobufDefinitionKeepsEveryFieldOfAPackedOne) {
  const queues::Definition definition{1,
                                      queues::QueueKind::kBacklog,
                                      "n",
                                      "a",
                                      "s",
                                      "i",
                                      {"p", "q"},
                                      true,
                                      true,
                                      true,
                                      true,
                                      false,
                                      {.max_bytes = 0}};
  const auto read = queues::decode_definition(1, queues::encode_definition(definition, FeatureLevel::k2));
  EXPECT_EQ(queues::encode_definition(read.value(), FeatureLevel::k1),
            queues::encode_definition(definition, FeatureLevel::k1));
}

TEST(QueueFeatureLevel, AProtobufDefinitionKeepsTargetsThatOnlyTheFirstReleaseAccepted) {
  const queues::Definition definition{
      .name = "n", .address = "n", .policy = {.dead_letter_queue = "{queue}", .expiry_queue = "old::"}};
  const auto read = queues::decode_definition(1, queues::encode_definition(definition, FeatureLevel::k2));
  EXPECT_EQ(read.value().policy, definition.policy);
}

TEST(QueueFeatureLevel, ABarePlaceholderFromTheFirstReleaseStillNamesOneQueue) {
  const queues::Definition definition{.name = "n", .address = "n", .policy = {.expiry_queue = "{queue}"}};
  EXPECT_EQ(queues::Policies({}).for_queue(definition).expiry_queue, "{queue}");
}

TEST(QueueFeatureLevel, AQueueOnAPatternIsRefusedUntilTheRaise) {
  QueueRig rig({}, nullptr, false, FeatureLevel::k1);
  const queues::ConsumeRequest request{.address = "orders.#", .kind = AddressKind::kQueue};
  EXPECT_THAT([&] { Taker taker(rig, request); },
              testing::ThrowsMessage<Refused>(testing::HasSubstr("`baton upgrade finish`")));
  rig->raise_feature_level(FeatureLevel::k2);
  Taker taker(rig, request);
  rig.send("orders.new", {"m"});
  EXPECT_EQ(taker.take(), Texts{"m"});
}

}  // namespace
}  // namespace baton::test
