#include "base/bytes.h"
#include "net/io_threads.h"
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

// Runs plain and with TLS, and with the server's socket on the loop and on an I/O thread.
class StreamTest : public NetTest, public testing::WithParamInterface<std::tuple<bool, bool>> {
 protected:
  static bool tls() { return std::get<0>(GetParam()); }
  static bool threaded() { return std::get<1>(GetParam()); }

  void SetUp() override {
    std::shared_ptr<TlsContext> server_tls;
    std::shared_ptr<TlsContext> client_tls;
    if (tls()) {
      test::Authority authority;
      server_tls = std::make_shared<TlsContext>(TlsContext::Side::kServer, authority.issue());
      client_tls = std::make_shared<TlsContext>(TlsContext::Side::kClient, TlsFiles{.ca = authority.file()});
    }
    Listener listener(loop, kAnyPort, server_tls, threaded() ? &io_threads : nullptr);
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
    await([&] { return server.stream->queued_bytes() == 0; });
    server.drains = 0;
  }

  IoThreads io_threads{1};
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
  EXPECT_EQ(server.stream->encrypted(), tls());
  EXPECT_EQ(server.stream->remote().host, "127.0.0.1");
}

TEST_P(StreamTest, CountsWhatASlowReaderHasNotTaken) {
  client.stream->pause_reading(true);
  server.stream->write_both("head", flood());
  server.stream->write("tail");
  idle();
  EXPECT_GT(server.stream->queued_bytes(), 0U);
  EXPECT_EQ(server.drains, 0);
  client.stream->pause_reading(false);
  await([&] { return client.bytes.size() == flood().size() + 8 && server.drains == 1; });
  EXPECT_TRUE(client.bytes == "head" + flood() + "tail");
  EXPECT_EQ(server.stream->queued_bytes(), 0U);
}

TEST_P(StreamTest, LeavesNoHoleWhenAWriteFailsDuringAPause) {
  server.stream->receive({.on_bytes =
                              [&](std::string_view bytes) {
                                server.bytes += bytes;
                                server.stream->pause_reading(true);
                              },
                          .on_closed = [&](const std::string& cause) { server.closed = cause; },
                          .read_limit = [] { return 100; }});
  client.stream->write(flood().substr(0, 30'000));
  client.stream.reset();
  for (int turn = 0; !server.closed; ++turn) {
    server.stream->write("anyone there?");
    server.stream->pause_reading(turn % 4 != 3);
    loop.run_until([checks = 0]() mutable { return ++checks > 1; }, 10s);
  }
  EXPECT_TRUE(flood().starts_with(server.bytes));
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
  client.stream.reset();
  server.stream->pause_reading(true);
  await([&] {
    const bool closed = server.closed.has_value();
    server.stream->write("anyone there?");
    EXPECT_EQ(server.closed.has_value(), closed);
    return closed;
  });
}

INSTANTIATE_TEST_SUITE_P(, StreamTest, testing::Combine(testing::Bool(), testing::Bool()),
                         [](const auto& test) {
                           return std::string(std::get<0>(test.param) ? "Tls" : "Plain") +
                                  (std::get<1>(test.param) ? "Threaded" : "");
                         });

}  // namespace
}  // namespace baton::net
