#include <gtest/gtest.h>

#include <tuple>

#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

using namespace std::string_literals;

// Sends its open without waiting for the outcome, whose code it returns.
std::uint64_t log_in(Peer& peer, const std::string& mechanism, const std::string& response) {
  peer.write(amqp::kSaslHeader);
  peer.send(Descriptor::kSaslInit, {encode::symbol(mechanism), encode::binary(response)});
  peer.write(amqp::kAmqpHeader);
  peer.send(Descriptor::kOpen, {encode::string("peer")});
  peer.begin();
  return peer.expect(Descriptor::kSaslOutcome).field(0).unsigned_number().value();
}

TEST(AmqpLogin, OnlyTheRightPasswordGetsAnOpen) {
  AmqpRig rig;
  rig.access.guarded = true;
  for (const auto& [mechanism, response, code] : {std::tuple("PLAIN", "\0ann\0wrong"s, 1U),
                                                  {"PLAIN", "root\0ann\0secret"s, 1},
                                                  {"PLAIN", "ann", 1},
                                                  {"ANONYMOUS", "", 1},
                                                  {"EXTERNAL", "\0ann\0secret"s, 1},
                                                  {"PLAIN", "\0busy\0x"s, 4}}) {
    Peer peer(rig, "");
    EXPECT_EQ(log_in(peer, mechanism, response), code) << mechanism << response;
    EXPECT_TRUE(peer.closed());
    EXPECT_EQ(peer.count(Descriptor::kOpen), 0);
  }
  EXPECT_EQ(Peer(rig).closing_condition(), "amqp:unauthorized-access");
  EXPECT_EQ(rig.server->statistics().logins_refused, 7);

  Peer peer(rig, "");
  EXPECT_EQ(log_in(peer, "PLAIN", "\0ann\0secret"s), 0);
  EXPECT_FALSE(has_symbol(peer.expect(Descriptor::kSaslMechanisms).field(0), "ANONYMOUS"));
  EXPECT_TRUE(has_symbol(peer.expect(Descriptor::kOpen).field(7), "ANONYMOUS-RELAY"));
}

TEST(AmqpLogin, PlainWithoutAResponseIsChallenged) {
  AmqpRig rig;
  Peer peer(rig, "");
  for (const char byte : amqp::kSaslHeader) peer.write({&byte, 1});
  peer.send(Descriptor::kSaslInit, {encode::symbol("PLAIN")});
  peer.expect(Descriptor::kSaslChallenge);
  peer.send(Descriptor::kSaslResponse, {encode::binary("\0a\0b"s)});
  EXPECT_EQ(peer.expect(Descriptor::kSaslOutcome).field(0).unsigned_number(), 0);
}

TEST(AmqpLogin, RightsCoverLinksTheRelayAndOtherPeoplesSubscriptions) {
  AmqpRig rig;
  rig.create("bob.news::peer.sub", {}, AddressKind::kTopic);
  rig.access.guarded = true;
  Peer peer(rig, "");
  log_in(peer, "PLAIN", "\0ann\0secret"s);
  peer.attach_sender(0, target(""));
  const auto to = [](const std::string& address) {
    return composite(Descriptor::kProperties, {"", "", encode::string(address)});
  };
  EXPECT_EQ(peer.call(0, to("ann.q")).field(4).descriptor(), Descriptor::kAccepted);
  EXPECT_EQ(peer.call(0, to("bob.q")).condition(), "amqp:unauthorized-access");

  peer.attach_sender(1, target("bob.q"));
  peer.attach_receiver(2, source("bob.q"));
  peer.attach_receiver(3, source("ann.news", {{1, encode::uint(2)}, {10, encode::symbol("topic")}}), "sub");
  peer.attach_receiver(4, "", "sub|2");
  for (int link = 1; link <= 4; ++link)
    EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:unauthorized-access") << link;
  EXPECT_FALSE(rig->find("bob.q"));
  EXPECT_EQ(rig.status("peer.sub").address, "bob.news");
}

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
  EXPECT_FALSE(Peer(rig, "app").closed());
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

