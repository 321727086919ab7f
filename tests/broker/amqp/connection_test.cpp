#include <gtest/gtest.h>

#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

using namespace std::string_literals;

TEST(AmqpConnection, ASoleConnectionKeepsItsIdUntilItIsGone) {
  AmqpRig rig;
  const auto open = [](Peer& peer) {
    peer.write(amqp::kAmqpHeader);
    peer.send(Descriptor::kOpen, {encode::string("app"), "", "", "", "", "", "", "",
                                  encode::symbol("sole-connection-for-container")});
    return !lookup(peer.expect(Descriptor::kOpen).field(9), "amqp:connection-establishment-failed").is_true();
  };
  Peer first(rig, "");
  Peer second(rig, "");
  Peer third(rig, "");
  EXPECT_TRUE(open(first));
  EXPECT_EQ(Peer(rig, "app").closing_condition(), "amqp:invalid-field");
  EXPECT_FALSE(open(second));
  const Seen close = second.expect(Descriptor::kClose);
  EXPECT_EQ(close.condition(), "amqp:invalid-field");
  EXPECT_EQ(lookup(amqp::fields_of<3>(close.field(0))[2], "invalid-field").text(), "container-id");
  first.disconnect();
  EXPECT_TRUE(open(third));
}

TEST(AmqpConnection, SteppingDownSendsOnlyAForcedClose) {
  AmqpRig rig;
  Peer peer(rig);
  Peer greeting(rig, "");
  greeting.write(amqp::kAmqpHeader);
  peer.attach_sender(0, target("q"));
  peer.attach_receiver(1, source("q"));
  rig.hold_commits();
  peer.transfer(0, text_body("in doubt"));
  rig.run_until_idle();
  peer.frames().clear();

  rig.server->quiesce();
  greeting.send(Descriptor::kOpen, {encode::string("late")});
  rig->quiesce();
  rig.server.reset();
  ASSERT_EQ(peer.frames().size(), 1);
  EXPECT_EQ(peer.closing_condition(), "amqp:connection:forced");
  EXPECT_TRUE(greeting.closed());
  EXPECT_TRUE(greeting.frames().empty());
}

TEST(AmqpConnection, HeartbeatsGoOnWhileTheJournalStallsAndSilenceEndsIt) {
  AmqpRig rig({.limits = {.idle_timeout = 1s}});
  rig.hold_commits();
  Peer peer(rig, "");
  peer.write(amqp::kAmqpHeader);
  peer.send(Descriptor::kOpen, {encode::string("peer"), "", "", "", encode::uint(60)});
  peer.begin();
  peer.send(Descriptor::kAttach,
            {encode::string("s"), encode::uint(0), boolean(false), "", "", "", target("new")});
  EXPECT_EQ(peer.expect(Descriptor::kOpen).field(4).unsigned_number(), 500);
  EXPECT_EQ(peer.closing_condition(), "amqp:resource-limit-exceeded");
  EXPECT_GE(peer.count(Descriptor::kUnknown), 2);
  EXPECT_EQ(peer.count(Descriptor::kAttach), 0) << "the queue was never committed";
}

TEST(AmqpConnection, AHolderThatAsksToBeReplacedIsClosedByTheNextConnection) {
  AmqpRig rig;
  Peer holder(rig, "");
  holder.write(amqp::kAmqpHeader);
  holder.send(
      Descriptor::kOpen,
      {encode::string("app"), "", "", "", "", "", "", "", encode::symbol("sole-connection-for-container"),
       encode::map(encode::symbol("sole-connection-enforcement-policy") + encode::uint(1), 2)});
  const Seen open = holder.expect(Descriptor::kOpen);
  const Peer next(rig, "app");

  EXPECT_EQ(amqp::lookup(open.field(amqp::opening::kProperties), "sole-connection-enforcement-policy")
                .unsigned_number(),
            1);
  EXPECT_EQ(holder.closing_condition(), "amqp:resource-locked");
  EXPECT_FALSE(next.closed());
}

