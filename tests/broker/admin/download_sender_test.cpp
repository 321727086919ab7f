#include "broker/admin/download_sender.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "base/error.h"
#include "net/event_loop.h"
#include "tests/support/ports.h"
#include "tests/support/socket.h"
#include "tests/support/wait.h"

namespace baton::admin {
namespace {

using testing::HasSubstr;

class DownloadSenderTest : public testing::Test {
 protected:
  static constexpr std::size_t kPartBytes = 256 * kKiB;

  class Zeros final : public Download {
   public:
    explicit Zeros(DownloadSenderTest& test) : test_(test) {}
    ~Zeros() override { test_.destroyed_off_loop = std::this_thread::get_id() != test_.loop_thread; }

    Head open() override { return {"application/octet-stream", test_.parts * kPartBytes}; }
    std::string next_part() override {
      EXPECT_NE(std::this_thread::get_id(), test_.loop_thread);
      if (++test_.parts_read == test_.failing_part) throw Error("the disk broke");
      std::string part(kPartBytes, '\0');
      return part;
    }

   private:
    DownloadSenderTest& test_;
  };

  void start(Duration stall_limit = DownloadSender::kDefaultStallLimit) {
    sender.emplace(loop, stall_limit);
    server.emplace(loop, test::free_address(), nullptr, [this](std::shared_ptr<net::HttpExchange> exchange) {
      sender->send(std::move(exchange), std::make_unique<Zeros>(*this),
                   Reply([this](const Answer& answer) { outcome = answer.body; }));
    });
  }

  test::Socket ask_and_read_nothing() {
    test::Socket caller = test::Socket::connect(server->address());
    EXPECT_TRUE(caller.write("POST / HTTP/1.1\r\nHost: a\r\n\r\n"));
    await([this] { return parts_read > 0; });
    return caller;
  }

  net::HttpResult fetch() {
    std::optional<net::HttpResult> result;
    const Handle call = net::http_call(loop, {server->address(), nullptr, {"POST", "/"}},
                                       [&](const net::HttpResult& given) { result = given; });
    await([&] { return result && destroyed_off_loop; });
    return result.value_or(net::HttpResult{});
  }

  void await(const std::function<bool()>& condition) {
    ASSERT_TRUE(loop.run_until(condition, test::kPatience));
  }

  const std::thread::id loop_thread = std::this_thread::get_id();
  std::size_t parts = 4096;
  std::size_t failing_part = 0;
  std::atomic<std::size_t> parts_read = 0;
  std::atomic<bool> destroyed_off_loop = false;
  std::string outcome;
  net::EventLoop loop;
  std::optional<net::HttpServer> server;
  std::optional<DownloadSender> sender;
};

TEST_F(DownloadSenderTest, SendsEveryPartAndReportsTheSize) {
  parts = 64;
  start();
  const net::HttpResult result = fetch();
  ASSERT_TRUE(result.response);
  EXPECT_EQ(result.response->body.size(), parts * kPartBytes);
  EXPECT_EQ(outcome, R"({"bytes":16777216})");
}

TEST_F(DownloadSenderTest, AFailureHalfwayFailsTheCall) {
  failing_part = 3;
  start();
  EXPECT_FALSE(fetch().response);
  EXPECT_THAT(outcome, HasSubstr("the disk broke"));
}

TEST_F(DownloadSenderTest, ReadsNoFurtherThanAStalledCallerAndThenCutsItOff) {
  start(200ms);
  const test::Socket caller = ask_and_read_nothing();
  await([this] { return destroyed_off_loop.load(); });
  EXPECT_THAT(outcome, HasSubstr("the caller took nothing for 200 ms"));
  EXPECT_LT(parts_read * kPartBytes, 64 * kMiB);  // What the kernel's buffers may take.
}

TEST_F(DownloadSenderTest, EndsWhenTheCallerGoes) {
  start();
  ask_and_read_nothing();
  await([this] { return destroyed_off_loop.load(); });
  EXPECT_THAT(outcome, HasSubstr("the caller has gone"));
}

}  // namespace
}  // namespace baton::admin
