#include <gmock/gmock.h>

#include "tests/broker/core/peer.h"
#include "tests/broker/rig/streamed.h"

namespace baton::test {
namespace {

using testing::HasSubstr;

CoreFrame send_in_chunks(CorePeer& peer, const CoreMessage& head, std::string_view body) {
  constexpr std::size_t kChunk = 100 * kKiB;
  const auto size = std::ssize(body);
  peer.send_large_head(head);
  for (; body.size() > kChunk; body.remove_prefix(kChunk)) peer.send_chunk(body.substr(0, kChunk));
  peer.send_chunk(body, size);
  return peer.reply();
}

std::string receive_chunks(CorePeer& peer) {
  std::string body;
  for (bool more = true; more;) {
    const CoreFrame frame = peer.expect(Packet::kDeliverChunk);
    core::Reader fields(frame.fields);
    body += fields.bytes();
    more = fields.flag();
  }
  return body;
}

TEST(CoreStreaming, AConsumerThatAcknowledgesAtOnceStillGetsAllOfTheBody) {
  CoreRig rig(kStreaming);
  CorePeer peer(rig);
  const std::string body = varied_bytes(17 * kMiB + 1);
  const CoreMessage head = CoreMessage{"q"}.with_text("file", "a.iso");
  ASSERT_EQ(send_in_chunks(peer, head, body).code(), 0);
  EXPECT_GT(rig.status("q").bytes, body.size());

  peer.create_consumer(0, "q");
  peer.give_credit(0, 1);
  const CoreDelivery delivery = CoreDelivery::of(peer.expect(Packet::kDeliverLarge));
  EXPECT_EQ(delivery.message.type, core::BodyType::kBytes);
  EXPECT_THAT(delivery.message.properties, testing::IsSupersetOf(head.properties));
  peer.acknowledge(delivery);
  rig.wait_for([&] { return rig.rows(Table::kMessages, "b", "c").empty(); });
  peer.give_credit(0, -1);
  EXPECT_TRUE(receive_chunks(peer) == body);
  wait_until_no_parts_are_left(rig);
}

TEST(CoreStreaming, ATransactionKeepsItsPartsOnlyIfItCommits) {
  CoreRig rig(kStreaming);
  CorePeer peer(rig, SessionKind{.transacted = true});
  const std::string body = varied_bytes(5 * kMiB);
  ASSERT_EQ(send_in_chunks(peer, {"q"}, body).code(), 0);
  peer.roll_back();
  ASSERT_EQ(peer.reply().code(), 0);
  wait_until_no_parts_are_left(rig);

  ASSERT_EQ(send_in_chunks(peer, {"q"}, body).code(), 0);
  peer.commit();
  ASSERT_EQ(peer.reply().code(), 0);
  peer.consume("q");
  EXPECT_TRUE(receive_chunks(peer) == body);
}

TEST(CoreStreaming, WhatCannotBeStreamedStaysInMemoryAndIsRefusedWithTheCauseIfItDoesNotFit) {
  const auto check = [](FeatureLevel level, core::BodyType type, const char* cause) {
    CoreRig rig(kStreaming, level);
    CorePeer peer(rig);
    EXPECT_EQ(send_in_chunks(peer, {"q", "", type}, varied_bytes(5 * kMiB)).code(), 0);
    EXPECT_EQ(stored_parts(rig), 0);
    EXPECT_THAT(send_in_chunks(peer, {"q", "", type}, varied_bytes(17 * kMiB)).cause(), HasSubstr(cause));
  };
  check(FeatureLevel::k1, core::BodyType::kBytes, "baton upgrade finish");
  check(FeatureLevel::k2, core::BodyType::kObject, "it is not a BytesMessage");
}

TEST(CoreStreaming, NothingIsStreamedUnlessTheLimitIsAbove128MiB) {
  CoreRig rig({.limits = {.max_message_size = 128 * kMiB}});
  CorePeer peer(rig);
  EXPECT_EQ(send_in_chunks(peer, {"q"}, varied_bytes(5 * kMiB)).code(), 0);
  EXPECT_EQ(stored_parts(rig), 0);
}

TEST(CoreStreaming, AMessageWhoseHeadersAloneAreLargeHasNoParts) {
  CoreRig rig(kStreaming);
  CorePeer peer(rig);
  EXPECT_EQ(send_in_chunks(peer, CoreMessage{"q"}.with_text("long", std::string(2 * kMiB, 'x')), "").code(),
            0);
  EXPECT_EQ(rig.status("q").depth, 1);
  EXPECT_EQ(stored_parts(rig), 0);
}

}  // namespace
}  // namespace baton::test
