#include <list>
#include <sstream>

#include "net/handshake.h"
#include "net/handshake.pb.h"
#include "net/link_acceptor.h"
#include "net/link_dialer.h"
#include "net/stream_link.h"
#include "net/tls.h"
#include "tests/net/fixture.h"
#include "tests/support/certificates.h"
#include "tests/support/wait.h"

namespace baton::net {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct LinkParty {
  LinkParty(std::string group, std::string name)
      : identity{std::move(group), std::move(name), MemberId::random(), JournalId::random()} {}

  void listen(EventLoop& loop, const Address& address = kAnyPort) {
    acceptor.emplace(loop, address, options, std::vector{Purpose::kReplication, Purpose::kCommand});
    acceptor->listen([this](std::unique_ptr<Link> accepted, Purpose its_purpose) {
      link = std::move(accepted);
      purpose = its_purpose;
    });
  }

  void receive() {
    link->receive({.on_frame = [this](std::string_view frame) { frames.emplace_back(frame); },
                   .on_closed = [this](const std::string& cause) { closed = cause; }});
  }

  Identity identity;
  LinkOptions options{.identity = [this] { return identity; },
                      .secrets = std::make_shared<LinkSecrets>("secret")};
  std::optional<LinkAcceptor> acceptor;
  std::unique_ptr<Link> link;
  Purpose purpose{};
  std::vector<std::string> frames;
  std::optional<std::string> closed;
};

class LinkTest : public NetTest {
 protected:
  DialResult dial(const Address& address, const Expectation& expected = {},
                  Purpose purpose = Purpose::kCommand, Duration timeout = test::kPatience) {
    if (!dialer) dialer.emplace(loop, a.options);
    std::optional<DialResult> outcome;
    const Handle dialling = dialer->dial(address, purpose, expected, timeout,
                                         [&](DialResult result) { outcome = std::move(result); });
    await([&] { return outcome.has_value(); });
    return std::move(*outcome);
  }

  void link_up() {
    b.listen(loop);
    auto result = dial(b.acceptor->address(), {"orders", b.identity.member_id, b.identity.journal_id});
    ASSERT_TRUE(result.link) << result.cause;
    a.link = std::move(result.link);
  }

