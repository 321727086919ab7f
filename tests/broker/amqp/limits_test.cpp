#include <gtest/gtest.h>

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

}  // namespace
}  // namespace baton::test
