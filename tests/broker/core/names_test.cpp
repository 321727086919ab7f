#include "broker/core/names.h"

#include <gmock/gmock.h>

#include "broker/selector/core_spelling.h"
#include "tests/broker/core/peer.h"

namespace baton::test {
namespace {

using core::Code;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kUuid = "01234567-89ab-4def-8123-456789abcdef";

void create_address(CorePeer& peer, const std::string& name, AddressKind kind) {
  peer.write(Packet::kCreateAddress, [&](core::Writer& out) {
    out.simple_string(name).i32(1).i8(core::routing_of(kind)).flag(true).flag(true);
  });
  EXPECT_EQ(peer.reply().code(), 0);
}

// Returns the reply's code.
auto create_temporary_queue(CorePeer& peer) {
  peer.create_queue(kUuid, kUuid, AddressKind::kQueue, true);
  return peer.reply().code();
}

TEST(CoreNames, ASubscriptionHasTheNameThatAmqpGivesIt) {
  const auto stored = [](std::string_view name, bool durable) {
    const auto named = core::NamedSubscription::parse(name, durable);
    return named ? named->queue() : "none";
  };
  EXPECT_EQ(stored(R"(a\.b.c\.d)", true), session::queue_name_of({"c.d", false, true}, "a.b"));
  EXPECT_EQ(stored("s", true), "s:global");
  EXPECT_EQ(stored("nonDurable.s", false), "s:shared-volatile:global");
  EXPECT_EQ(stored("nonDurable.id.s", false), "id.s:shared-volatile");
  EXPECT_EQ(stored("a.b.c", true), "none");
  EXPECT_EQ(stored("s", false), "none");
}

TEST(CoreNames, AFilterReadsBackAsTheClientWroteIt) {
  for (const char* text : {"", "a = 1", "__AMQ_CID<>'me'", "a = 1 OR b = 2 AND __AMQ_CID<>'me'",
                           "NOT __AMQ_CID<>'me'", "__AMQ_CID<>'me' AND a = 'x'", "__AMQ_CID<>''"})
    EXPECT_EQ(core::CoreFilter::parse(text).text(), text);
  EXPECT_EQ(core::CoreFilter::parse("a = 1 AND __AMQ_CID<>'me'").ignored_sender, "me");
  EXPECT_EQ(core::CoreFilter::parse("NOT __AMQ_CID<>'me'").ignored_sender, "");
  EXPECT_EQ(core_spelling("JMSPriority>4 AND xJMSPriority='JMSPriority' AND JMSDeliveryMode='PERSISTENT'"),
            "AMQPriority>4 AND xJMSPriority='JMSPriority' AND AMQDurable='DURABLE'");
}

TEST(CoreNames, APrefixIsDroppedAndSaysWhichKindIsMeant) {
  CoreRig rig({.core = {"jms.queue.", "jms.topic."}});
  CorePeer peer(rig);
  peer.create_queue("jms.topic.q", "s", AddressKind::kTopic);
  peer.reply();
  peer.call_send({"jms.queue.q", "for the queue"});
  peer.call_send({"jms.topic.q", "for the topic"});
  peer.consume("jms.queue.q", 0);
  EXPECT_THAT(peer.available_texts(0), ElementsAre("for the queue"));
  peer.consume("s", 1);
  EXPECT_THAT(peer.available_texts(1), ElementsAre("for the topic"));
}

TEST(CoreNames, ATemporaryQueueEndsWithItsConnectionAndALateReplyMakesNoOther) {
  CoreRig rig;
  CorePeer responder(rig);
  {
    CorePeer requester(rig);
    ASSERT_EQ(create_temporary_queue(requester), 0);
    responder.call_send({kUuid, "in time"});
    responder.create_consumer(0, kUuid);
    EXPECT_NE(responder.reply().code(), 0);
    requester.consume(kUuid);
    EXPECT_THAT(requester.available_texts(), ElementsAre("in time"));
  }
  rig.wait_for([&] { return rig->administration().list().size() == 1; });
  // What the JMS client does when it finds its destination missing.
  create_address(responder, kUuid, AddressKind::kQueue);
  EXPECT_EQ(create_temporary_queue(responder), 0);
  EXPECT_EQ(responder.call_send({kUuid, "late"}), 0);
  EXPECT_EQ(rig->administration().list().size(), 1);
}

TEST(CoreNames, AReplyMakesNoQueueIfItsRequesterLeftJustAfterTheClientHadAsked) {
  CoreRig rig;
  CorePeer responder(rig);
  {
    CorePeer requester(rig);
    ASSERT_EQ(create_temporary_queue(requester), 0);
    responder.write(Packet::kQueryAddress, [](core::Writer& out) { out.simple_string(kUuid); });
    ASSERT_TRUE(core::Reader(responder.expect(Packet::kAddressInfo).fields).flag());
  }
  rig.wait_for([&] { return rig->administration().list().size() == 1; });
  EXPECT_EQ(responder.call_send({kUuid, "late"}), 0);
  EXPECT_EQ(rig->administration().list().size(), 1);
}

TEST(CoreNames, AReplyThatFollowsAFailoverMakesNoQueueAndItsRequesterMayMakeItAgain) {
  CoreRig rig;
  CorePeer before(rig);
  ASSERT_EQ(create_temporary_queue(before), 0);
  rig.take_over();
  CorePeer peer(rig);
  EXPECT_EQ(peer.call_send({kUuid, "late"}), 0);
  EXPECT_EQ(rig->administration().list().size(), 1);

  ASSERT_EQ(create_temporary_queue(peer), 0);
  peer.call_send({kUuid, "in time"});
  peer.consume(kUuid);
  EXPECT_THAT(peer.available_texts(), ElementsAre("in time"));
}

TEST(CoreNames, AnOptionBecomesTheQueuesPolicyOrIsRefusedByName) {
  CoreRig rig;
  CorePeer peer(rig);
  const auto create = [&](bool purge) {
    peer.write(Packet::kCreateQueue, [&](core::Writer& out) {
      out.simple_string("one")
          .simple_string("one")
          .simple_string_or_null("a = 1")
          .flag(true)
          .flag(false)
          .flag(true);
      out.flag(false).i8(1).i32(2).flag(purge).nulls(2).simple_string_or_null("key");
    });
    return peer.reply();
  };
  EXPECT_THAT(create(true).cause(), HasSubstr("purge-on-no-consumers"));
  EXPECT_FALSE(rig->find("one"));
  EXPECT_EQ(create(false).code(), 0);
  EXPECT_EQ(rig.status("one").policy, (config::QueuePolicy{.last_value_key = "key", .max_consumers = 2}));
  EXPECT_EQ(rig.status("one").selector, "a = 1");
}

}  // namespace
}  // namespace baton::test
