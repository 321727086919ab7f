#include <gmock/gmock.h>

#include "tests/broker/core/peer.h"

// Frames, logins, and what a client needs to fail over.
namespace baton::test {
namespace {

using core::Code;
using core::Writer;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The connector's name, or "" for none.
std::string read_connector(core::Reader& in) {
  if (!in.flag()) return "";
  std::string name = in.string();
  in.string();
  for (int options = in.i32(); options > 0; --options) {
    in.string();
    in.i8();
    in.string();
  }
  return name;
}

struct Announcement {
  explicit Announcement(const CoreFrame& frame) {
    core::Reader in(frame.fields);
    in.flag();
    in.string();
    event = in.i64();
    members = {read_connector(in), read_connector(in)};
  }

  std::int64_t event = 0;
  Texts members;
};

TEST(CoreConnection, EachNewBackupIsAnnouncedUnderAHigherEvent) {
  CoreRig rig;
  CorePeer peer(rig);
  peer.subscribe_topology();
  const Announcement alone(peer.expect(Packet::kTopology));
  EXPECT_THAT(alone.members, ElementsAre("a", ""));

  rig.server->set_backup(core::Connector{"b", {"host-b", 1}});
  rig.server->set_backup(core::Connector{"b", {"host-b", 1}});
  rig.server->set_backup(std::nullopt);
  rig.server->set_backup(core::Connector{"c", {"host-c", 1}});
  const Announcement first(peer.expect(Packet::kTopology));
  const Announcement second(peer.expect(Packet::kTopology));
  EXPECT_THAT(first.members, ElementsAre("a", "b"));
  EXPECT_THAT(second.members, ElementsAre("a", "c"));
  EXPECT_LT(alone.event, first.event);
  EXPECT_LT(first.event, second.event);
  EXPECT_EQ(peer.count(Packet::kTopology), 0);
}

TEST(CoreConnection, TheTopologyIsRepeatedWithTheFirstSession) {
  CoreRig rig;
  CorePeer peer(rig, std::nullopt);
  peer.subscribe_topology();
  peer.expect(Packet::kTopology);
  peer.create_session();
  EXPECT_EQ(peer.count(Packet::kTopology), 1);
}

TEST(CoreConnection, AHandoverRedirectsToTheSuccessor) {
  CoreRig rig;
  CorePeer peer(rig);
  peer.subscribe_topology();
  rig.server->set_successor(core::Connector{"west", {"host-w", 1}});
  rig.server.reset();
  const CoreFrame frame = peer.expect(Packet::kDisconnect);
  core::Reader in(frame.fields);
  EXPECT_EQ(in.simple_string_or_null(), "node");
  EXPECT_EQ(in.i8(), 0);
  in.simple_string_or_null();
  EXPECT_EQ(read_connector(in), "west");
}

TEST(CoreConnection, ReattachingEndsTheOldConnectionAndFreesItsMessages) {
  CoreRig rig;
  CorePeer old(rig, SessionKind{}, "old");
  old.call_send({"q", "a"});
  old.consume("q");
  ASSERT_THAT(old.available_texts(), ElementsAre("a"));

  CorePeer again(rig, std::nullopt, "new");
  again.reattach("old");
  again.expect(Packet::kReattachReply);
  EXPECT_EQ(old.count(Packet::kException), 0) << "the newcomer has not logged in yet";
  again.create_session();
  EXPECT_THAT(old.closing_cause(), HasSubstr("reconnected"));
  again.write(Packet::kStart);
  again.consume("q");
  EXPECT_THAT(again.available_texts(), ElementsAre("a#2"));
}

TEST(CoreConnection, AnAcknowledgementFromBeforeAFailoverRemovesNoOtherMessage) {
  CoreRig rig;
  CorePeer before(rig);
  for (const char* body : {"a", "b"}) before.call_send({"q", body});
  before.consume("q");
  const auto old = before.available();
  rig.take_over();

  CorePeer after(rig);
  after.consume("q");
  ASSERT_EQ(after.available().size(), 2);
  after.acknowledge(old.back(), true);
  EXPECT_EQ(after.reply().code(), code_of(Code::kIllegalState));
  EXPECT_EQ(rig.status("q").depth, 2);
}

TEST(CoreConnection, AnOldVersionIsRefusedAndANewOneIsToldOurs) {
  CoreRig rig;
  CorePeer old(rig, std::nullopt);
  old.create_session({.version = 130});
  EXPECT_THAT(old.closing_cause(), HasSubstr("2.18"));
  CorePeer newer(rig, std::nullopt);
  newer.create_session({.version = 200});
  EXPECT_EQ(core::Reader(newer.reply().fields).i32(), 132);
}

TEST(CoreConnection, ALengthIsRefusedBeforeItsBytesCome) {
  CoreRig rig({.limits = {.max_message_size = kMiB}});
  const auto cause_for = [&](const std::optional<SessionKind>& kind, std::int32_t length, Packet type) {
    CorePeer peer(rig, kind);
    std::string head;
    Writer(head).i32(length).i8(static_cast<std::int8_t>(type));
    peer.pipe->write(head);
    return peer.closing_cause();
  };
  EXPECT_THAT(cause_for(std::nullopt, 100'000, Packet::kSend), HasSubstr("100000 bytes"));
  EXPECT_THAT(cause_for(SessionKind{}, 100'000, Packet::kQueryQueue), HasSubstr("100000 bytes"));
  EXPECT_THAT(cause_for(SessionKind{}, 3'000'000, Packet::kSend), HasSubstr("limits.max_message_size"));
  EXPECT_THAT(cause_for(SessionKind{}, -1, Packet::kSend), HasSubstr("malformed"));
}

TEST(CoreConnection, AnUnknownOrCutPacketClosesItWithTheCause) {
  CoreRig rig;
  CorePeer unknown(rig);
  unknown.write(Packet{99});
  EXPECT_THAT(unknown.closing_cause(), HasSubstr("type 99"));
  CorePeer cut(rig);
  cut.write(Packet::kQueryQueue, [](Writer& out) { out.i32(1'000'000'000); });
  EXPECT_THAT(cut.closing_cause(), HasSubstr("needs 1000000000 bytes"));
}

TEST(CoreConnection, AClientThatIsSilentForItsOwnTimeToLiveIsClosed) {
  CoreRig rig;
  CorePeer peer(rig);
  peer.write_on(core::kPingChannel, Packet::kPing, [](Writer& out) { out.i64(30); });
  EXPECT_THAT(peer.closing_cause(), HasSubstr("connectionTTL"));
}

TEST(CoreAccess, EachSessionNeedsThePasswordOfTheConnectionsUser) {
  CoreRig rig;
  rig.access.guarded = true;
  CorePeer peer(rig, std::nullopt);
  const auto log_in = [&](const std::string& user, const std::string& password) {
    ++peer.channel;
    peer.create_session({.user = user, .password = password});
    return peer.reply().code();
  };
  EXPECT_EQ(log_in("", ""), code_of(Code::kSecurity));
  EXPECT_EQ(log_in("ann", "wrong"), code_of(Code::kSecurity));
  EXPECT_EQ(log_in("", ""), code_of(Code::kSecurity));
  EXPECT_EQ(log_in("busy", "x"), code_of(Code::kTryAgain));
  EXPECT_EQ(log_in("ann", "secret"), 0);
  EXPECT_EQ(log_in("ann", "wrong"), code_of(Code::kSecurity));
  EXPECT_EQ(log_in("", ""), code_of(Code::kSecurity));
  EXPECT_EQ(log_in("ann", "secret"), 0);
}

TEST(CoreAccess, ClientsThatNeverLogInCannotKeepOthersOut) {
  CoreRig rig({.limits = {.max_connections = 1}});
  rig.access.guarded = true;
  std::deque<CorePeer> strangers;
  for (int i = 0; i < 300; ++i) {
    strangers.emplace_back(rig, std::nullopt).create_session();
    ASSERT_EQ(strangers.back().reply().code(), code_of(Code::kSecurity)) << i;
  }
  CorePeer guesser(rig, std::nullopt);
  for (int i = 0; i < 5; ++i) guesser.create_session({.user = "ann", .password = "wrong"});
  EXPECT_THAT(guesser.closing_cause(), HasSubstr("password"));
  EXPECT_EQ(CorePeer(rig, SessionKind{.user = "ann", .password = "secret"}).call_send({"ann.q", "a"}), 0);
}

TEST(CoreAccess, RightsCoverSendingConsumingCreatingAndDeleting) {
  CoreRig rig;
  rig.access.guarded = true;
  CorePeer peer(rig, SessionKind{.user = "ann", .password = "secret"});
  EXPECT_EQ(peer.call_send({"ann.q", "a"}), 0);
  EXPECT_EQ(peer.call_send({"q", "a"}), code_of(Code::kSecurity));
  peer.create_consumer(0, "q");
  peer.create_queue("new", "new", AddressKind::kQueue);
  peer.create_queue("t", "mine", AddressKind::kTopic);
  for (const char* name : {"orders", "device.0a1b2c3d-0000-4000-8000-000000000000"})
    peer.create_queue(name, name, AddressKind::kQueue, true);
  peer.write(Packet::kDeleteQueue, [](Writer& out) { out.simple_string("q"); });
  for (int i = 0; i < 6; ++i) EXPECT_EQ(peer.reply().code(), code_of(Code::kSecurity)) << i;

  peer.write(Packet::kQueryQueue, [](Writer& out) { out.simple_string("q"); });
  EXPECT_FALSE(core::Reader(peer.reply().fields).flag()) << "it must not learn that the queue exists";
}

TEST(CoreAccess, AWithdrawnRightEndsTheConsumerAndReturnsItsMessages) {
  CoreRig rig;
  rig.access.guarded = true;
  CorePeer peer(rig, SessionKind{.user = "ann", .password = "secret"});
  peer.call_send({"ann.q", "a"});
  peer.consume("ann.q");
  ASSERT_EQ(peer.available().size(), 1);
  rig.access.withdrawn_address = "ann.q";
  rig.clients->review_access();
  peer.expect(Packet::kConsumerEnded);
  EXPECT_EQ(rig.status("ann.q").in_flight, 0);
  EXPECT_THAT(peer.available(), IsEmpty());
}

}  // namespace
}  // namespace baton::test