TEST(AmqpConnection, ABadOpenGetsAnOpenAndThenACloseWithTheError) {
  AmqpRig rig;
  for (const Fields& open : {Fields{}, Fields{encode::string("app"), "", encode::uint(511)}}) {
    Peer peer(rig, "");
    peer.write(amqp::kAmqpHeader);
    peer.send(Descriptor::kOpen, open);

    EXPECT_EQ(peer.frames().at(0).kind, Descriptor::kOpen);
    EXPECT_EQ(peer.closing_condition(), "amqp:invalid-field");
  }
}

TEST(AmqpConnection, AnUnknownHandleEndsOnlyItsSession) {
  AmqpRig rig;
  rig.send("q", {text_body("held")});
  Peer peer(rig);
  peer.attach_receiver(0, source("q"));
  peer.flow(0, 1);
  peer.receive();

  peer.transfer(9, text_body("a"));
  EXPECT_EQ(peer.expect(Descriptor::kEnd).condition(), "amqp:session:unattached-handle");
  peer.transfer(0, text_body("ignored until the client's end"));
  peer.send(Descriptor::kEnd, {});
  peer.begin();
  peer.attach_sender(0, target("other"));

  EXPECT_EQ(peer.count(Descriptor::kEnd), 0);
  EXPECT_EQ(rig.drain("q").size(), 1);
}

TEST(AmqpConnection, NoFrameIsLargerThanTheClientTakes) {
  AmqpRig rig;
  const std::string payload = text_body(std::string(5000, 'x'));
  rig.send("q", {payload});
  Peer peer(rig, "");
  peer.write(amqp::kAmqpHeader);
  peer.send(Descriptor::kOpen, {encode::string("app"), "", encode::uint(512)});
  peer.begin();
  peer.attach_receiver(0, source("q"));
  peer.flow(0, 1);
  rig.run_until_idle();
  for (const Seen& frame : peer.frames()) EXPECT_LE(frame.body.size() + amqp::kFrameHeaderBytes, 512);
  EXPECT_EQ(peer.receive().second, payload);

  peer.send(Descriptor::kAttach,
            {encode::string(std::string(600, 'n')), encode::uint(1), boolean(true), "", "", source("q")});
  EXPECT_EQ(peer.closing_condition(), "amqp:frame-size-too-small");
}

struct BadFrames {
  const char* what;
  const char* condition;
  std::function<void(Peer&)> send;
};