TEST(AmqpLimits, AHandshakeHasADeadlineAndAnotherProtocolGetsOurHeader) {
  AmqpRig rig({.limits = {.handshake_timeout = 20ms}});
  Peer slow(rig, "");
  Peer browser(rig, "");
  slow.write("AMQ");
  browser.write("GET / HTTP/1.1\r\n");
  EXPECT_TRUE(browser.closed());
  browser.frames();
  EXPECT_EQ(browser.headers, amqp::kSaslHeader);
  EXPECT_FALSE(slow.closed());
  rig.wait_for([&] { return slow.closed(); });
}

TEST(AmqpLimits, ConnectionsSessionsAndLinksAreCounted) {
  AmqpRig rig({.limits = {.max_connections = 1, .max_sessions = 2, .max_links = 1}});
  Peer peer(rig);
  EXPECT_EQ(Peer(rig).closing_condition(), "amqp:resource-limit-exceeded");
  peer.attach_sender(0, target("q"));
  EXPECT_TRUE(peer.attach_sender(1, target("q")).field(amqp::attach::kTarget).null());
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:resource-limit-exceeded");
  peer.begin(1);
  EXPECT_FALSE(peer.closed());
  peer.begin(2);
  EXPECT_EQ(peer.closing_condition(), "amqp:resource-limit-exceeded");
  EXPECT_FALSE(Peer(rig).closed());
}

TEST(AmqpLimits, AClientThatNeverReadsGetsLittleAndMayGoOnLater) {
  AmqpRig rig;
  Texts payloads(200, text_body(std::string(10'000, 'x')));
  payloads[3] = text_body(std::string(3 * kMiB, 'y'));
  rig.send("q", payloads);
  Peer peer(rig);
  peer.attach_receiver(0, source("q"));
  peer.set_reading(false);
  peer.flow(0, 0xffffffff);
  rig.wait_for([&] { return peer.unread() > 200 * kKiB; });
  rig.run_until_idle();
  EXPECT_LT(peer.unread(), 300 * kKiB);
  EXPECT_EQ(rig.status("q").in_flight, 4);
  peer.set_reading(true);
  for (const std::string& payload : payloads) ASSERT_TRUE(peer.receive().second == payload);
}

TEST(AmqpLimits, AnswersThatPileUpUnreadEndTheConnection) {
  AmqpRig rig({.limits = {.max_unread_output = 10 * kKiB}});
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  peer.set_reading(false);
  for (int i = 0; i < 1000; ++i) peer.transfer(0, "malformed");
  rig.wait_for([&] { return peer.closed(); });
}

TEST(AmqpLimits, UnsettledDeliveriesAreBounded) {
  AmqpRig rig({.limits = {.max_unsettled = 2}});
  rig.send("q", Texts(3, text_body("a")));
  Peer peer(rig);
  peer.attach_receiver(0, source("q"));
  peer.flow(0, 10, true);
  EXPECT_TRUE(peer.expect(Descriptor::kFlow).field(8).is_true());
  EXPECT_EQ(peer.count(Descriptor::kTransfer), 2);
}

struct BadFrames {
  const char* what;
  const char* condition;
  std::function<void(Peer&)> send;
};

TEST(AmqpScreen, ABadFrameCostsOnlyItsConnection) {
  const std::string zero = encode::uint(0);
  const std::string one = encode::uint(1);
  const std::string more = boolean(true);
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
         p.send(Descriptor::kTransfer, {zero, zero, "", "", "", more});
         p.send(Descriptor::kTransfer, {zero, one});
       }},
      {"a transfer to a sender", "amqp:illegal-state", [](Peer& p) { p.transfer(1, "x"); }},
      {"no such handle", "amqp:session:unattached-handle", [](Peer& p) { p.transfer(9, "x"); }},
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

}  // namespace
}  // namespace baton::test
