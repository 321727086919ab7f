#include <gtest/gtest.h>

#include "broker/message/sections.h"
#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

std::string filter(const std::string& described) {
  return encode::map(encode::symbol("any name") + described, 2);
}

std::string selector(const std::string& text) {
  return filter(encode::described(Descriptor::kSelectorFilter, encode::string(text)));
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

TEST(AmqpConsumer, LeavingInGoodOrderCountsNothingWhateverTheDefaultOutcome) {
  AmqpRig rig;
  rig.send("q", {text_body("a")});
  const auto take = [](Peer& peer) {
    peer.attach_receiver(0, source("q", {{8, composite(Descriptor::kModified, {boolean(true)})}}));
    peer.flow(0, 1);
    return delivery_count(peer.receive().second);
  };
  for (const Descriptor leave : {Descriptor::kDetach, Descriptor::kEnd, Descriptor::kClose}) {
    Peer peer(rig);
    EXPECT_EQ(take(peer), 0);
    peer.send(leave, leave == Descriptor::kDetach ? Fields{encode::uint(0), boolean(true)} : Fields{});
    peer.expect(leave);
  }
  Peer lost(rig);
  EXPECT_EQ(take(lost), 0);
  lost.disconnect();
  Peer last(rig);
  EXPECT_EQ(take(last), 1);
}

TEST(AmqpConsumer, ACrashInATransactionIsBlamedOnItsDeliveriesAlone) {
  AmqpRig rig({.queues = {.policy = {.max_deliveries = 3}}});
  rig.send("q", {text_body("poison"), text_body("next"), text_body("last")});
  for (int crash = 0; crash < 3; ++crash) {
    Peer peer(rig);
    peer.attach_sender(0, composite(Descriptor::kCoordinator));
    const Seen declared =
        peer.call(0, encode::described(Descriptor::kValue, composite(Descriptor::kDeclare)));
    const std::string id(amqp::Items(declared.field(4)).next().encoded());
    peer.attach_receiver(1, source("q"));
    peer.flow(1, 10);
    rig.wait_for([&] { return peer.count(Descriptor::kTransfer) == 3; });
    peer.dispose(peer.receive().first, composite(Descriptor::kTransactionalState, {id, accepted_state()}));
    rig.run_until_idle();
  }
  rig.run_until_idle();
  EXPECT_EQ(rig.drain("DLQ"), Texts{text_body("poison")});
  Taker rest(rig, {.address = "q"});
  ASSERT_EQ(rest.take().size(), 2);
  EXPECT_EQ(rest.held[0].failed_deliveries, 1);
}

TEST(AmqpConsumer, AQueueOnAnotherAddressIsConsumedByItsName) {
  AmqpRig rig;
  rig.create("a::q");
  rig.send("a", {text_body("m")});
  Peer peer(rig);
  EXPECT_EQ(amqp::Items(peer.attach_receiver(0, source("q")).field(5)).next().text(), "q");
  peer.flow(0, 1);
  EXPECT_EQ(peer.receive().second, text_body("m"));
  EXPECT_EQ(rig->consuming().source_for("q", AddressKind::kQueue), "a::q");
  EXPECT_EQ(rig->consuming().source_for("q", AddressKind::kTopic), "q");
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
  const std::string payload = text_body(std::string(600'000, 'x'));
  rig.send("q", {payload});
  Peer peer(rig);
  peer.incoming_window = 2;
  peer.attach_receiver(0, source("q"), "presettled", true);
  peer.flow(0, 1);
  rig.wait_for([&] { return peer.count(Descriptor::kTransfer) == 2; });
  peer.detach(0, true);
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
  peer.detach(0, true);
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
  rig->administration().remove("q", [](auto) {});
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:resource-deleted");
}

}  // namespace
}  // namespace baton::test
