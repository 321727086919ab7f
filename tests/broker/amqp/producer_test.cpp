#include <gmock/gmock.h>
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
    amqp::put_frame(
        frames, amqp::FrameType::kAmqp, 0,
        composite(Descriptor::kTransfer, {encode::uint(0), encode::uint(i), encode::binary("t")}) +
            payloads.back());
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
  rig.wait_for([&] { return rig.clients->statistics().connections == 0; });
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
            {encode::uint(0), encode::uint(peer.next_delivery++), encode::binary("t"), "", "", boolean(true)},
            to("q"));
  peer.send(Descriptor::kTransfer, {encode::uint(0), "", "", "", "", "", "", "", "", boolean(true)});
  EXPECT_EQ(peer.call(0, to("q")).field(4).descriptor(), Descriptor::kAccepted);
  EXPECT_EQ(peer.call(0, to("q")).condition(), "amqp:resource-limit-exceeded");
  EXPECT_EQ(rig.status("q").depth, 1);
}

TEST(AmqpProducer, WithTheSecondSettleModeTheClientSettlesFirst) {
  AmqpRig rig;
  Peer peer(rig);
  const std::string first = encode::ubyte(0);
  const std::string second = encode::ubyte(1);
  const auto attach = [&peer](std::uint32_t handle, const std::string& mode) {
    peer.send(Descriptor::kAttach, {encode::string(std::to_string(handle)), encode::uint(handle),
                                    boolean(false), "", mode, "", target("q")});
    return peer.expect(Descriptor::kAttach).field(amqp::attach::kReceiverSettleMode).unsigned_number();
  };
  const auto transfer = [&peer](std::uint32_t handle, const std::string& mode) {
    peer.send(
        Descriptor::kTransfer,
        {encode::uint(handle), encode::uint(peer.next_delivery++), encode::binary("t"), "", "", "", mode},
        text_body("a"));
  };
  EXPECT_EQ(attach(0, second), 1);
  attach(1, first);

  const Seen outcome = peer.call(0, text_body("a"));
  EXPECT_EQ(outcome.field(amqp::disposition::kState).descriptor(), Descriptor::kAccepted);
  EXPECT_FALSE(outcome.field(amqp::disposition::kSettled).is_true());
  transfer(0, first);
  EXPECT_TRUE(peer.expect(Descriptor::kDisposition).field(amqp::disposition::kSettled).is_true());
  transfer(1, second);
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:invalid-field");
  EXPECT_EQ(rig.status("q").depth, 2);
}

TEST(AmqpProducer, ASourceThatAllowsNoRejectionGetsTheErrorInADetach) {
  AmqpRig rig({.queues = {.auto_create = false}});
  Peer peer(rig);
  peer.send(Descriptor::kAttach, {encode::string("relay"), encode::uint(0), boolean(false), "", "",
                                  source("", {{9, encode::symbols({"amqp:accepted:list"})}}), target("")});
  peer.expect(Descriptor::kAttach);

  peer.transfer(0, composite(Descriptor::kProperties, {"", "", encode::string("missing")}));

  const Seen detach = peer.expect(Descriptor::kDetach);
  EXPECT_EQ(detach.condition(), "amqp:not-found");
  EXPECT_EQ(lookup(amqp::fields_of<3>(detach.field(amqp::detach::kError))[2], "delivery-tag").text(), "t");
  rig.run_until_idle();
  EXPECT_EQ(peer.count(Descriptor::kDisposition), 0);
}

TEST(AmqpProducer, ARefusedLinkIsLoggedWithItsCause) {
  AmqpRig rig({.queues = {.auto_create = false}});
  Peer peer(rig);
  testing::internal::CaptureStderr();
  peer.attach_sender(0, target("missing"));
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:not-found");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::ContainsRegex("Refused .*'missing'"));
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

TEST(AmqpProducer, AFullQueueWithholdsCreditAndIgnoringThatCostsTheLink) {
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
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:link:transfer-limit-exceeded");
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
  rig.take_over();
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