TEST(AmqpConnection, ABadFrameCostsOnlyItsConnection) {
  const std::string zero = encode::uint(0);
  const std::string one = encode::uint(1);
  const std::string more = boolean(true);
  const std::string tag = encode::binary("t");
  std::string nested = encode::list({});
  for (int depth = 0; depth < 100; ++depth) nested = encode::list({nested});
  const std::vector<BadFrames> cases{
      {"no delivery-id", "amqp:invalid-field",
       [&](Peer& p) { p.send(Descriptor::kTransfer, {zero, "", "", "", "", more}); }},
      {"no delivery-id after a long message", "amqp:invalid-field",
       [&](Peer& p) {
         p.transfer(0, text_body(std::string(100'000, 'x')));
         p.send(Descriptor::kTransfer, {zero, "", "", "", "", more});
       }},
      {"a repeated delivery-id", "amqp:invalid-field",
       [&](Peer& p) {
         p.next_delivery = p.transfer(0, text_body("a"));
         p.transfer(0, text_body("a"));
       }},
      {"interleaved deliveries", "amqp:invalid-field",
       [&](Peer& p) {
         p.send(Descriptor::kTransfer, {zero, zero, tag, "", "", more});
         p.send(Descriptor::kTransfer, {zero, one});
       }},
      {"a transfer to a sender", "amqp:illegal-state", [](Peer& p) { p.transfer(1, "x"); }},
      {"no delivery-tag", "amqp:invalid-field",
       [&](Peer& p) { p.send(Descriptor::kTransfer, {zero, zero}, text_body("a")); }},
      {"a tag that changes", "amqp:invalid-field",
       [&](Peer& p) {
         p.send(Descriptor::kTransfer, {zero, zero, tag, "", "", more});
         p.send(Descriptor::kTransfer, {zero, "", encode::binary("other")});
       }},
      {"a format that changes", "amqp:invalid-field",
       [&](Peer& p) {
         p.send(Descriptor::kTransfer, {zero, zero, tag, zero, "", more});
         p.send(Descriptor::kTransfer, {zero, "", "", one});
       }},
      {"a rewound delivery-id", "amqp:invalid-field",
       [&](Peer& p) {
         p.send(Descriptor::kTransfer, {zero, one, tag}, text_body("a"));
         p.send(Descriptor::kTransfer, {zero, zero, tag}, text_body("a"));
       }},
      {"a range that runs backwards", "amqp:invalid-field",
       [&](Peer& p) { p.send(Descriptor::kDisposition, {more, one, zero}); }},
      {"no such channel", "amqp:illegal-state", [](Peer& p) { p.send(Descriptor::kEnd, {}, {}, 5); }},
      {"a handle in use", "amqp:session:handle-in-use",
       [&](Peer& p) { p.send(Descriptor::kAttach, {encode::string("x"), one, more}); }},
      {"a name in use", "amqp:invalid-field",
       [&](Peer& p) { p.send(Descriptor::kAttach, {encode::string("r1"), encode::uint(2), more}); }},
      {"a channel in use", "amqp:illegal-state", [](Peer& p) { p.begin(0); }},
      {"a second open", "amqp:illegal-state",
       [](Peer& p) { p.send(Descriptor::kOpen, {encode::string("x")}); }},
      {"a wrong type", "amqp:invalid-field",
       [](Peer& p) { p.send(Descriptor::kDetach, {encode::string("0")}); }},
      {"deep nesting", "amqp:decode-error",
       [&](Peer& p) { p.send(Descriptor::kEnd, {composite(Descriptor::kError, {nested})}); }},
      {"a cut value", "amqp:decode-error", [](Peer& p) { p.send(Descriptor::kEnd, {"\xb1\x7f"}); }},
      {"a SASL frame", "amqp:connection:framing-error", [](Peer& p) { p.send(Descriptor::kSaslInit, {}); }},
      {"a huge frame", "amqp:connection:framing-error",
       [](Peer& p) { p.write("\x7f\xff\xff\xff\2\0\0\0"s); }},
      {"a tiny frame", "amqp:connection:framing-error", [](Peer& p) { p.write("\0\0\0\0\2\0\0\0"s); }},
  };
  AmqpRig rig;
  Peer bystander(rig);
  bystander.attach_sender(0, target("other"));
  for (const BadFrames& bad : cases) {
    Peer peer(rig);
    peer.attach_sender(0, target("q"));
    peer.attach_receiver(1, source("q"));
    bad.send(peer);
    EXPECT_EQ(peer.closing_condition(), bad.condition) << bad.what;
  }
  EXPECT_EQ(bystander.call(0, text_body("a")).field(4).descriptor(), Descriptor::kAccepted);
}

TEST(AmqpConnection, AnOpenOnAnotherChannelIsAFramingError) {
  AmqpRig rig;
  Peer peer(rig, "");
  peer.write(amqp::kAmqpHeader);
  peer.send(Descriptor::kOpen, {encode::string("app")}, {}, 1);
  EXPECT_EQ(peer.closing_condition(), "amqp:connection:framing-error");
}

TEST(AmqpConnection, AnEmptySaslFrameGetsNoOutcome) {
  AmqpRig rig;
  Peer peer(rig, "");
  std::string bytes(amqp::kSaslHeader);
  amqp::put_frame(bytes, amqp::FrameType::kSasl, 0, {});
  peer.write(bytes);
  rig.wait_for([&] { return peer.closed(); });
  EXPECT_EQ(peer.count(Descriptor::kSaslOutcome), 0);
}

}  // namespace
}  // namespace baton::test