  LinkParty a{"orders", "a"};
  LinkParty b{"orders", "b"};
  std::optional<LinkDialer> dialer;
};

TEST_F(LinkTest, CarriesFramesOfAnySizeInOrderAndHoldsThemUntilAsked) {
  link_up();
  EXPECT_EQ(a.link->peer().member_id, b.identity.member_id);
  EXPECT_EQ(b.link->peer().name, "a");
  EXPECT_EQ(b.purpose, Purpose::kCommand);
  std::vector<std::string> sent;
  for (const std::size_t size : {0, 1, 5, 70'000, 3, 9'000'000, 0, 300'000, 11})
    a.link->send(sent.emplace_back(size, static_cast<char>('a' + sent.size())));
  a.link->finish();
  a.link.reset();
  idle();
  b.receive();
  EXPECT_TRUE(b.frames.empty());
  await([&] { return b.closed.has_value(); });
  EXPECT_TRUE(b.frames == sent);
}

TEST_F(LinkTest, ALargeFrameIsKeptWithoutACopyAndDoesNotLookLikeSilence) {
  link_up();
  std::vector<Buffer> kept;
  b.link->receive({.on_frame = [&](std::string_view frame) {
    kept.push_back(b.link->keep(frame));
    EXPECT_EQ(kept.back().view().data() == frame.data(), frame.size() > kMiB);
  }});
  const Buffer body(std::string(20 * kMiB, 'x'));
  a.link->send_shared({"head", body, "tail"});
  a.link->send("next");
  int times_heard = 0;
  Instant heard = b.link->last_heard();
  await([&] {
    times_heard += std::exchange(heard, b.link->last_heard()) != b.link->last_heard() ? 1 : 0;
    return kept.size() == 2;
  });
  EXPECT_GE(times_heard, 20);
  EXPECT_TRUE(kept[0] == "head" + std::string(body.view()) + "tail");
  EXPECT_EQ(kept[1].view(), "next");
}

TEST_F(LinkTest, HandlersMayBeReplacedAndTheLinkDestroyedFromInsideThem) {
  link_up();
  for (const char* frame : {"first", "second", "third"}) a.link->send(frame);
  b.link->receive({.on_frame = [&](std::string_view) {
    b.link->receive({.on_frame = [&](std::string_view frame) {
      b.link.reset();
      b.frames.emplace_back(frame);
    }});
  }});
  a.receive();
  await([&] { return a.closed.has_value(); });
  EXPECT_THAT(b.frames, ElementsAre("second"));
}

TEST_F(LinkTest, FramesSurviveArrivingByteByByte) {
  Listener listener(loop, kAnyPort);
  listener.listen([&](std::unique_ptr<Stream> stream) {
    b.link = std::make_unique<StreamLink>(loop, std::move(stream));
    b.receive();
  });
  const auto raw = connect_to(listener.address()).stream;
  await([&] { return b.link != nullptr; });
  for (const char byte : std::string("\0\0\0\2hi\0\0\0\0\0\0\0\1!", 15)) {
    const Instant before = b.link->last_heard();
    raw->write({&byte, 1});
    await([&] { return b.link->last_heard() > before; });
  }
  EXPECT_THAT(b.frames, ElementsAre("hi", "", "!"));
}

TEST_F(LinkTest, TheWrongPeerIsRefusedCountedAndLoggedOnceAtBothEnds) {
  b.listen(loop);
  testing::internal::CaptureStderr();
  const std::vector<Expectation> wrong{{.group = "billing"},
                                       {.group = "billing"},
                                       {.member_id = MemberId::random()},
                                       {.journal_id = JournalId::random()}};
  for (const Expectation& expected : wrong) {
    const auto result = dial(b.acceptor->address(), expected);
    EXPECT_EQ(result.failure, DialFailure::kWrongPeer);
    EXPECT_EQ(result.met.value_or(Identity{}).member_id, b.identity.member_id);
  }
  std::istringstream log(testing::internal::GetCapturedStderr());
  int lines = 0;
  for (std::string line; std::getline(log, line); ++lines)
    EXPECT_THAT(
        line, testing::AllOf(HasSubstr(a.identity.member_id.text()), HasSubstr(b.identity.member_id.text())));
  EXPECT_EQ(lines, 6);
  EXPECT_FALSE(b.link);
  EXPECT_EQ(a.options.counters->refused_identities, 4U);
  EXPECT_EQ(b.options.counters->refused_identities, 4U);
}

TEST_F(LinkTest, AMemberOfAnotherGroupIsRefusedEvenWithTheSecret) {
  a.identity.group = "billing";
  b.listen(loop);
  EXPECT_EQ(dial(b.acceptor->address()).failure, DialFailure::kWrongPeer);
  EXPECT_FALSE(b.link);
}

TEST_F(LinkTest, AnotherSecretOrPurposeIsRejected) {
  a.options.secrets->replace("guess");
  b.listen(loop);
  const auto result = dial(b.acceptor->address());
  EXPECT_EQ(result.failure, DialFailure::kRejected);
  EXPECT_THAT(result.cause, HasSubstr("different secrets"));
  EXPECT_THAT(dial(b.acceptor->address(), {}, Purpose::kGateway).cause, HasSubstr("takes no gateway links"));
  EXPECT_FALSE(b.link);
  EXPECT_EQ(b.options.counters->refused_handshakes, 2U);
}

TEST_F(LinkTest, ADiallerWithTwoSecretsReachesTheFirstReleaseWithEither) {
  std::string its_secret;
  std::optional<AcceptHandshake> handshake;
  std::optional<StreamLink> link;
  // The first release reads one proof, and gives no remedy.
  const auto answer = [&](std::string_view bytes) {
    wire::HandshakeFrame frame;
    ASSERT_TRUE(frame.ParseFromString(std::string(bytes)));
    if (frame.has_proof()) frame.mutable_proof()->clear_second_mac();
    ASSERT_TRUE(frame.ParseFromString(handshake->on_frame(frame.SerializeAsString()).reply));
    if (frame.has_refusal()) frame.mutable_refusal()->set_cause("the two ends have different secrets");
    link->send(frame.SerializeAsString());
  };
  Listener listener(loop, kAnyPort);
  listener.listen([&](std::unique_ptr<Stream> stream) {
    handshake.emplace(b.identity, its_secret, std::vector{Purpose::kCommand});
    link.emplace(loop, std::move(stream)).receive({answer, [](const std::string&) {}});
  });

  a.options.secrets->replace({"new", "old"});
  for (const char* secret : {"old", "new"}) {
    its_secret = secret;
    const DialResult result = dial(listener.address());
    EXPECT_TRUE(result.link) << result.cause;
    EXPECT_EQ(result.by_old_secret, its_secret == "old");
  }
  its_secret = "another";
  EXPECT_THAT(dial(listener.address()).cause, HasSubstr("ha.old_secret"));
  EXPECT_EQ(a.options.counters->refused_handshakes, 1U);
}

TEST_F(LinkTest, TellsRefusedFromClosedFromSilent) {
  Listener listener(loop, kAnyPort);
  EXPECT_EQ(dial(listener.address()).cause, "connection refused");
  listener.listen([](std::unique_ptr<Stream>) {});
  EXPECT_EQ(dial(listener.address()).failure, DialFailure::kUnreachable);
  std::unique_ptr<Stream> mute;
  listener.listen([&](std::unique_ptr<Stream> stream) { mute = std::move(stream); });
  EXPECT_EQ(dial(listener.address(), {}, Purpose::kCommand, 50ms).failure, DialFailure::kSilent);
}

TEST_F(LinkTest, GetsPastASilentAddressAndAWrongPeerToTheRightOne) {
  b.listen(loop);
  const std::uint16_t port = b.acceptor->address().port;
  Listener silent(loop, {"127.0.0.2", port});
  std::unique_ptr<Stream> mute;
  silent.listen([&](std::unique_ptr<Stream> stream) { mute = std::move(stream); });
  LinkParty stranger("billing", "c");
  stranger.listen(loop, {"127.0.0.3", port});
  set_test_name("three.test", {"127.0.0.2", "127.0.0.3", "127.0.0.1"});
  const auto result = dial({"three.test", port}, {.group = "orders"});
  ASSERT_TRUE(result.link) << result.cause;
  EXPECT_EQ(result.link->peer().name, "b");
  EXPECT_EQ(stranger.options.counters->refused_identities, 1U);
}

TEST_F(LinkTest, StrangersCostOnlyTheirOwnConnections) {
  b.listen(loop);
  std::list<StreamEnd> strangers;
  for (std::size_t i = 0; i <= LinkAcceptor::kMaxHandshakes; ++i)
    strangers.emplace_back(StreamEnd{connect_to(b.acceptor->address()).stream}).receive();
  strangers.back().stream->write("GET / HTTP/1.1\r\n\r\n");
  await([&] { return strangers.front().closed && strangers.back().closed; });
  EXPECT_FALSE(std::next(strangers.begin())->closed);
  EXPECT_TRUE(dial(b.acceptor->address()).link);
}

TEST_F(LinkTest, RunsOverTlsAndRejectsADiallerWithoutACertificate) {
  test::Authority authority;
  TlsFiles files = authority.issue();
  files.ca = authority.file();
  b.options.tls = std::make_shared<TlsContext>(TlsContext::Side::kServer, files);
  a.options.tls = std::make_shared<TlsContext>(TlsContext::Side::kClient, files);
  link_up();
  a.receive();
  b.link->send(std::string(100'000, 'x'));
  await([&] { return !a.frames.empty(); });
  EXPECT_EQ(a.frames.front().size(), 100'000U);

  a.options.tls = std::make_shared<TlsContext>(TlsContext::Side::kClient, TlsFiles{.ca = authority.file()});
  dialer.reset();
  EXPECT_EQ(dial(b.acceptor->address()).failure, DialFailure::kRejected);
}

// Neither end may take the other for dead, which would start a takeover.
TEST_F(LinkTest, TlsAtOneEndOnlyIsRejected) {
  test::Authority authority;
  b.options.tls = std::make_shared<TlsContext>(TlsContext::Side::kServer, authority.issue());
  b.listen(loop);
  const auto plain = dial(b.acceptor->address());
  EXPECT_EQ(plain.failure, DialFailure::kRejected);
  EXPECT_THAT(plain.cause, HasSubstr("TLS"));

  b.options.tls = nullptr;
  b.listen(loop);
  a.options.tls = std::make_shared<TlsContext>(TlsContext::Side::kClient, TlsFiles{.ca = authority.file()});
  dialer.reset();
  const auto secure = dial(b.acceptor->address());
  EXPECT_EQ(secure.failure, DialFailure::kRejected);
  EXPECT_THAT(secure.cause, HasSubstr("TLS"));
}

}  // namespace
}  // namespace baton::net
