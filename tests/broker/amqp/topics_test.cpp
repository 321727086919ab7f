#include <gtest/gtest.h>

#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

std::string topic(const std::string& address, bool durable,
                  const std::vector<std::string_view>& capabilities = {"topic"}) {
  return source(
      address,
      {{1, encode::uint(durable ? 2 : 0)}, {6, encode::symbol("copy")}, {10, encode::symbols(capabilities)}});
}

TEST(AmqpTopics, ADurableSubscriptionOutlivesADetachAndEndsWithAClose) {
  AmqpRig rig;
  Peer peer(rig, "my.app");
  peer.attach_receiver(0, topic("t", true), "sub");
  EXPECT_FALSE(peer.detach(0, false).field(1).is_true());
  rig.send("t", {text_body("a")});
  EXPECT_EQ(rig.status("my\\.app.sub").depth, 1);

  EXPECT_EQ(amqp::Items(peer.attach_receiver(0, "", "sub").field(5)).next().text(), "t");
  EXPECT_EQ(peer.detach(0, true).condition(), "");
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
  EXPECT_EQ(first.detach(0, true).condition(), "amqp:resource-locked");
  EXPECT_EQ(rig.status("s:global").consumers, 1);
  second.attach_receiver(2, topic("t", false, {"shared"}), "s:|volatile1");
  EXPECT_EQ(rig.status(R"(two.s\:\_:shared-volatile)").consumers, 1);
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
  EXPECT_TRUE(answerer.attach_sender(1, target(address)).field(amqp::attach::kTarget).null());

  answerer.attach_sender(2, composite(Descriptor::kCoordinator));
  answerer.call(2, encode::described(Descriptor::kValue, composite(Descriptor::kDeclare)));
  EXPECT_FALSE(answerer.attach_sender(3, target(address)).field(amqp::attach::kTarget).null());
}

TEST(AmqpTopics, ADynamicNodeOutlivesADetachThatDoesNotClose) {
  AmqpRig rig;
  Peer peer(rig);
  const auto attach = [&peer] {
    return std::string(
        amqp::Items(peer.attach_receiver(0, source("", {{4, boolean(true)}})).field(5)).next().text());
  };
  const std::string address = attach();

  peer.detach(0, false);
  EXPECT_TRUE(rig->find(address));
  EXPECT_EQ(attach(), address);
  peer.detach(0, true);
  EXPECT_FALSE(rig->find(address));

  const std::string next = attach();
  peer.detach(0, false);
  peer.send(Descriptor::kEnd, {});
  peer.expect(Descriptor::kEnd);
  EXPECT_FALSE(rig->find(next));
}

TEST(AmqpTopics, OnlyItsMakerConsumesFromATemporaryAddressOfJms) {
  AmqpRig rig;
  for (const char* capability : {"temporary-queue", "temporary-topic"}) {
    Peer maker(rig);
    Peer other(rig);
    const Seen made = maker.attach_sender(
        0, composite(Descriptor::kTarget, {"", "", "", "", boolean(true), "", encode::symbol(capability)}));
    const std::string address(amqp::Items(made.field(amqp::attach::kTarget)).next().text());

    EXPECT_FALSE(maker.attach_receiver(1, source(address)).field(amqp::attach::kSource).null());
    EXPECT_FALSE(other.attach_sender(0, target(address)).field(amqp::attach::kTarget).null());
    other.attach_receiver(1, source(address));
    EXPECT_EQ(other.expect(Descriptor::kDetach).condition(), "amqp:resource-locked") << capability;
  }
}

TEST(AmqpTopics, SendsBeforeASessionsEndGetTheirOutcomes) {
  AmqpRig rig;
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  peer.transfer(0, text_body("a"));
  peer.send(Descriptor::kEnd, {});
  peer.expect(Descriptor::kEnd);
  EXPECT_EQ(peer.count(Descriptor::kDisposition), 1);
}

}  // namespace
}  // namespace baton::test
