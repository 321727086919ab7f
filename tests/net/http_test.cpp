#include "net/http.h"

#include "net/tls.h"
#include "tests/net/fixture.h"
#include "tests/support/certificates.h"

namespace baton::net {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::StartsWith;

class HttpTest : public NetTest {
 protected:
  // Echoes requests, but leaves those for /later to the test.
  void serve(HttpLimits limits = {}, std::shared_ptr<TlsContext> tls = nullptr) {
    server.emplace(
        loop, kAnyPort, std::move(tls),
        [this](const std::shared_ptr<HttpExchange>& exchange) {
          const HttpRequest& request = exchange->request();
          if (request.target == "/later") {
            later = exchange;
          } else if (request.target != "/dropped") {
            exchange->respond(
                {200, request.headers, request.method + " " + request.target + " " + request.body});
          }
        },
        limits);
  }

  void start(HttpCall call) {
    result.reset();
    call.address = server->address();
    calling = http_call(loop, std::move(call), [this](HttpResult outcome) { result = std::move(outcome); });
  }

  HttpResult finish() {
    await([&] { return result.has_value(); });
    return *result;
  }

  std::string answer_to(const std::string& bytes) {
    StreamEnd client{connect_to(server->address()).stream};
    client.receive();
    client.stream->write(bytes);
    await([&] { return client.closed.has_value(); });
    return client.bytes;
  }

