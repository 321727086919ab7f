#include "base/bytes.h"
#include "net/tls.h"
#include "tests/net/fixture.h"
#include "tests/support/certificates.h"

namespace baton::net {
namespace {

// More than the kernel's buffers hold, and different at every place.
const std::string& flood() {
  static const std::string bytes = [] {
    std::string made;
    for (int i = 0; i < 3000; ++i) made += std::to_string(i) + std::string(4000, static_cast<char>(i));
    return made;
  }();
  return bytes;
}

// Runs plain and with TLS.
class StreamTest : public NetTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    std::shared_ptr<TlsContext> server_tls;
    std::shared_ptr<TlsContext> client_tls;
    if (GetParam()) {
      test::Authority authority;
      server_tls = std::make_shared<TlsContext>(TlsContext::Side::kServer, authority.issue());
      client_tls = std::make_shared<TlsContext>(TlsContext::Side::kClient, TlsFiles{.ca = authority.file()});
    }
    Listener listener(loop, kAnyPort, server_tls);
    listener.listen([&](std::unique_ptr<Stream> stream) {
      server.stream = std::move(stream);
      server.receive();
      server.stream->write("hello");
    });
    client.stream = connect_to(listener.address(), client_tls).stream;
    ASSERT_TRUE(client.stream);
    client.receive();
    await([&] { return client.bytes == "hello"; });
    client.bytes.clear();
  }

  StreamEnd server;
  StreamEnd client;
};

TEST_P(StreamTest, QueuesWhatTheSocketDoesNotTakeAndSaysWhenItHasLeft) {
  client.stream->write_both("head", flood());
  EXPECT_GT(client.stream->queued_bytes(), 0U);
  client.stream->write("tail");
  await([&] { return server.bytes.size() == flood().size() + 8; });
  EXPECT_TRUE(server.bytes == "head" + flood() + "tail");
  EXPECT_EQ(client.stream->queued_bytes(), 0U);
  EXPECT_EQ(client.drains, 1);
  EXPECT_EQ(server.stream->encrypted(), GetParam());
  EXPECT_EQ(server.stream->remote().host, "127.0.0.1");
}

TEST_P(StreamTest, SendsASharedBufferInSlicesAndKeepsItUntilThen) {
  auto bytes = std::make_shared<const std::string>(flood());
  const std::weak_ptr<const std::string> kept = bytes;
  client.stream->write("before");
  client.stream->write_shared({"head", Buffer(bytes, *bytes), "", "tail"});
  bytes.reset();
  EXPECT_FALSE(kept.expired());
  EXPECT_GE(client.stream->queued_bytes(), flood().size() - 2 * kMiB);
  client.stream->write("after");
  await([&] { return server.bytes.size() == flood().size() + 19; });
  EXPECT_TRUE(server.bytes == "beforehead" + flood() + "tailafter");
  EXPECT_TRUE(kept.expired());
  EXPECT_EQ(client.drains, 1);
}

TEST_P(StreamTest, DeliversNothingWhilePaused) {
  server.stream->pause_reading(true);
  client.stream->write("one");
  client.stream->finish(10s);
  idle();
  EXPECT_EQ(server.bytes, "");
  EXPECT_FALSE(server.closed);
  server.stream->pause_reading(false);
  await([&] { return server.closed.has_value(); });
  EXPECT_EQ(server.bytes, "one");
}

TEST_P(StreamTest, FinishDeliversTheQueueThoughTheStreamIsGoneAndThePeerStillSends) {
  client.stream->write(flood());
  server.stream->write(flood());
  server.stream->finish(60s);
  server.stream.reset();
  await([&] { return client.closed.has_value(); });
  EXPECT_TRUE(client.bytes == flood());
  EXPECT_EQ(server.bytes, "");
}

TEST_P(StreamTest, FinishGivesUpOnAPeerThatNeverReads) {
  client.stream->pause_reading(true);
  server.stream->write(flood());
  server.stream->finish(1ms);
  idle();
  client.stream->pause_reading(false);
  await([&] { return client.closed.has_value(); });
  EXPECT_LT(client.bytes.size(), flood().size());
}

TEST_P(StreamTest, MayBeDestroyedInsideItsHandler) {
  int calls = 0;
  server.stream->receive({.on_bytes =
                              [&](std::string_view) {
                                server.stream.reset();
                                ++calls;
                              },
                          .on_closed = [&](const std::string&) { ++calls; }});
  client.stream->write(flood());
  await([&] { return client.closed.has_value(); });
  EXPECT_EQ(calls, 1);
}

TEST_P(StreamTest, AFailedWriteIsReportedLaterEvenWhilePaused) {
  server.stream.reset();
  client.stream->pause_reading(true);
  await([&] {
    const bool closed = client.closed.has_value();
    client.stream->write("anyone there?");
    EXPECT_EQ(client.closed.has_value(), closed);
    return closed;
  });
}

INSTANTIATE_TEST_SUITE_P(, StreamTest, testing::Bool(),
                         [](const auto& tls) { return tls.param ? "Tls" : "Plain"; });

}  // namespace
}  // namespace baton::net
