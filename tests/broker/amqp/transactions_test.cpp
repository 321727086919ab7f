#include <gtest/gtest.h>

#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

class AmqpTransactions : public ::testing::Test {
 protected:
  AmqpTransactions() {
    rig.send("in", {text_body("order")});
    peer.attach_sender(0, composite(Descriptor::kCoordinator));
    peer.attach_sender(1, target("out"));
    peer.attach_receiver(2, source("in"));
    peer.flow(2, 10);
    const std::string declare = '\0' + encode::symbol("amqp:declare:list") + encode::list({});
    id = amqp::Items(peer.call(0, encode::described(Descriptor::kValue, declare)).field(4)).next().encoded();
    peer.dispose(peer.receive().first, state(accepted_state()));
  }

  [[nodiscard]] std::string state(const std::string& outcome = {}) const {
    return composite(Descriptor::kTransactionalState, {id, outcome});
  }
  [[nodiscard]] std::string discharge(bool fail) const {
    return encode::described(Descriptor::kValue, composite(Descriptor::kDischarge, {id, boolean(fail)}));
  }
  Descriptor send(const std::string& payload) {
    return amqp::fields_of<2>(peer.call(1, payload, state()).field(4))[1].descriptor();
  }
  void expect_rolled_back() {
    EXPECT_EQ(delivery_count(peer.receive().second), 1);
    EXPECT_EQ(rig.status("out").depth, 0);
  }

  AmqpRig rig{{.limits = {.max_message_size = 70'000, .max_transaction_size = 10'000}}};
  Peer peer{rig};
  std::string id;
};

TEST_F(AmqpTransactions, ACommitIsAnsweredOnceItIsCommitted) {
  EXPECT_EQ(send(text_body("invoice")), Descriptor::kAccepted);
  EXPECT_EQ(rig.status("out").depth, 0);
  rig.hold_commits();
  peer.transfer(0, discharge(false));
  rig.run_until_idle();
  EXPECT_EQ(peer.count(Descriptor::kDisposition), 0);
  rig.log().go_alone();
  EXPECT_EQ(peer.expect(Descriptor::kDisposition).field(4).descriptor(), Descriptor::kAccepted);
  EXPECT_EQ(rig.status("in").depth, 0);
  EXPECT_EQ(rig.drain("out").size(), 1);
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:unknown-id");
}

TEST_F(AmqpTransactions, ARollbackBringsSettledDeliveriesBack) {
  send(text_body("invoice"));
  peer.call(0, discharge(true));
  expect_rolled_back();
}

TEST_F(AmqpTransactions, LosingTheCoordinatorRollsBack) {
  send(text_body("invoice"));
  peer.detach(0, true);
  expect_rolled_back();
}

TEST_F(AmqpTransactions, AFailedSendDoomsTheCommit) {
  send(text_body("invoice"));
  EXPECT_EQ(send(text_body(std::string(10'000, 'x'))), Descriptor::kRejected);
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  expect_rolled_back();
}

TEST_F(AmqpTransactions, AnOversizedSendDoomsTheCommit) {
  peer.call(1, text_body(std::string(100'000, 'x')), state());
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  expect_rolled_back();
}

TEST_F(AmqpTransactions, SettlingOnALinkThatWeClosedDoomsTheCommit) {
  rig.send("in", {text_body("second")});
  const std::uint32_t delivery = peer.receive().first;
  rig->remove("in", [](auto) {});
  peer.expect(Descriptor::kDetach);
  peer.dispose(delivery, state(accepted_state()));
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
}

TEST_F(AmqpTransactions, ADuplicateIsReportedOnlyOnceItsOriginalIsCommitted) {
  send(encode::described(Descriptor::kApplicationProperties,
                         encode::map(encode::string("_AMQ_DUPL_ID") + encode::string("1"), 2)));
  rig.hold_commits();
  rig->publish({.address = "out", .duplicate_id = "1"}, {}, [] {});
  peer.transfer(0, discharge(false));
  rig.run_until_idle();
  EXPECT_EQ(peer.count(Descriptor::kDisposition), 0);
  rig.log().go_alone();
  EXPECT_EQ(peer.expect(Descriptor::kDisposition).condition(), "amqp:transaction:rollback");
}

}  // namespace
}  // namespace baton::test
