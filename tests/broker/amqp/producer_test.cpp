#include <gtest/gtest.h>

#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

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

TEST(AmqpProducer, ADetachDoesNotWaitForARequiredBackup) {
  AmqpRig rig({}, /*require_backup=*/true);
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  peer.transfer(0, text_body("a"));
  peer.detach(0, true);
  peer.attach_receiver(0, source("q"));
  EXPECT_EQ(peer.count(Descriptor::kDisposition), 0);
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
  rig.wait_for([&] { return rig->administration().statistics().duplicates == 1; });
  rig.run_until_idle();
  EXPECT_EQ(rig.drain("q"), (Texts{with_id("1"), with_id("2"), text_body("no ID")}));
}

}  // namespace
}  // namespace baton::test