  std::optional<HttpServer> server;
  std::shared_ptr<HttpExchange> later;
  Handle calling;
  std::optional<HttpResult> result;
};

TEST_F(HttpTest, CarriesARequestAndItsAnswerOverTls) {
  test::Authority authority;
  serve({}, std::make_shared<TlsContext>(TlsContext::Side::kServer, authority.issue()));
  const std::string body(500'000, 'b');
  start({.tls = std::make_shared<TlsContext>(TlsContext::Side::kClient, TlsFiles{.ca = authority.file()}),
         .request = {"POST", "/a?b", {{"X-Note", "one\r\nx-forged: two"}}, body}});
  const auto response = finish().response.value();
  EXPECT_TRUE(response.body == "POST /a?b " + body);
  EXPECT_EQ(response.headers.at("x-note"), "one  x-forged: two");
  EXPECT_EQ(response.headers.at("host"), server->address().text());
}

TEST_F(HttpTest, AnswersLaterOrWith500IfTheRequestIsDropped) {
  serve();
  start({.request = {.target = "/later"}});
  await([&] { return later != nullptr; });
  later->respond({404, {}, "no"});
  EXPECT_EQ(finish().response.value().status, 404);
  start({.request = {.target = "/dropped"}});
  EXPECT_EQ(finish().response.value().status, 500);
}

TEST_F(HttpTest, AnswersPipelinedRequestsInOrder) {
  serve();
  const std::string answers = answer_to(
      "GET /1 HTTP/1.1\r\n\r\nHEAD /2 HTTP/1.1\r\n\r\n"
      "PUT /3 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\nGET /4 "
      "HTTP/1.0\r\n\r\n");
  EXPECT_THAT(answers, testing::ContainsRegex("GET /1 HTTP.*\r\n\r\nHTTP.*PUT /3 abcHTTP.*GET /4 $"));
}

TEST_F(HttpTest, RefusesWhatIsMalformedOrTooLarge) {
  serve({.max_header_bytes = 200, .max_body_bytes = 100});
  EXPECT_THAT(answer_to("\x16\x03\x01 nonsense\r\n\r\n"), StartsWith("HTTP/1.1 400 "));
  EXPECT_THAT(answer_to("GET /" + std::string(5000, 'a')), StartsWith("HTTP/1.1 431 "));
  EXPECT_THAT(answer_to("PUT / HTTP/1.1\r\nContent-Length: 101\r\n\r\n"),
              EndsWith(R"({"error":"BAD_REQUEST","message":"the body is over 100 B"})"
                       "\n"));
  EXPECT_THAT(answer_to("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfff\r\n"),
              StartsWith("HTTP/1.1 413 "));
  EXPECT_THAT(answer_to("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + std::string(5000, 'a')),
              StartsWith("HTTP/1.1 431 "));
}

TEST_F(HttpTest, ClosesASlowClient) {
  serve({.request_timeout = 20ms});
  EXPECT_EQ(answer_to("GET / HT"), "");
}

TEST_F(HttpTest, AnIdleConnectionMakesRoomButABusyOneDoesNot) {
  serve({.max_connections = 1});
  StreamEnd idler{connect_to(server->address()).stream};
  idler.receive();
  start({.request = {.target = "/later"}});
  await([&] { return later && idler.closed; });
  EXPECT_EQ(answer_to("GET / HTTP/1.0\r\n\r\n"), "");
  later->respond({});
  EXPECT_EQ(finish().response.value().status, 200);
}

TEST_F(HttpTest, StreamsUntilTheExchangeIsDropped) {
  serve();
  std::string events;
  start({.request = {.target = "/later"}, .on_body = [&](std::string_view bytes) { events += bytes; }});
  await([&] { return later != nullptr; });
  later->start_stream({.body = "one"}, [] { FAIL(); });
  await([&] { return events == "one"; });
  later->write("two");
  later.reset();
  EXPECT_TRUE(finish().response);
  EXPECT_EQ(events, "onetwo");
}

TEST_F(HttpTest, AStreamEndsWhenItsClientLeavesOrNeverReads) {
  serve({.max_unread_bytes = 1000});
  for (const bool leaves : {true, false}) {
    later.reset();
    auto client = connect_to(server->address()).stream;
    client->write("GET /later HTTP/1.1\r\n\r\n");
    await([&] { return later != nullptr; });
    bool closed = false;
    later->start_stream({}, [&] { closed = true; });
    if (leaves) client.reset();
    await([&] {
      if (!leaves) later->write(std::string(kMiB, 'e'));
      return closed;
    });
  }
}

TEST_F(HttpTest, TheCallerLearnsWhetherItsRequestWasSent) {
  serve();
  start({.request = {.target = "/later"}});
  await([&] { return later != nullptr; });
  server.reset();
  EXPECT_FALSE(finish().response);
  EXPECT_TRUE(result->sent);
  later->respond({});

  const Listener closed(loop, kAnyPort);
  result.reset();
  calling = http_call(loop, {.address = closed.address()},
                      [&](HttpResult outcome) { result = std::move(outcome); });
  EXPECT_EQ(finish().cause, "connection refused");
  EXPECT_FALSE(result->sent);
}

TEST(HttpTargetTest, SplitsBeforeItDecodes) {
  const std::string name = "a/b?c&d=%+ \xff";
  const auto target =
      HttpTarget::parse("/api/" + percent_encode(name) + "/x+y?q=" + percent_encode(name) + "&r=1+2&s");
  ASSERT_TRUE(target);
  EXPECT_THAT(target->path, ElementsAre("api", name, "x+y"));
  EXPECT_THAT(target->query,
              ElementsAre(testing::Pair("q", name), testing::Pair("r", "1 2"), testing::Pair("s", "")));
  for (const char* bad : {"", "api", "/%", "/%4", "/%zz", "/?a=%-1"})
    EXPECT_FALSE(HttpTarget::parse(bad)) << bad;
}

TEST(HttpTargetTest, AcceptsWhatClientsLeaveUnescaped) {
  const auto target = HttpTarget::parse("/größe[1]|#/./%00/?selector=a>'{b}'&&=x");
  ASSERT_TRUE(target);
  EXPECT_THAT(target->path, ElementsAre("größe[1]|#", ".", std::string(1, '\0')));
  EXPECT_THAT(target->query, ElementsAre(testing::Pair("selector", "a>'{b}'")));
}

}  // namespace
}  // namespace baton::net
