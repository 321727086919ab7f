#include <gmock/gmock.h>

#include "base/error.h"
#include "client/blocking_client.h"
#include "tests/support/member.h"
#include "tests/support/ports.h"
#include "tests/support/proxy.h"

namespace baton::client {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class ClientConnection : public testing::Test {
 protected:
  void SetUp() override {
    broker.start();
    broker.wait_until_serving();
  }

  std::vector<std::string> bodies_in(const std::string& queue, std::size_t at_least = 0) {
    BlockingClient reader({.urls = {{broker.amqp}}});
    std::vector<std::string> bodies;
    for (const auto& message : reader.receive_all(queue, at_least)) bodies.push_back(message.body);
    EXPECT_TRUE(reader.close());
    return bodies;
  }

  test::Member broker;
  test::Proxy proxy{broker.amqp};
};

TEST_F(ClientConnection, NeitherARefusingNorASilentUrlHoldsUpTheNext) {
  proxy.stall();
  BlockingClient client(
      {.urls = {{test::free_address()}, {proxy.address()}, {broker.amqp}}, .connect_timeout = 1h});
  EXPECT_EQ(client.connect().address, broker.amqp);
}

TEST_F(ClientConnection, WithoutReconnectItGivesUpAndNamesEachCause) {
  const auto nobody = test::free_address();
  BlockingClient client({.urls = {{nobody}}, .reconnect = false});
  EXPECT_THAT([&] { client.connect(); },
              ThrowsMessage<Error>(HasSubstr(nobody.text() + ": connection refused")));
}

TEST_F(ClientConnection, ASilentBrokerLeavesASendInDoubtAndIsLeft) {
  BlockingClient client({.urls = {{proxy.address()}}, .idle_timeout = 1s});
  client.connect();
  proxy.when(
      test::Way::kToTarget, [](auto piece) { return piece.find("unanswered") != std::string::npos; },
      [&] { proxy.stall(test::Way::kFromTarget); });
  const auto result = client.send("q", {.body = "unanswered"});
  EXPECT_EQ(result.outcome, Outcome::kInDoubt);
  EXPECT_THAT(result.cause, HasSubstr("idle"));
  proxy.heal();
  EXPECT_TRUE(client.send("q", {.body = "next"}).accepted());
  EXPECT_THAT(bodies_in("q"), ElementsAre("unanswered", "next"));
}

TEST_F(ClientConnection, ATransactionAndItsDeliveriesEndWithTheConnection) {
  BlockingClient client({.urls = {{proxy.address()}}});
  ASSERT_TRUE(client.send("q", {.body = "taken"}).accepted());
  const auto transaction = client.declare();
  const auto delivery = client.fetch("q", 1, test::kPatience).at(0);
  ASSERT_TRUE(client.send("q", {.body = "lost"}, &transaction).accepted());
  proxy.disconnect();
  EXPECT_FALSE(client.send("q", {.body = "too late"}, &transaction).accepted());
  EXPECT_FALSE(client.settle(delivery, Disposition::kAccept, &transaction));
  EXPECT_EQ(client.commit(transaction).outcome, Outcome::kRejected);

  const auto next = client.declare();
  EXPECT_TRUE(client.settle(client.fetch("q", 1, test::kPatience).at(0), Disposition::kAccept, &next));
  EXPECT_TRUE(client.send("q", {.body = "made"}, &next).accepted());
  EXPECT_TRUE(client.commit(next).accepted());
  EXPECT_THAT(bodies_in("q"), ElementsAre("made"));
}

TEST_F(ClientConnection, EachDispositionReachesTheBroker) {
  BlockingClient client({.urls = {{broker.amqp}}});
  client.send_all("q", {{.body = "rejected"}, {.body = "barred"}});
  const auto settle_next = [&](Disposition disposition) {
    const auto delivery = client.fetch("q", 1, test::kPatience).at(0);
    client.settle(delivery, disposition);
    client.connect();
    return delivery.message.delivery_count;
  };
  settle_next(Disposition::kReject);
  settle_next(Disposition::kRelease);
  EXPECT_EQ(settle_next(Disposition::kFail), 0);
  EXPECT_EQ(settle_next(Disposition::kUndeliverable), 1);
  EXPECT_FALSE(client.receive("q", 0ms));
  EXPECT_THAT(bodies_in("q", 1), ElementsAre("barred"));
  EXPECT_THAT(bodies_in("DLQ", 1), ElementsAre("rejected"));
}

TEST_F(ClientConnection, RefusalsCarryTheBrokersCause) {
  BlockingClient client({.urls = {{broker.amqp}}});
  EXPECT_THAT(([&] { client.open_receiver({.address = "q", .selector = "a ="}); }),
              ThrowsMessage<Error>(HasSubstr("amqp:invalid-field")));
  const auto transaction = client.declare();
  for (const auto* within : {static_cast<const Transaction*>(nullptr), &transaction}) {
    const auto result = client.send("", {.body = "to nowhere"}, within);
    EXPECT_EQ(result.outcome, Outcome::kRejected);
    EXPECT_THAT(result.cause, HasSubstr("amqp:"));
  }
}

TEST_F(ClientConnection, AHandlerMayDestroyTheConnection) {
  net::EventLoop loop;
  auto connection = std::make_unique<Connection>(loop, ConnectionOptions{.urls = {{broker.amqp}}});
  Sender* sender = nullptr;
  std::uint64_t sent = 0;
  int outcomes = 0;
  sender = &connection->open_sender({
      .address = "q",
      .window = 5,
      .on_ready =
          [&] {
            while (sender->ready()) sender->send(Message{}.encode(), sent++);
          },
      .on_outcome =
          [&](auto, const auto&) {
            ++outcomes;
            connection.reset();
          },
  });
  ASSERT_TRUE(loop.run_until([&] { return !connection; }, test::kPatience));
  EXPECT_EQ(sent, 5);
  EXPECT_EQ(outcomes, 1);
}

}  // namespace
}  // namespace baton::client
