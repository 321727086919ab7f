#include <gtest/gtest.h>

#include "broker/amqp/sections.h"
#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

std::string accepted_state() { return composite(Descriptor::kAccepted); }

std::uint64_t delivery_count(const std::string& payload) {
  return amqp::fields_of<5>(amqp::Sections(payload).header)[4].unsigned_number().value_or(0);
}

std::string filter(const std::string& described) {
  return encode::map(encode::symbol("any name") + described, 2);
}

std::string selector(const std::string& text) {
  return filter(encode::described(Descriptor::kSelectorFilter, encode::string(text)));
}

std::string topic(const std::string& address, bool durable,
                  const std::vector<std::string_view>& capabilities = {"topic"}) {
  return source(
      address,
      {{1, encode::uint(durable ? 2 : 0)}, {6, encode::symbol("copy")}, {10, encode::symbols(capabilities)}});
}

Seen detach(Peer& peer, std::uint32_t handle, bool closed) {
  peer.send(Descriptor::kDetach, {encode::uint(handle), boolean(closed)});
  return peer.expect(Descriptor::kDetach);
}

TEST(AmqpProducer, OutcomesAndTheDetachWaitForTheCommit) {
  AmqpRig rig;
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  rig.hold_commits();
  for (int i = 0; i < 10; ++i) peer.transfer(0, text_body("a"));
  peer.send(Descriptor::kDetach, {encode::uint(0), boolean(true)});
  rig.run_until_idle();
  EXPECT_EQ(peer.count(Descriptor::kDisposition) + peer.count(Descriptor::kDetach), 0);

  rig.log().go_alone();
  peer.expect(Descriptor::kDetach);
  ASSERT_EQ(peer.count(Descriptor::kDisposition), 1);
  const Seen outcome = peer.expect(Descriptor::kDisposition);
  EXPECT_EQ(outcome.field(2).unsigned_number(), 9);
  EXPECT_EQ(outcome.field(4).descriptor(), Descriptor::kAccepted);
}

