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
    declare();
    peer.dispose(peer.receive().first, state(accepted_state()));
  }

  void declare() {
    const std::string body = '\0' + encode::symbol("amqp:declare:list") + encode::list({});
    id = amqp::Items(peer.call(0, encode::described(Descriptor::kValue, body)).field(4)).next().encoded();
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
  void send_first_part() {
    peer.send(Descriptor::kTransfer,
              {encode::uint(1), encode::uint(peer.next_delivery++), encode::binary("t"), "", "",
               boolean(true), "", state()},
              composite(Descriptor::kHeader));
  }
  // Gives link 2 credit for one message, to be acquired in the transaction.
  void acquire(std::uint32_t delivery_count, const std::string& transaction) {
    const std::string many = encode::uint(1000);
    peer.send(Descriptor::kFlow,
              {"", many, encode::uint(0), many, encode::uint(2), encode::uint(delivery_count),
               encode::uint(1), "", "", "", encode::map(encode::symbol("txn-id") + transaction, 2)});
  }

  void expect_rolled_back() {
    EXPECT_EQ(delivery_count(peer.receive().second), 1);
    EXPECT_EQ(rig.status("out").depth, 0);
  }

  AmqpRig rig{{.limits = {.max_message_size = 250'000, .max_transaction_size = 10'000}}};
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
  peer.call(1, text_body(std::string(300'000, 'x')), state());
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  expect_rolled_back();
}

TEST_F(AmqpTransactions, SettlingOnALinkThatWeClosedDoomsTheCommit) {
  rig.send("in", {text_body("second")});
  const std::uint32_t delivery = peer.receive().first;
  rig->administration().remove("in", [](auto) {});
  peer.expect(Descriptor::kDetach);
  peer.dispose(delivery, state(accepted_state()));
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
}

TEST_F(AmqpTransactions, ADuplicateIsReportedOnlyOnceItsOriginalIsCommitted) {
  send(encode::described(Descriptor::kApplicationProperties,
                         encode::map(encode::string("_AMQ_DUPL_ID") + encode::string("1"), 2)));
  rig.hold_commits();
  rig->publishing().publish({.address = "out", .duplicate_id = "1"}, {}, [] {});
  peer.transfer(0, discharge(false));
  rig.run_until_idle();
  EXPECT_EQ(peer.count(Descriptor::kDisposition), 0);
  rig.log().go_alone();
  EXPECT_EQ(peer.expect(Descriptor::kDisposition).condition(), "amqp:transaction:rollback");
}

TEST_F(AmqpTransactions, SettlingWhatWentBackWithItsLinkDoomsTheCommit) {
  rig.send("in", {text_body("second")});
  const std::uint32_t delivery = peer.receive().first;
  send(text_body("invoice"));
  peer.detach(2, true);
  peer.dispose(delivery, state(accepted_state()));
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  EXPECT_EQ(rig.status("in").depth, 2);
  EXPECT_EQ(rig.status("out").depth, 0);
}

TEST_F(AmqpTransactions, SettlingAnUnknownDeliveryDoomsTheCommit) {
  peer.dispose(77, state(accepted_state()));
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  expect_rolled_back();
}

TEST_F(AmqpTransactions, SettlingWhatAnotherTransactionHoldsDoomsTheCommit) {
  rig.send("in", {text_body("second")});
  const std::uint32_t delivery = peer.receive().first;
  peer.dispose(delivery, state(accepted_state()), false);
  declare();
  peer.dispose(delivery, state(accepted_state()), false);
  send(text_body("invoice"));
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  EXPECT_EQ(rig.status("out").depth, 0);
}

TEST_F(AmqpTransactions, SettlingAMessageBeforeItsEndDoomsTheCommitAndKeepsTheMessage) {
  peer.incoming_window = 1;
  peer.flow(2, 1);
  rig.send("in", {text_body(std::string(200'000, 'x'))});
  const Seen first_part = peer.expect(Descriptor::kTransfer);
  ASSERT_TRUE(first_part.field(amqp::transfer::kMore).is_true());
  peer.dispose(1, state(accepted_state()));
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  rig.run_until_idle();
  EXPECT_EQ(rig.status("in").depth, 2);
}

TEST_F(AmqpTransactions, ARangeMayBeSettledAndAMessageComeInParts) {
  rig.send("in", Texts(2, text_body("more")));
  const std::string first = encode::uint(peer.receive().first);
  const std::string last = encode::uint(peer.receive().first);
  for (const bool settled : {false, true})
    peer.send(Descriptor::kDisposition,
              {boolean(true), first, last, boolean(settled), state(accepted_state())});
  send_first_part();
  peer.send(Descriptor::kTransfer, {encode::uint(1)}, text_body("rest"));
  peer.expect(Descriptor::kDisposition);
  EXPECT_EQ(peer.call(0, discharge(false)).field(4).descriptor(), Descriptor::kAccepted);
  EXPECT_EQ(rig.status("in").depth, 0);
  EXPECT_EQ(rig.status("out").depth, 1);
}

TEST_F(AmqpTransactions, AnOutcomeInAnUnknownTransactionClosesTheLinkAndKeepsTheMessage) {
  rig.send("in", {text_body("second")});
  peer.dispose(peer.receive().first,
               composite(Descriptor::kTransactionalState, {encode::binary("none"), accepted_state()}));

  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:transaction:unknown-id");
  EXPECT_EQ(rig.drain("in"), Texts{text_body("second")});
}

TEST_F(AmqpTransactions, ARollbackTakesBackWhatWasAcquiredInIt) {
  acquire(1, id);
  rig.send("in", {text_body("second")});
  const Seen transfer = peer.expect(Descriptor::kTransfer);
  EXPECT_EQ(amqp::Items(transfer.field(amqp::transfer::kState)).next().encoded(), id);

  peer.transfer(0, discharge(true));

  const Seen taken_back = peer.expect(Descriptor::kDisposition);
  EXPECT_FALSE(taken_back.field(amqp::disposition::kReceives).is_true());
  EXPECT_TRUE(taken_back.field(amqp::disposition::kSettled).is_true());
  EXPECT_EQ(rig.drain("in").size(), 2);
}

TEST_F(AmqpTransactions, AfterACommitTheClientKeepsWhatItAcquired) {
  acquire(1, id);
  rig.send("in", {text_body("second")});
  const std::uint32_t delivery = peer.receive().first;

  EXPECT_EQ(peer.call(0, discharge(false)).field(4).descriptor(), Descriptor::kAccepted);
  EXPECT_EQ(rig.status("in").in_flight, 1);
  peer.dispose(delivery, accepted_state());
  EXPECT_EQ(rig.status("in").depth, 0);

  acquire(2, id);
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:transaction:unknown-id");
}

TEST_F(AmqpTransactions, TheRelayRefusesAnUnusableAddressAtTheSend) {
  peer.attach_sender(3, target(""));
  const Seen answer =
      peer.call(3, composite(Descriptor::kProperties, {"", "", encode::string("a.#")}), state());

  EXPECT_EQ(amqp::fields_of<2>(answer.field(4))[1].descriptor(), Descriptor::kRejected);
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
}

TEST(AmqpRelay, ATransactionalSendToAnUnknownAddressIsRejectedWithItsTag) {
  AmqpRig rig({.queues = {.auto_create = false}});
  Peer peer(rig);
  peer.attach_sender(0, composite(Descriptor::kCoordinator));
  peer.attach_sender(1, target(""));
  const Seen declared = peer.call(0, encode::described(Descriptor::kValue, composite(Descriptor::kDeclare)));
  const std::string id(amqp::Items(declared.field(4)).next().encoded());

  const Seen answer = peer.call(1, composite(Descriptor::kProperties, {"", "", encode::string("missing")}),
                                composite(Descriptor::kTransactionalState, {id}));

  const amqp::Value rejected = amqp::fields_of<2>(answer.field(4))[1];
  ASSERT_EQ(rejected.descriptor(), Descriptor::kRejected);
  const auto error = amqp::fields_of<3>(amqp::fields_of<1>(rejected)[0]);
  EXPECT_EQ(error[0].text(), "amqp:not-found");
  EXPECT_EQ(lookup(error[2], "delivery-tag").text(), "t");
}

TEST_F(AmqpTransactions, ARangeOfManyTurnsIsSettledWhole) {
  rig.send("in", Texts(5000, text_body("more")));
  peer.flow(2, 5000);
  rig.wait_for([&] { return peer.count(Descriptor::kTransfer) == 5000; });

  peer.send(Descriptor::kDisposition,
            {boolean(true), encode::uint(1), encode::uint(5000), boolean(true), accepted_state()});

  EXPECT_EQ(peer.call(0, discharge(false)).field(4).descriptor(), Descriptor::kAccepted);
  EXPECT_EQ(rig.status("in").depth, 0);
}

TEST_F(AmqpTransactions, ACommitThatOvertakesTheEndOfAMessageFails) {
  send_first_part();
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  expect_rolled_back();
}

TEST_F(AmqpTransactions, TheSizeLimitCountsWhatIsKeptBesideThePayload) {
  peer.attach_sender(3, target(std::string(1000, 'q')));
  for (int i = 0; i < 10; ++i) peer.call(3, text_body("a"), state());
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
}

TEST_F(AmqpTransactions, ASendOnAnUnknownHandleOfAnotherSessionDoomsTheCommit) {
  peer.begin(1);
  peer.send(Descriptor::kTransfer,
            {encode::uint(7), encode::uint(0), encode::binary("t"), "", "", "", "", state()},
            text_body("invoice"), 1);
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  expect_rolled_back();
}

TEST_F(AmqpTransactions, AnOutcomeOnASessionThatWeEndedDoomsTheCommit) {
  peer.begin(1);
  peer.send(Descriptor::kDetach, {encode::uint(7)}, {}, 1);
  peer.expect(Descriptor::kEnd);
  peer.send(Descriptor::kDisposition,
            {boolean(true), encode::uint(0), "", boolean(true), state(accepted_state())}, {}, 1);
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
}

TEST_F(AmqpTransactions, AResumedSendIsIgnoredAndSoDoomsTheCommit) {
  peer.send(Descriptor::kTransfer,
            {encode::uint(1), encode::uint(peer.next_delivery++), encode::binary("t"), "", "", "", "",
             state(), boolean(true)},
            text_body("invoice"));
  EXPECT_EQ(peer.call(0, discharge(false)).condition(), "amqp:transaction:rollback");
  expect_rolled_back();
}

TEST_F(AmqpTransactions, AMessageCannotChangeItsTransactionMidway) {
  send_first_part();
  declare();
  peer.send(Descriptor::kTransfer, {encode::uint(1), "", "", "", "", "", "", state()}, text_body("invoice"));
  EXPECT_EQ(peer.closing_condition(), "amqp:invalid-field");
}

TEST_F(AmqpTransactions, AnAcceptanceThatARollbackUndoesIsNotConfirmed) {
  acquire(1, id);
  rig.send("in", {text_body("second")});
  peer.dispose(peer.receive().first, accepted_state(), false);

  const Seen settled = peer.call(0, discharge(true));

  EXPECT_FALSE(settled.field(amqp::disposition::kReceives).is_true());
  EXPECT_TRUE(settled.field(amqp::disposition::kState).null());
  EXPECT_EQ(rig.status("in").depth, 2);
}

TEST_F(AmqpTransactions, ASettledDeclareClosesTheCoordinator) {
  peer.send(Descriptor::kTransfer,
            {encode::uint(0), encode::uint(peer.next_delivery++), encode::binary("t"), "", boolean(true)},
            encode::described(Descriptor::kValue, composite(Descriptor::kDeclare)));
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:illegal-state");
}

TEST_F(AmqpTransactions, DeclaresThatWaitBehindACommitUseUpTheCredit) {
  rig.hold_commits();
  peer.transfer(0, discharge(false));
  for (int next_id = 2; next_id < 1000; ++next_id) {
    peer.transfer(0, encode::described(Descriptor::kValue, composite(Descriptor::kDeclare)));
    id = encode::binary(std::to_string(next_id));
    peer.transfer(0, discharge(true));
  }
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:link:transfer-limit-exceeded");
}

}  // namespace
}  // namespace baton::test
