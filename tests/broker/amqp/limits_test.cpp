#include <gtest/gtest.h>
#include <malloc.h>

#include <list>

#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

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
  EXPECT_EQ(peer.closing_condition(), "amqp:connection:framing-error");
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
  for (int i = 0; i < 1000; ++i) peer.transfer(0, i % 2 == 0 ? "malformed" : text_body("a"));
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

TEST(AmqpLimits, DeliveriesThatAwaitOurSettlementCountAsUnsettled) {
  AmqpRig rig({.limits = {.max_unsettled = 2}});
  rig.send("q", Texts(3, text_body("a")));
  Peer peer(rig);
  peer.attach_receiver(0, source("q"));
  rig.hold_commits();
  peer.flow(0, 10);
  for (int i = 0; i < 2; ++i) peer.dispose(peer.receive().first, accepted_state(), false);
  rig.run_until_idle();
  EXPECT_EQ(peer.count(Descriptor::kTransfer), 0);
  rig.log().go_alone();
  peer.receive();
}

TEST(AmqpLimits, AllSessionsTogetherStopAtTheMarkForDeliveries) {
  constexpr std::uint16_t kSessions = 40;
  AmqpRig rig;
  rig.send("q", Texts(500, text_body(std::string(10'000, 'x'))));
  Peer peer(rig);
  const std::string zero = encode::uint(0);
  const std::string many = encode::uint(1000);
  for (std::uint16_t channel = 1; channel <= kSessions; ++channel) {
    peer.begin(channel);
    peer.send(Descriptor::kAttach,
              {encode::string(std::to_string(channel)), zero, boolean(true), "", "", source("q")}, {},
              channel);
    peer.expect(Descriptor::kAttach);
  }
  rig.run_until_idle();
  peer.set_reading(false);
  for (std::uint16_t channel = 1; channel <= kSessions; ++channel)
    peer.send(Descriptor::kFlow, {zero, many, zero, many, zero, zero, many}, {}, channel);
  rig.run_until_idle();
  EXPECT_LT(peer.unread(), 300 * kKiB);
  peer.set_reading(true);
  rig.wait_for([&] { return peer.count(Descriptor::kTransfer) == 500; });
}

TEST(AmqpLimits, RewrittenSectionsGoOutInPiecesLikeABody) {
  AmqpRig rig({.limits = {.max_unread_output = kMiB}});
  const std::string payload =
      composite(Descriptor::kProperties, {"", "", "", encode::string(std::string(2 * kMiB, 's'))}) +
      text_body("a");
  rig.send("q", {payload});
  Peer peer(rig);
  peer.attach_receiver(0, source("q"));
  peer.flow(0, 2);
  const std::uint32_t delivery = peer.receive().first;
  peer.set_reading(false);
  peer.dispose(delivery, composite(Descriptor::kModified, {boolean(true)}));
  rig.run_until_idle();
  EXPECT_LT(peer.unread(), 300 * kKiB);
  peer.set_reading(true);
  EXPECT_TRUE(peer.receive().second.ends_with(payload));
}

TEST(AmqpLimits, OneDispositionsStateIsNotKeptForEachDelivery) {
  AmqpRig rig;
  rig.send("q", Texts(2000, text_body("a")));
  Peer peer(rig);
  peer.attach_receiver(0, source("q"));
  peer.flow(0, 2000);
  rig.wait_for([&] { return rig.status("q").in_flight == 2000; });
  rig.run_until_idle();
  const std::size_t before = mallinfo2().uordblks;
  peer.send(Descriptor::kDisposition,
            {boolean(true), encode::uint(0), encode::uint(1999), boolean(false),
             composite(Descriptor{0x99}, {encode::binary(std::string(30'000, 'x'))})});
  EXPECT_LT(mallinfo2().uordblks, before + 10 * kMiB);
  EXPECT_FALSE(peer.closed());
}

TEST(AmqpLimits, RefusedSessionsAndLinksCannotOutgrowTheBudget) {
  constexpr std::uint64_t kBudget = 16 * kMiB;
  AmqpRig rig({.limits = {.max_memory = kBudget}});
  Peer sessions(rig);
  Peer links(rig);
  std::list<Peer> others;
  do {
    others.emplace_back(rig);
  } while (!others.back().closed());

  for (std::uint16_t number = 1; number < 1000; ++number) sessions.begin(number);
  EXPECT_EQ(sessions.closing_condition(), "amqp:resource-limit-exceeded");
  rig.wait_for([&rig] { return rig->memory().used() <= kBudget / 4; });
  for (std::uint32_t number = 0; number < 1000; ++number)
    links.send(Descriptor::kAttach, {encode::string(std::to_string(number)), encode::uint(number),
                                     boolean(true), "", "", source("q")});
  EXPECT_EQ(links.closing_condition(), "amqp:resource-limit-exceeded");
  EXPECT_GT(links.count(Descriptor::kDetach), 100);
}

TEST(AmqpLimits, DynamicNodesThatOutliveTheirLinksAreCounted) {
  AmqpRig rig({.limits = {.max_links = 2}});
  Peer peer(rig);
  const std::string dynamic = source("", {{4, boolean(true)}});
  for (const char* name : {"a", "b"}) {
    peer.attach_receiver(0, dynamic, name);
    peer.detach(0, false);
  }
  peer.attach_receiver(0, dynamic, "c");
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:resource-limit-exceeded");
}

}  // namespace
}  // namespace baton::test
