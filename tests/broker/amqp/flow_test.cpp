#include <gtest/gtest.h>

#include "tests/broker/amqp/peer.h"

namespace baton::test {
namespace {

using Numbers = std::vector<std::uint64_t>;

// From next-incoming-id to link-credit.
Numbers numbers_of(const Seen& flow) {
  Numbers numbers;
  for (std::size_t place = 0; place <= amqp::flow::kLinkCredit; ++place)
    if (const auto number = flow.field(place).unsigned_number()) numbers.push_back(*number);
  return numbers;
}

// `link` is the handle, the delivery count and the credit, or nothing.
void ask_for_echo(Peer& peer, const Numbers& link, std::uint16_t channel = 0) {
  Fields fields{encode::uint(0), encode::uint(1000), encode::uint(0), encode::uint(1000)};
  for (const std::uint64_t number : link) fields.push_back(encode::uint(static_cast<std::uint32_t>(number)));
  fields.resize(amqp::flow::kEcho);
  fields.push_back(boolean(true));
  peer.send(Descriptor::kFlow, fields, {}, channel);
}

constexpr std::uint64_t kWindow = 0x7fffffff;

TEST(AmqpFlow, EveryDrainIsAnsweredOnceAndAfterItsMessages) {
  AmqpRig rig;
  rig.send("q", {text_body("a"), text_body(std::string(40'000, 'x')), text_body("c")});
  Peer peer(rig);
  peer.attach_receiver(0, source("q"));
  // Credit that is all used, none at all, and more than there are messages.
  for (const auto& [credit, count] : {std::pair(2U, 2U), {0U, 2U}, {5U, 7U}}) {
    peer.flow(0, credit, true);
    rig.wait_for([&] { return peer.count(Descriptor::kFlow) > 0; });
    rig.run_until_idle();
    EXPECT_EQ(peer.count(Descriptor::kFlow), 1);
    EXPECT_EQ(peer.frames().back().kind, Descriptor::kFlow);
    const Seen flow = peer.expect(Descriptor::kFlow);
    EXPECT_EQ(numbers_of(flow),
              (Numbers{0, kWindow, peer.count(Descriptor::kTransfer), kWindow, 0, count, 0}));
    EXPECT_TRUE(flow.field(amqp::flow::kDrain).is_true());
  }
  ask_for_echo(peer, {0, 7, 3});
  EXPECT_EQ(numbers_of(peer.expect(Descriptor::kFlow)), (Numbers{0, kWindow, 3, kWindow, 0, 7, 3}));
}

TEST(AmqpFlow, AnEchoIsAnsweredForASessionAProducerAndAConsumer) {
  AmqpRig rig;
  Peer peer(rig);
  peer.attach_sender(9, target("q"));
  peer.expect(Descriptor::kFlow);
  peer.call(9, text_body("a"));
  ask_for_echo(peer, {9, 1, 0});
  EXPECT_EQ(numbers_of(peer.expect(Descriptor::kFlow)), (Numbers{1, kWindow, 0, kWindow, 9, 1, 2047}));

  peer.attach_receiver(5, source("q"));
  ask_for_echo(peer, {5, 0, 0});
  EXPECT_EQ(numbers_of(peer.expect(Descriptor::kFlow)), (Numbers{1, kWindow, 0, kWindow, 5, 0, 0}));

  peer.begin(7);
  ask_for_echo(peer, {}, 7);
  const Seen flow = peer.expect(Descriptor::kFlow);
  EXPECT_EQ(flow.channel, 7);
  EXPECT_EQ(numbers_of(flow), (Numbers{0, kWindow, 0, kWindow}));
}

TEST(AmqpFlow, WithdrawingCreditLetsAMessageThatHasBegunEnd) {
  AmqpRig rig;
  const std::string large = text_body(std::string(200'000, 'x'));
  rig.send("q", {large, text_body("next")});
  Peer peer(rig);
  peer.incoming_window = 1;
  peer.attach_receiver(0, source("q"));
  peer.flow(0, 2);
  rig.wait_for([&] { return peer.count(Descriptor::kTransfer) == 1; });
  ask_for_echo(peer, {0, 0, 0});
  const Seen flow = peer.expect(Descriptor::kFlow);
  EXPECT_EQ(numbers_of(flow), (Numbers{0, kWindow, peer.count(Descriptor::kTransfer), kWindow, 0, 1, 0}));
  EXPECT_TRUE(peer.receive().second == large);
  EXPECT_EQ(rig.status("q").in_flight, 1);
  peer.flow(0, 1);
  EXPECT_EQ(peer.receive().second, text_body("next"));
}

TEST(AmqpFlow, AProducerCannotGiveItselfCredit) {
  AmqpRig rig;
  rig.create("q", {.max_messages = 1});
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  peer.call(0, text_body("a"));
  peer.flow(0, 0);  // With a delivery count of 0.
  peer.transfer(0, text_body("without credit"));
  EXPECT_EQ(peer.expect(Descriptor::kDetach).condition(), "amqp:link:transfer-limit-exceeded");
  EXPECT_EQ(rig.status("q").depth, 1);
}

TEST(AmqpFlow, NothingLeavesTheQueueThatTheSessionWindowDoesNotTake) {
  AmqpRig rig;
  rig.send("q", Texts(500, text_body("a")));
  Peer peer(rig);
  peer.incoming_window = 3;
  peer.attach_receiver(0, source("q"), "presettled", true);
  peer.flow(0, 500);
  rig.wait_for([&] { return peer.count(Descriptor::kTransfer) == 3; });
  peer.detach(0, true);
  EXPECT_EQ(rig.status("q").depth, 497);
}

TEST(AmqpFlow, AnAttachThatTheClientsHandleMaxCannotAnswerIsAnError) {
  AmqpRig rig;
  Peer peer(rig);
  const std::string zero = encode::uint(0);
  peer.send(Descriptor::kBegin, {"", zero, zero, zero, zero}, {}, 1);
  for (const std::uint32_t handle : {0U, 1U}) {
    peer.send(
        Descriptor::kAttach,
        {encode::string(std::to_string(handle)), encode::uint(handle), boolean(true), "", "", source("q")},
        {}, 1);
  }
  EXPECT_EQ(peer.closing_condition(), "amqp:resource-limit-exceeded");
  EXPECT_EQ(peer.count(Descriptor::kAttach), 1);
}

TEST(AmqpTurns, ConsumersShareASmallSessionWindow) {
  AmqpRig rig;
  for (const char* queue : {"a", "b"}) rig.send(queue, Texts(20, text_body("m")));
  Peer peer(rig);
  peer.attach_receiver(0, source("a"));
  peer.attach_receiver(1, source("b"));
  peer.incoming_window = 0;
  peer.flow(0, 20);
  peer.flow(1, 20);
  rig.run_until_idle();

  std::uint64_t for_second = 0;
  for (std::uint32_t seen = 0; seen < 10; ++seen) {
    peer.send(Descriptor::kFlow, {encode::uint(seen), encode::uint(1), encode::uint(0), encode::uint(1)});
    for_second += peer.expect(Descriptor::kTransfer).field(amqp::transfer::kHandle).unsigned_number().value();
    rig.run_until_idle();
  }
  EXPECT_GT(for_second, 0);
  EXPECT_LT(for_second, 10);
}

TEST(AmqpTurns, CreditThatIsAmpleIsNotToppedUpAfterTheFirstMessage) {
  AmqpRig rig({.limits = {.max_message_size = kKiB}});
  Peer peer(rig);
  peer.attach_sender(0, target("q"));
  peer.call(0, text_body("m"));
  EXPECT_EQ(peer.count(Descriptor::kFlow), 1);
}

}  // namespace
}  // namespace baton::test
