#include <gtest/gtest.h>

#include <deque>
#include <tuple>

#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

using namespace std::string_literals;

// Sends its open without waiting for the outcome.
void start_login(Peer& peer, const std::string& mechanism, const std::string& response) {
  peer.write(amqp::kSaslHeader);
  peer.send(Descriptor::kSaslInit, {encode::symbol(mechanism), encode::binary(response)});
  peer.write(amqp::kAmqpHeader);
  peer.send(Descriptor::kOpen, {encode::string("peer")});
  peer.begin();
}

// Returns the outcome's code.
std::uint64_t log_in(Peer& peer, const std::string& mechanism, const std::string& response) {
  start_login(peer, mechanism, response);
  return peer.expect(Descriptor::kSaslOutcome).field(0).unsigned_number().value();
}

TEST(AmqpLogin, OnlyTheRightPasswordGetsAnOpen) {
  AmqpRig rig;
  rig.access.guarded = true;
  for (const auto& [mechanism, response, code] : {std::tuple("PLAIN", "\0ann\0wrong"s, 1U),
                                                  {"PLAIN", "root\0ann\0secret"s, 1},
                                                  {"PLAIN", "ann", 1},
                                                  {"ANONYMOUS", "", 1},
                                                  {"EXTERNAL", "\0ann\0secret"s, 1}}) {
    Peer peer(rig, "");
    EXPECT_EQ(log_in(peer, mechanism, response), code) << mechanism << response;
    EXPECT_TRUE(peer.closed());
    EXPECT_EQ(peer.count(Descriptor::kOpen), 0);
  }
  Peer without_sasl(rig, "");
  without_sasl.write(amqp::kAmqpHeader);
  EXPECT_TRUE(without_sasl.closed());
  EXPECT_TRUE(without_sasl.frames().empty());
  EXPECT_EQ(without_sasl.headers, amqp::kSaslHeader);
  EXPECT_EQ(rig.clients->statistics().logins_refused, 6);

  Peer peer(rig, "");
  EXPECT_EQ(log_in(peer, "PLAIN", "\0ann\0secret"s), 0);
  EXPECT_FALSE(has_symbol(peer.expect(Descriptor::kSaslMechanisms).field(0), "ANONYMOUS"));
  EXPECT_TRUE(has_symbol(peer.expect(Descriptor::kOpen).field(7), "ANONYMOUS-RELAY"));
}

TEST(AmqpLogin, ALoginThatIsTurnedAwayGetsNoOutcomeSoThatItsClientRetries) {
  AmqpRig rig;
  rig.access.guarded = true;
  Peer peer(rig, "");
  start_login(peer, "PLAIN", "\0busy\0x"s);
  rig.wait_for([&] { return peer.closed(); });
  EXPECT_EQ(peer.count(Descriptor::kSaslOutcome), 0);
  EXPECT_EQ(peer.count(Descriptor::kOpen), 0);
}

TEST(AmqpLogin, TheHandshakeTimeoutDoesNotRunWhileThePasswordIsChecked) {
  AmqpRig rig({.limits = {.handshake_timeout = 200ms}});
  rig.access.check_time = 250ms;
  Peer silent(rig, "");
  silent.write(amqp::kSaslHeader);
  silent.send(Descriptor::kSaslInit, {encode::symbol("PLAIN"), encode::binary("\0ann\0secret"s)});
  Peer peer(rig, "");
  EXPECT_EQ(log_in(peer, "PLAIN", "\0ann\0secret"s), 0);
  peer.expect(Descriptor::kBegin);
  // It runs again afterwards.
  silent.expect(Descriptor::kSaslOutcome);
  rig.wait_for([&] { return silent.closed(); });
  EXPECT_FALSE(peer.closed());
}

