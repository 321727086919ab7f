#include <gmock/gmock.h>

#include "tests/broker/rig/rig.h"

// Policies by pattern, and diverts.
namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

void put_in_force(QueueRig& rig) {
  rig.count([&](const auto& done) { rig->rules().when_in_force([done] { done(0); }); });
}

TEST(PatternPolicies, TheMostSpecificPatternWinsFieldByFieldForOldAndNewQueues) {
  QueueRig rig;
  rig.create("a.b.old", {.max_bytes = 4});
  rig->rules().set_policy("#", {.max_messages = 1, .max_bytes = 1, .max_deliveries = 1, .time_to_live = 1h});
  rig->rules().set_policy("a.#", {.max_messages = 2, .max_deliveries = 2});
  rig->rules().set_policy("a.*.old", {.max_messages = 3});
  put_in_force(rig);
  const config::QueuePolicy expected{
      .max_messages = 3, .max_bytes = 4, .max_deliveries = 2, .time_to_live = 1h};
  EXPECT_EQ(rig.status("a.b.old").policy, expected);
  rig.restart();
  EXPECT_EQ(rig.status("a.b.old").policy, expected);
  auto sources = rig->administration().policy_sources("a.b.old");
  EXPECT_THAT((Texts{sources["max_messages"], sources["max_bytes"], sources["time_to_live"],
                     sources["expiry_queue"]}),
              ElementsAre("pattern a.*.old", "queue", "pattern #", "settings"));
  rig.send("a.new", {"x"});
  EXPECT_EQ(rig.status("a.new").policy.max_messages, 2);
  rig->rules().remove_policy("a.#");
  put_in_force(rig);
  EXPECT_EQ(rig.status("a.new").policy.max_messages, 1);
}

TEST(PatternPolicies, TheySayWhetherAndAsWhatAnAddressIsCreated) {
  QueueRig rig;
  rig->rules().set_policy("fixed.#", {.auto_create = false});
  rig->rules().set_policy("news.#", {.default_kind = "topic"});
  EXPECT_EQ(refusal_of([&] { rig.send("fixed.a", {"x"}); }), Why::kNotFound);
  rig.send("news.a", {"x"});
  rig.send("other", {"x"});
  EXPECT_EQ(rig.status("news.a").kind, queues::QueueKind::kTopic);
  EXPECT_EQ(rig.status("other").depth, 1);
}

TEST(PatternPolicies, EachQueueGetsItsOwnDeadLetterQueueWhichKeepsWhatFailsThere) {
  for (const char* form : {"DLQ.{queue}", "DLA::DLQ.{address}"}) {
    QueueRig rig;
    rig->rules().set_policy("#", {.max_deliveries = 1, .dead_letter_queue = form});
    rig.send("q", {"a"});
    EXPECT_EQ(refusal_of([&] { rig.create("t::DLQ.q", {}, AddressKind::kTopic); }), Why::kConflict);
    for (const char* name : {"q", "DLQ.q"}) {
      Taker taker(rig, {.address = rig->consuming().source_for(name, AddressKind::kQueue)});
      ASSERT_THAT(taker.take(), ElementsAre("a")) << form << name;
      taker.settle_all(Outcome::kFailed);
      rig.run_until_idle();
    }
    EXPECT_EQ(rig.status("DLQ.q").depth, 1) << form;
    EXPECT_EQ(rig.count([&](const auto& done) { rig->administration().retry("DLQ.q", {}, done); }), 1);
  }
}

TEST(PatternPolicies, AutoDeleteTakesOnlyWhatClientsMadeAndNobodyNeeds) {
  QueueRig rig;
  rig.create("declared");
  rig.send("full", {"x"});
  const Taker consumer(rig, {.address = "consumed"});
  for (const char* name : {"empty", "prepared"}) rig->publishing().open_address(name, AddressKind::kQueue);
  rig->publishing().open_address("topic", AddressKind::kTopic);
  rig->preparing().prepare({"xid"},
                           {.messages = {{.payload = Buffer(std::string("x")), .address = "prepared"}}},
                           [](const Refused*) {});
  rig->rules().set_policy("#", {.auto_delete = true});
  put_in_force(rig);
  rig.wait_for([&] { return !rig->find("empty") && !rig->find("topic"); });
  for (const char* name : {"declared", "full", "consumed", "prepared"}) EXPECT_TRUE(rig->find(name)) << name;
}

TEST(PatternPolicies, AClientsOptionsCannotDropWhatOthersSend) {
  QueueRig rig;
  rig->rules().set_policy("own.#", {.dead_letter_queue = "own.dead.{queue}"});
  rig.create("q");
  const queues::QueueOptions ring{{.ring_size = 1}};
  for (const char* name : {"DLQ", "ExpiryQueue", "gateway.parked", "own.dead.x", "q::second"})
    EXPECT_TRUE(refusal_of([&] { rig->publishing().open_address(name, AddressKind::kQueue, &ring); }))
        << name;
  rig->publishing().open_address("mine", AddressKind::kQueue, &ring);
  EXPECT_EQ(rig.status("mine").policy.ring_size, 1);
  EXPECT_EQ(refusal_of([&] { rig.create("x", {.dead_letter_queue = "{address}.dead.{queue}"}); }),
            Why::kInvalid);
}

TEST(Diverts, AnExclusiveOneTakesTheMessageFromItsAddressAndItsOtherDiverts) {
  QueueRig rig;
  rig->rules().set_divert("copy", {"in.*", "audit"});
  rig->rules().set_divert("big", {"in.a", "big", "B", true});
  rig->rules().set_divert("on", {"big", "t"});
  rig.create("t::s", {}, AddressKind::kTopic);
  rig.restart();
  const std::uint64_t entries = rig.store().entries;
  rig.send("in.a", {"small", "Big"});
  EXPECT_EQ(rig.store().entries, entries + 1);
  rig.send("in.a::in.a", {"by name"});
  EXPECT_THAT(rig.drain("in.a"), ElementsAre("small", "by name"));
  EXPECT_THAT(rig.drain("audit"), ElementsAre("small"));
  EXPECT_THAT(rig.drain("big"), ElementsAre("Big"));
  EXPECT_THAT(rig.drain("t::s"), ElementsAre("Big"));
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty(); });
}

TEST(Diverts, AFullOrMissingTargetHoldsBackOrRefusesTheWholeSend) {
  QueueRig rig({.queues = {.auto_create = false}});
  rig.create("in");
  rig->rules().set_divert("d", {"in", "out"});
  EXPECT_EQ(refusal_of([&] { rig.send("in", {"a"}); }), Why::kNotFound);
  EXPECT_THAT(rig.drain("in"), IsEmpty());
  rig.create("out", {.max_messages = 1});
  rig.send("in", {"a"});
  EXPECT_EQ(rig->publishing().room("in", {}, 1), 0);
}

TEST(Diverts, ALoopIsFoundThroughPatternsAndADiamondIsNone) {
  queues::DivertsByName diverts{
      {"1", {"a", "b.x"}}, {"2", {"a", "c"}}, {"3", {"b.*", "d"}}, {"4", {"c", "d"}}, {"5", {"d", "a::q"}}};
  queues::check_no_loop(diverts);
  diverts["6"] = {"d", "b.y"};
  EXPECT_THAT([&] { queues::check_no_loop(diverts); },
              testing::ThrowsMessage<Refused>(testing::HasSubstr("3 (b.* to d), 6 (d to b.y)")));
}

}  // namespace
}  // namespace baton::test
