// What must not keep Qpid JMS from finishing a reconnect.

#include <gtest/gtest.h>

#include "broker/amqp/refusals.h"
#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

void open_as_qpid_jms(Peer& peer, const std::string& container_id) {
  peer.write(amqp::kAmqpHeader);
  Fields open(10);
  open[amqp::opening::kContainerId] = encode::string(container_id);
  open[amqp::opening::kDesiredCapabilities] = encode::symbols({"sole-connection-for-container"});
  open[amqp::opening::kProperties] = encode::map(encode::symbol("product") + encode::string("QpidJMS"), 2);
  peer.send(Descriptor::kOpen, open);
  peer.expect(Descriptor::kOpen);
}

TEST(AmqpReconnect, ALinkThatIsRefusedOnEveryAttemptIsAttachedAndThenClosed) {
  AmqpRig rig({.queues = {.auto_create = false}});
  for (int attempt = 0; attempt <= amqp::Refusals::kRefusalsBeforeLoop; ++attempt) {
    Peer peer(rig, "");
    open_as_qpid_jms(peer, "app");
    peer.begin();
    const Seen attach = peer.attach_receiver(0, source("deleted"), "qpid-jms:receiver:ID:1:1:1:deleted");
    EXPECT_EQ(attach.field(amqp::attach::kSource).null(), attempt < amqp::Refusals::kRefusalsBeforeLoop);
    EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:not-found");
    peer.send(Descriptor::kClose, {});
    peer.expect(Descriptor::kClose);
  }
}

TEST(AmqpReconnect, AGeneratedContainerIdIsTakenOverButAChosenOneIsNot) {
  AmqpRig rig;
  const std::string generated = "ID:" + Uuid::random().text() + ":1";
  Peer half_open(rig, "");
  Peer reconnected(rig, "");
  open_as_qpid_jms(half_open, generated);
  open_as_qpid_jms(reconnected, generated);
  EXPECT_EQ(half_open.closing_condition(), "amqp:connection:forced");
  reconnected.begin();

  Peer holder(rig, "");
  Peer rival(rig, "");
  open_as_qpid_jms(holder, "ID:chosen:1");
  open_as_qpid_jms(rival, "ID:chosen:1");
  EXPECT_EQ(rival.closing_condition(), "amqp:invalid-field");
  EXPECT_FALSE(holder.closed());
}

}  // namespace
}  // namespace baton::test