TEST(AmqpLogin, HandshakesFromOneSourceKeepNobodyElseOut) {
  AmqpRig rig({.limits = {.max_connections = 2, .handshake_timeout = 1h}});
  rig.access.check_time = 1h;
  const Peer open(rig, "open", "flood");
  const Peer slow(rig, "", "slow");
  std::deque<Peer> flood;
  for (int i = 0; i < 300; ++i) start_login(flood.emplace_back(rig, "", "flood"), "PLAIN", "\0ann\0x"s);
  EXPECT_EQ(std::ranges::count_if(flood, &Peer::closed), 300 - 256);
  EXPECT_TRUE(flood.front().closed());
  EXPECT_EQ(flood.front().count(Descriptor::kSaslOutcome), 0);
  EXPECT_FALSE(Peer(rig, "newcomer", "other").closed());
  EXPECT_FALSE(slow.closed());
  EXPECT_FALSE(open.closed());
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

TEST(AmqpAccess, ALostRightClosesItsLinksAndRemovalTheConnection) {
  AmqpRig rig;
  rig.send("ann.lost", {text_body("held")});
  rig.create("ann.news::peer.sub", {}, AddressKind::kTopic);
  rig.access.guarded = true;
  Peer peer(rig, "");
  log_in(peer, "PLAIN", "\0ann\0secret"s);
  peer.attach_sender(0, target("ann.kept"));
  peer.attach_sender(1, target("ann.lost"));
  peer.attach_receiver(2, source("ann.lost"));
  peer.attach_receiver(3, "", "sub");
  peer.flow(2, 1);
  peer.receive();

  for (const auto& [address, closed_so_far] : {std::pair("ann.news", 1U), {"ann.lost", 3U}}) {
    rig.access.withdrawn_address = address;
    rig.clients->review_access();
    rig.run_until_idle();
    EXPECT_EQ(peer.count(Descriptor::kDetach), closed_so_far) << address;
  }
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:unauthorized-access");
  EXPECT_EQ(peer.call(1, text_body("late")).field(4).descriptor(), Descriptor::kRejected);
  EXPECT_EQ(peer.call(0, text_body("a")).field(4).descriptor(), Descriptor::kAccepted);
  peer.send(Descriptor::kDetach, {encode::uint(3), boolean(true)});
  EXPECT_TRUE(rig->find("peer.sub"));
  EXPECT_EQ(rig.drain("ann.lost"), Texts{text_body("held")});

  rig.access.removed_user = "ann";
  rig.clients->review_access();
  EXPECT_EQ(peer.closing_condition(), "amqp:unauthorized-access");
}

TEST(AmqpAccess, ARightThatIsLostDuringAnAttachClosesThatLinkToo) {
  AmqpRig rig;
  rig.access.guarded = true;
  Peer peer(rig, "");
  log_in(peer, "PLAIN", "\0ann\0secret"s);
  peer.expect(Descriptor::kBegin);
  rig.hold_commits();
  peer.send(Descriptor::kAttach,
            {encode::string("s"), encode::uint(0), boolean(false), "", "", "", target("ann.new")});
  rig.access.withdrawn_address = "ann.new";
  rig.clients->review_access();
  rig.log().go_alone();
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:unauthorized-access");
  EXPECT_EQ(peer.count(Descriptor::kFlow), 0);
}

TEST(AmqpAccess, ALostRightDoomsATransactionThatUsedIt) {
  AmqpRig rig;
  rig.access.guarded = true;
  Peer peer(rig, "");
  log_in(peer, "PLAIN", "\0ann\0secret"s);
  peer.attach_sender(0, composite(Descriptor::kCoordinator));
  peer.attach_sender(1, target("ann.q"));
  const auto request = [&peer](Descriptor kind, const Fields& fields) {
    return peer.call(0, encode::described(Descriptor::kValue, composite(kind, fields)));
  };
  const std::string id(amqp::Items(request(Descriptor::kDeclare, {}).field(4)).next().encoded());
  peer.call(1, text_body("a"), composite(Descriptor::kTransactionalState, {id}));
  rig.access.withdrawn_address = "ann.q";
  rig.clients->review_access();
  EXPECT_EQ(request(Descriptor::kDischarge, {id}).condition(), "amqp:transaction:rollback");
  EXPECT_EQ(rig.status("ann.q").depth, 0);
}

}  // namespace
}  // namespace baton::test