TEST(AmqpProducer, ReadsMayEndAnywhereInAFrame) {
  AmqpRig rig;
  Texts payloads;
  std::string frames;
  for (std::uint32_t i = 0; i < 12; ++i) {
    payloads.push_back(text_body(std::string(i * i * i * 11, static_cast<char>('a' + i))));
    amqp::put_frame(frames, amqp::FrameType::kAmqp, 0,
                    composite(Descriptor::kTransfer, {encode::uint(0), encode::uint(i)}) + payloads.back());
  }
  for (const std::size_t read_size : {3, 1000, 2049, 20'000}) {
    Peer peer(rig);
    peer.attach_sender(0, target("q"));
    for (std::size_t at = 0; at < frames.size(); at += read_size) peer.write(frames.substr(at, read_size));
    peer.expect(Descriptor::kDisposition);
    EXPECT_TRUE(rig.drain("q") == payloads) << read_size;
  }
}

TEST(AmqpProducer, WhatCameBeforeAHangUpIsStored) {
  AmqpRig rig;
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  peer.send(Descriptor::kAttach,
            {encode::string("makes input wait"), encode::uint(1), boolean(false), "", "", "", target("new")});
  peer.transfer(0, text_body("last words"));
  peer.disconnect();
  rig.wait_for([&] { return rig.server->statistics().connections == 0; });
  EXPECT_EQ(rig.status("q").depth, 1);
}

TEST(AmqpProducer, BadMessagesAreRejectedAndTheLinkGoesOn) {
  AmqpRig rig({.queues = {.auto_create = false}});
  rig.create("q", {.max_messages = 1});
  Peer peer(rig);
  peer.attach_sender(0, target(""));
  const auto to = [](const std::string& address) {
    return composite(Descriptor::kProperties, {"", "", encode::string(address)});
  };
  EXPECT_EQ(peer.call(0, "no sections").condition(), "amqp:decode-error");
  EXPECT_EQ(peer.call(0, text_body("a") + to("q")).condition(), "amqp:decode-error");
  EXPECT_EQ(peer.call(0, text_body("to nowhere")).condition(), "amqp:invalid-field");
  EXPECT_EQ(peer.call(0, to("missing")).condition(), "amqp:not-found");
  peer.send(Descriptor::kTransfer,
            {encode::uint(0), encode::uint(peer.next_delivery++), "", "", "", boolean(true)}, to("q"));
  peer.send(Descriptor::kTransfer, {encode::uint(0), "", "", "", "", "", "", "", "", boolean(true)});
  EXPECT_EQ(peer.call(0, to("q")).field(4).descriptor(), Descriptor::kAccepted);
  EXPECT_EQ(peer.call(0, to("q")).condition(), "amqp:resource-limit-exceeded");
  EXPECT_EQ(rig.status("q").depth, 1);
}

TEST(AmqpProducer, AnOversizedMessageCostsTheLink) {
  AmqpRig rig({.limits = {.max_message_size = 100'000}});
  Peer peer(rig);
  EXPECT_EQ(peer.attach_sender(0, target("q")).field(10).unsigned_number(), 100'000);
  peer.transfer(0, text_body(std::string(300'000, 'x')));
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:link:message-size-exceeded");
  EXPECT_EQ(peer.expect(Descriptor::kDisposition).field(4).descriptor(), Descriptor::kRejected);
  EXPECT_EQ(rig.status("q").depth, 0);
}

TEST(AmqpProducer, AFullQueueWithholdsCreditAndIgnoringThatCostsTheConnection) {
  AmqpRig rig;
  rig.create("q", {.max_messages = 2});
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  EXPECT_EQ(peer.expect(Descriptor::kFlow).field(6).unsigned_number(), 2);
  peer.call(0, text_body("a"));
  peer.call(0, text_body("b"));
  rig.run_until_idle();
  EXPECT_EQ(peer.count(Descriptor::kFlow), 0);

  Taker taker(rig, {.address = "q"});
  taker.take(1);
  taker.settle_all(Outcome::kAccepted);
  EXPECT_EQ(peer.expect(Descriptor::kFlow).field(6).unsigned_number(), 1);
  peer.transfer(0, text_body("c"));
  peer.transfer(0, text_body("without credit"));
  EXPECT_EQ(peer.closing_condition(), "amqp:link:transfer-limit-exceeded");
  EXPECT_EQ(rig.status("q").depth, 2);
}

TEST(AmqpProducer, AStalledJournalStopsTheReading) {
  AmqpRig rig;
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  rig.hold_commits();
  const std::string payload = text_body(std::string(kMiB, 'x'));
  for (int i = 0; i < 24; ++i) peer.transfer(0, payload);
  rig.run_until_idle();
  EXPECT_LT(rig.status("q").depth, 20);
  rig.log().go_alone();
  rig.wait_for([&] { return rig.status("q").depth == 24; });
}

TEST(AmqpProducer, AResendAfterATakeoverKeepsItsPlaceAndIsDropped) {
  AmqpRig rig;
  const auto with_id = [](const std::string& id) {
    return encode::described(Descriptor::kApplicationProperties,
                             encode::map(encode::string("_AMQ_DUPL_ID") + encode::string(id), 2));
  };
  rig.send({.payload = with_id("1"), .address = "q", .duplicate_id = "1"});
  rig.server.reset();
  rig.restart();
  rig.server.emplace(rig.loop, rig.queues(), rig.access, rig.settings.limits, "broker");
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  rig.run_until_idle();
  for (const auto& payload : {with_id("2"), text_body("no ID"), with_id("1")}) peer.transfer(0, payload);
  rig.wait_for([&] { return rig->statistics().duplicates == 1; });
  rig.run_until_idle();
  EXPECT_EQ(rig.drain("q"), (Texts{with_id("1"), with_id("2"), text_body("no ID")}));
}

TEST(AmqpConsumer, EachOutcomeHasItsEffect) {
  AmqpRig rig;
  rig.send("q", {text_body("a")});
  Peer peer(rig);
  peer.attach_receiver(0, source("q"));
  peer.flow(0, 100);
  std::uint32_t delivery = peer.receive().first;
  const auto count_after = [&](const std::string& state) {
    peer.dispose(delivery, state);
    const auto [id, payload] = peer.receive();
    delivery = id;
    return delivery_count(payload);
  };
  EXPECT_EQ(count_after(composite(Descriptor::kReleased)), 0);
  EXPECT_EQ(count_after(composite(Descriptor::kModified)), 0);
  EXPECT_EQ(count_after(composite(Descriptor::kModified, {boolean(true)})), 1);
  EXPECT_EQ(count_after(""), 2);

  peer.dispose(delivery, composite(Descriptor::kModified, {boolean(false), boolean(true)}));
  peer.flow(0, 1, true);
  peer.expect(Descriptor::kFlow);
  EXPECT_EQ(peer.count(Descriptor::kTransfer), 0);
  peer.attach_receiver(1, source("q"));
  peer.flow(1, 1);
  peer.dispose(peer.receive().first, composite(Descriptor::kRejected));
  peer.attach_receiver(2, source("DLQ"));
  peer.flow(2, 1);
  EXPECT_EQ(lookup(amqp::Sections(peer.receive().second).annotations, "x-opt-ORIG-QUEUE").text(), "q");
}

TEST(AmqpConsumer, OnlyALostConnectionOrAFailedDefaultOutcomeCounts) {
  AmqpRig rig;
  rig.send("q", {text_body("a")});
  const auto take = [](Peer& peer, const std::string& default_outcome = {}) {
    peer.attach_receiver(0, source("q", {{8, default_outcome}}));
    peer.flow(0, 1);
    return delivery_count(peer.receive().second);
  };
  Peer first(rig);
  EXPECT_EQ(take(first), 0);
  detach(first, 0, true);
  EXPECT_EQ(take(first, composite(Descriptor::kModified, {boolean(true)})), 0);
  first.send(Descriptor::kEnd, {});
  first.expect(Descriptor::kEnd);
  Peer second(rig);
  EXPECT_EQ(take(second), 1);
  second.disconnect();
  Peer third(rig);
  EXPECT_EQ(take(third), 2);
}

TEST(AmqpConsumer, WhatALostConnectionHeldKeepsItsOrderThroughADelay) {
  AmqpRig rig({.queues = {.policy = {.redelivery_delay = 1ms}}});
  rig.send("q", numbered(50));
  Peer peer(rig);
  peer.attach_receiver(0, source("q"));
  peer.flow(0, 50);
  rig.wait_for([&] { return peer.count(Descriptor::kTransfer) == 50; });
  peer.disconnect();
  Taker taker(rig, {.address = "q"});
  taker.add_credit(50);
  rig.wait_for([&] { return taker.held.size() == 50; });
  EXPECT_EQ(taker.payloads(), numbered(50));
}

TEST(AmqpConsumer, OurSettlementAndOurCloseSayThatAnAcknowledgementIsStored) {
  AmqpRig rig;
  rig.send("q", {text_body("a")});
  Peer peer(rig);
  peer.attach_receiver(0, source("q"));
  peer.flow(0, 1);
  const std::uint32_t delivery = peer.receive().first;
  rig.hold_commits();
  peer.dispose(delivery, accepted_state(), false);
  peer.send(Descriptor::kClose, {});
  rig.run_until_idle();
  EXPECT_EQ(peer.count(Descriptor::kDisposition) + peer.count(Descriptor::kClose), 0);
  rig.log().go_alone();
  EXPECT_TRUE(peer.expect(Descriptor::kDisposition).field(3).is_true());
  EXPECT_EQ(peer.closing_condition(), "");
}

TEST(AmqpConsumer, DrainSendsWhatThereIsAndGivesBackTheRest) {
  AmqpRig rig;
  rig.send("q", Texts(2, text_body("a")));
  Peer peer(rig);
  peer.attach_receiver(0, source("q"), "presettled", true);
  peer.flow(0, 5, true);
  const Seen flow = peer.expect(Descriptor::kFlow);
  EXPECT_EQ(peer.count(Descriptor::kTransfer), 2);
  EXPECT_EQ(flow.field(5).unsigned_number(), 5);
  EXPECT_EQ(flow.field(6).unsigned_number(), 0);
  EXPECT_TRUE(flow.field(8).is_true());
  EXPECT_TRUE(peer.expect(Descriptor::kTransfer).field(amqp::transfer::kSettled).is_true());
  EXPECT_EQ(rig.status("q").depth, 0);
}

TEST(AmqpConsumer, ALargeMessageFollowsTheSessionWindowAndSurvivesADetachHalfway) {
  AmqpRig rig;
  const std::string payload = text_body(std::string(200'000, 'x'));
  rig.send("q", {payload});
  Peer peer(rig);
  peer.incoming_window = 2;
  peer.attach_receiver(0, source("q"), "presettled", true);
  peer.flow(0, 1);
  rig.wait_for([&] { return peer.count(Descriptor::kTransfer) == 2; });
  detach(peer, 0, true);
  peer.frames().clear();

  peer.attach_receiver(0, source("q"));
  while (peer.count(Descriptor::kTransfer) == 0 ||
         peer.frames().back().field(amqp::transfer::kMore).is_true()) {
    const std::size_t frames = peer.count(Descriptor::kTransfer);
    peer.flow(0, 1);
    rig.wait_for([&] { return peer.count(Descriptor::kTransfer) > frames; });
  }
  EXPECT_TRUE(peer.receive().second == payload);
}

TEST(AmqpConsumer, ABrowsersOutcomesConsumeNothing) {
  AmqpRig rig;
  rig.send("q", {text_body("a")});
  Peer peer(rig);
  peer.attach_receiver(0, source("q", {{6, encode::symbol("copy")}}));
  peer.flow(0, 1);
  peer.dispose(peer.receive().first, accepted_state());
  detach(peer, 0, true);
  EXPECT_EQ(rig.drain("q").size(), 1);
}

TEST(AmqpConsumer, FiltersAreAppliedAndEchoedOrRefused) {
  AmqpRig rig;
  const std::string urgent = composite(Descriptor::kHeader, {"", encode::ubyte(1)});
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  peer.call(0, text_body("a"));
  peer.call(0, urgent);
  const Seen attach = peer.attach_receiver(1, source("q", {{7, selector("JMSPriority = 1")}}));
  EXPECT_EQ(lookup(amqp::fields_of<8>(attach.field(5))[7], "any name").text(), "JMSPriority = 1");
  peer.flow(1, 5);
  EXPECT_EQ(peer.receive().second, urgent);

  EXPECT_TRUE(peer.attach_receiver(2, source("q", {{7, selector("a = ")}})).field(5).null());
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:invalid-field");
  peer.attach_receiver(3,
                       source("q", {{7, filter(encode::described(Descriptor{0x99}, encode::string("/x")))}}));
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:not-implemented");
  rig->remove("q", [](auto) {});
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:resource-deleted");
}

TEST(AmqpTopics, ADurableSubscriptionOutlivesADetachAndEndsWithAClose) {
  AmqpRig rig;
  Peer peer(rig, "my.app");
  peer.attach_receiver(0, topic("t", true), "sub");
  EXPECT_FALSE(detach(peer, 0, false).field(1).is_true());
  rig.send("t", {text_body("a")});
  EXPECT_EQ(rig.status("my\\.app.sub").depth, 1);

  EXPECT_EQ(amqp::Items(peer.attach_receiver(0, "", "sub").field(5)).next().text(), "t");
  EXPECT_EQ(detach(peer, 0, true).condition(), "");
  EXPECT_FALSE(rig->find("my\\.app.sub"));
  peer.attach_receiver(0, "", "sub");
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:not-found");
}

TEST(AmqpTopics, SharedLinksJoinByTheNameBeforeTheBar) {
  AmqpRig rig;
  Peer first(rig, "one");
  Peer second(rig, "two");
  first.attach_receiver(0, topic("t", true, {"shared", "global"}), "s|global");
  second.attach_receiver(0, topic("t", true, {"shared", "global"}), "s|global2");
  second.attach_receiver(1, topic("t", false, {"shared"}), "s|volatile1");
  EXPECT_EQ(rig.status("s:global").consumers, 2);
  EXPECT_EQ(rig.status("two.s:shared-volatile").consumers, 1);
  EXPECT_EQ(detach(first, 0, true).condition(), "amqp:resource-locked");
  EXPECT_EQ(rig.status("s:global").consumers, 1);
}

TEST(AmqpTopics, ADynamicNodeTakesRepliesWhileItsLinkLasts) {
  AmqpRig rig;
  Peer asker(rig);
  Peer answerer(rig);
  const Seen attach = asker.attach_receiver(0, source("", {{4, boolean(true)}}));
  const std::string address(amqp::Items(attach.field(5)).next().text());
  answerer.attach_sender(0, target(address));
  answerer.call(0, text_body("reply"));
  asker.flow(0, 1);
  EXPECT_EQ(asker.receive().second, text_body("reply"));
  asker.disconnect();
  EXPECT_EQ(answerer.call(0, text_body("late")).condition(), "amqp:not-found");
}

class AmqpTransactions : public ::testing::Test {
 protected:
  AmqpTransactions() {
    rig.send("in", {text_body("order")});
    peer.attach_sender(0, composite(Descriptor::kCoordinator));
    peer.attach_sender(1, target("out"));
    peer.attach_receiver(2, source("in"));
    peer.flow(2, 10);
    const std::string declare = '\0' + encode::symbol("amqp:declare:list") + encode::list({});
    id = amqp::Items(peer.call(0, encode::described(Descriptor::kValue, declare)).field(4)).next().encoded();
    peer.dispose(peer.receive().first, state(accepted_state()));
  }

  [[nodiscard]] std::string state(const std::string& outcome = {}) const {
    return composite(Descriptor::kTransactionalState, {id, outcome});
  }
  [[nodiscard]] std::string discharge(bool fail) const {
    return encode::described(Descriptor::kValue, composite(Descriptor::kDischarge, {id, boolean(fail)}));
  }
  Descriptor send(const std::string& payload) {
    return amqp::fields_of<2>(peer.call(1, payload, state()).field(4))[1].descriptor();
  }
  void expect_rolled_back() {
    EXPECT_EQ(delivery_count(peer.receive().second), 1);
    EXPECT_EQ(rig.status("out").depth, 0);
  }

  AmqpRig rig{{.limits = {.max_message_size = 70'000, .max_transaction_size = 10'000}}};
  Peer peer{rig};
  std::string id;
};

TEST_F(AmqpTransactions, ACommitIsAnsweredOnceItIsCommitted) {
  EXPECT_EQ(send(text_body("invoice")), Descriptor::kAccepted);
  EXPECT_EQ(rig.status("out").depth, 0);
  rig.hold_commits();
  peer.transfer(0, discharge(false));
  rig.run_until_idle();
  EXPECT_EQ(peer.count(Descriptor::kDisposition), 0);
  rig.log().go_alone();
  EXPECT_EQ(peer.expect(Descriptor::kDisposition).field(4).descriptor(), Descriptor::kAccepted);
  EXPECT_EQ(rig.status("in").depth, 0);
  EXPECT_EQ(rig.drain("out").size(), 1);
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:unknown-id");
}

TEST_F(AmqpTransactions, ARollbackBringsSettledDeliveriesBack) {
  send(text_body("invoice"));
  peer.call(0, discharge(true));
  expect_rolled_back();
}

TEST_F(AmqpTransactions, LosingTheCoordinatorRollsBack) {
  send(text_body("invoice"));
  detach(peer, 0, true);
  expect_rolled_back();
}

TEST_F(AmqpTransactions, AFailedSendDoomsTheCommit) {
  send(text_body("invoice"));
  EXPECT_EQ(send(text_body(std::string(10'000, 'x'))), Descriptor::kRejected);
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  expect_rolled_back();
}

TEST_F(AmqpTransactions, AnOversizedSendDoomsTheCommit) {
  peer.call(1, text_body(std::string(100'000, 'x')), state());
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  expect_rolled_back();
}

TEST_F(AmqpTransactions, SettlingOnALinkThatWeClosedDoomsTheCommit) {
  rig.send("in", {text_body("second")});
  const std::uint32_t delivery = peer.receive().first;
  rig->remove("in", [](auto) {});
  peer.expect(Descriptor::kDetach);
  peer.dispose(delivery, state(accepted_state()));
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
}

TEST_F(AmqpTransactions, ADuplicateIsReportedOnlyOnceItsOriginalIsCommitted) {
  send(encode::described(Descriptor::kApplicationProperties,
                         encode::map(encode::string("_AMQ_DUPL_ID") + encode::string("1"), 2)));
  rig.hold_commits();
  rig->publish({.address = "out", .duplicate_id = "1"}, {}, [] {});
  peer.transfer(0, discharge(false));
  rig.run_until_idle();
  EXPECT_EQ(peer.count(Descriptor::kDisposition), 0);
  rig.log().go_alone();
  EXPECT_EQ(peer.expect(Descriptor::kDisposition).condition(), "amqp:transaction:rollback");
}

}  // namespace
}  // namespace baton::test
