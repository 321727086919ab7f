#include <gmock/gmock.h>
#include <zlib.h>

#include "broker/core/bodies.h"
#include "broker/core/values.h"
#include "broker/message/sections.h"
#include "tests/broker/core/peer.h"

namespace baton::test {
namespace {

using core::Code;
using core::Writer;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<Packet> types_of(CorePeer& peer) {
  std::vector<Packet> types;
  for (const CoreFrame& frame : peer.frames()) types.push_back(frame.type);
  return types;
}

CoreMessage compressed(const std::string& body, std::int64_t claimed_size) {
  std::string deflated(compressBound(body.size()), '\0');
  uLongf size = deflated.size();
  compress(reinterpret_cast<Bytef*>(deflated.data()), &size, reinterpret_cast<const Bytef*>(body.data()),
           body.size());
  std::string claim;
  Writer(claim).i8(static_cast<std::int8_t>(core::ValueTag::kLong)).i64(claimed_size);
  return CoreMessage{"q", deflated.substr(0, size)}
      .with("_AMQ_LARGE_COMPRESSED", "\2\1")
      .with("_AMQ_LARGE_SIZE", claim);
}

TEST(CoreSending, NoReplyOrConfirmationOvertakesASendThatIsNotCommitted) {
  CoreRig rig;
  CorePeer peer(rig, SessionKind{.confirmation_window = 50});
  rig.hold_commits();
  peer.send({"q", "a"}, false);
  peer.write(Packet::kStop);
  EXPECT_EQ(peer.count(Packet::kOk) + peer.count(Packet::kConfirmed), 0);

  rig.log().go_alone();
  rig.wait_for([&] { return peer.frames().size() == 2; });
  EXPECT_THAT(types_of(peer), ElementsAre(Packet::kConfirmed, Packet::kOk));
  EXPECT_EQ(core::Reader(peer.frames().front().fields).i32(), 1) << "the start is 0, and the send 1";
}

TEST(CoreSending, ThePacketsThatRestoreASessionAreNotConfirmed) {
  CoreRig rig;
  CorePeer peer(rig, std::nullopt);
  peer.reattach("gone");
  peer.create_session({.confirmation_window = 1});
  peer.write(Packet::kCreateConsumer, [](Writer& out) { out.i64(0).simple_string("q").nulls(3).i32(0); });
  peer.give_credit(0, 1);
  peer.write(Packet::kStart);
  peer.send({"q", "a"});
  EXPECT_EQ(core::Reader(peer.expect(Packet::kConfirmed).fields).i32(), 0);
}

TEST(CoreSending, AFullQueueWithholdsCreditAndRefusesOnlyThoseWithoutAny) {
  CoreRig rig;
  rig.create("small", {.max_messages = 1});
  CorePeer peer(rig);
  peer.ask_for_credit("small", 1000);
  peer.expect(Packet::kProducerCredit);
  for (const char* body : {"a", "b"}) EXPECT_EQ(peer.call_send({"small", body}), 0);
  peer.ask_for_credit("small", 700);
  EXPECT_EQ(peer.count(Packet::kProducerCredit), 0);
  EXPECT_EQ(CorePeer(rig).call_send({"small", "c"}), code_of(Code::kFull));

  EXPECT_EQ(rig.drain("small").size(), 2);
  EXPECT_EQ(core::Reader(peer.expect(Packet::kProducerCredit).fields).i32(), 700);
}

TEST(CoreSending, ARefusedSendThatWantedNoReplyFailsTheCommit) {
  CoreRig rig({.limits = {.max_message_size = kKiB}});
  CorePeer peer(rig, SessionKind{.transacted = true});
  peer.send({"q", "a"}, false);
  peer.send({"q", std::string(2 * kKiB, 'x')}, false);
  peer.commit();
  const CoreFrame answer = peer.reply();
  EXPECT_EQ(answer.code(), code_of(Code::kRolledBack));
  EXPECT_THAT(answer.cause(), HasSubstr("limits.max_message_size"));
  EXPECT_EQ(rig.status("q").depth, 0);
}

TEST(CoreSending, ALargeMessageOverTheLimitIsRefusedAtItsLastChunkAndTheSessionGoesOn) {
  CoreRig rig({.limits = {.max_message_size = 10 * kKiB}});
  CorePeer peer(rig);
  const std::uint64_t before = rig->memory().used();
  peer.send_large_head({"q"});
  for (int i = 0; i < 100; ++i) peer.send_chunk(std::string(kKiB, 'x'));
  rig.run_until_idle();
  EXPECT_LT(rig->memory().used(), before + 10 * kKiB);
  peer.send_chunk("x", 100 * kKiB + 1);
  EXPECT_THAT(peer.reply().cause(), HasSubstr("limits.max_message_size"));
  EXPECT_EQ(peer.call_send({"q", "a"}), 0);
}

TEST(CoreSending, AnUnfinishedLargeMessageCountsAgainstTheBudgetUntilItsConnectionEnds) {
  CoreRig rig;
  const std::uint64_t before = rig->memory().used();
  {
    CorePeer peer(rig);
    peer.send_large_head({"q"});
    peer.send_chunk(std::string(kMiB, 'x'));
    rig.wait_for([&] { return rig->memory().used() > before + kMiB; });
  }
  rig.wait_for([&] { return rig->memory().used() == before; });
  EXPECT_EQ(rig.status("q").depth, 0);
}

TEST(CoreSending, AMessageThatIsConvertedOffTheLoopKeepsItsPlace) {
  CoreRig rig;
  CorePeer peer(rig);
  peer.send({"q", std::string(kMiB, 'x')}, false);
  peer.call_send({"q", "small"});
  const Texts stored = rig.drain("q");
  ASSERT_EQ(stored.size(), 2);
  EXPECT_GT(stored.front().size(), kMiB);
}

TEST(CoreSending, ACompressedBodyIsInflatedToNoMoreThanItClaims) {
  CoreRig rig({.limits = {.max_message_size = kMiB}});
  CorePeer peer(rig);
  const std::string body(500, 'x');
  for (const std::int64_t claim : {499, 501, -1, 1 << 30})
    EXPECT_NE(peer.call_send(compressed(body, claim)), 0) << claim;
  EXPECT_NE(peer.call_send(compressed(std::string(8 * kMiB, 'x'), 500'000)), 0);
  EXPECT_EQ(peer.call_send(compressed(body, 500)), 0);
  peer.consume("q");
  EXPECT_THAT(peer.available_texts(), ElementsAre(body));
}

TEST(CoreSending, AMalformedMessageIsRefusedAndTheSessionGoesOn) {
  CoreRig rig;
  CorePeer peer(rig);
  peer.send(CoreMessage{"q", "a"}.with("p", "\x63"));
  EXPECT_THAT(peer.reply().cause(), HasSubstr("unknown type 99"));
  EXPECT_EQ(peer.call_send({"q", "a"}), 0);
}

TEST(CoreReceiving, ALargeMessageGoesOutAsFarAsItsCreditAndMayBeAcknowledgedMeanwhile) {
  CoreRig rig;
  CorePeer(rig).call_send({"q", std::string(10 * kKiB, 'x')});
  CorePeer peer(rig, SessionKind{.transacted = true});
  peer.create_consumer(0, "q");
  peer.expect(Packet::kQueueInfo);
  peer.give_credit(0, 2 * kKiB);
  const CoreDelivery delivery = CoreDelivery::of(peer.expect(Packet::kDeliverLarge));
  EXPECT_EQ(peer.count(Packet::kDeliverChunk), 2);

  peer.acknowledge(delivery);
  peer.give_credit(0, kMiB);
  peer.commit();
  EXPECT_EQ(peer.reply().code(), 0);
  EXPECT_EQ(peer.count(Packet::kDeliverChunk), 10);
  EXPECT_EQ(rig.status("q").depth, 0);
}

TEST(CoreReceiving, AConsumerThatMayAcknowledgeInBatchesIsNotHeldBackBeforeItHasOne) {
  CoreRig rig({.limits = {.max_unsettled = 2}});
  CorePeer lazy(rig);
  for (const char* body : {"a", "b", "c"}) lazy.call_send({"q", body});
  lazy.consume("q");
  EXPECT_EQ(lazy.available().size(), 3);
}

TEST(CoreReceiving, AnAmqpListThatWouldGrowManyfoldArrivesAsItsEncoding) {
  MemoryBudget memory(kGiB);
  const auto body_of = [&](const std::string& payload) { return core::core_body(Buffer(payload), memory); };
  const auto zeros = [](std::uint32_t count) {
    return amqp::encode::described(amqp::Descriptor::kSequence,
                                   amqp::encode::list(std::string(count, '\x44'), count));
  };
  EXPECT_EQ(body_of(zeros(1000)).bytes.size(), 9000);
  const std::string array_of_zeros("\x00\x53\x76\xe0\x02\xff\x44", 7);
  for (const std::string& payload : {zeros(4'000'000), array_of_zeros + array_of_zeros}) {
    const core::CoreBody body = body_of(payload);
    EXPECT_EQ(body.type, core::BodyType::kBytes);
    EXPECT_TRUE(body.bytes.view() == payload);
  }
}

TEST(CoreReceiving, AMarkerComesWithoutCreditAndFromAStoppedSession) {
  CoreRig rig;
  CorePeer peer(rig);
  peer.call_send({"q", "a"});
  peer.create_consumer(0, "q");
  EXPECT_THAT(peer.available(), IsEmpty());
  peer.write(Packet::kStop);
  peer.give_credit(0, -1);
  EXPECT_THAT(peer.available(), IsEmpty());
  peer.write(Packet::kStart);
  EXPECT_THAT(peer.available_texts(), ElementsAre("a"));
}

TEST(CoreReceiving, AnAcknowledgementFromBeforeARollbackFailsTheNextCommit) {
  CoreRig rig;
  CorePeer(rig).call_send({"q", "a"});
  CorePeer peer(rig, SessionKind{.transacted = true});
  peer.consume("q");
  const CoreDelivery old = peer.available().at(0);
  peer.roll_back();
  peer.reply();
  peer.acknowledge(old);
  peer.send({"q", "result"}, false);
  peer.commit();
  EXPECT_EQ(peer.reply().code(), code_of(Code::kRolledBack));
  EXPECT_THAT(peer.available_texts(), ElementsAre("a"));
}

}  // namespace
}  // namespace baton::test
