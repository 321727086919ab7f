#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "tests/net/fixture.h"
#include "tests/support/ports.h"
#include "tests/support/socket.h"

namespace baton::net {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class ListenerTest : public NetTest {
 protected:
  void listen_on(Listener& listener, Listener::Serves serves = Listener::Serves::kClients) {
    listener.listen([this](std::unique_ptr<Stream> stream) { accepted.push_back(std::move(stream)); },
                    serves);
  }

  std::vector<std::unique_ptr<Stream>> accepted;
};

// Leaves the process `left` more file descriptors, of a limit of 256.
class DescriptorShortage {
 public:
  explicit DescriptorShortage(int left) {
    getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit lower{256, before_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &lower);
    for (int fd = 0; (fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0;) taken_.push_back(fd);
    for (; left > 0; --left, taken_.pop_back()) close(taken_.back());
  }
  ~DescriptorShortage() {
    for (const int fd : taken_) close(fd);
    setrlimit(RLIMIT_NOFILE, &before_);
  }

 private:
  rlimit before_{};
  std::vector<int> taken_;
};

TEST_F(ListenerTest, RefusesConnectionsUnlessItListensAndKeepsItsPortThroughout) {
  Listener listener(loop, kAnyPort);
  const auto second_listener = [&] { Listener(loop, listener.address()); };
  const auto is_refused =
      ThrowsMessage<Error>(HasSubstr(listener.address().text() + ": address already in use"));
  for (std::size_t round = 1; round <= 3; ++round) {
    EXPECT_EQ(connect_to(listener.address()).cause, "connection refused");
    EXPECT_THAT(second_listener, is_refused);
    listen_on(listener);
    EXPECT_THAT(second_listener, is_refused);
    EXPECT_TRUE(connect_to(listener.address()).stream);
    await([&] { return accepted.size() == round; });
    listener.stop_listening();
  }
}

TEST_F(ListenerTest, StoppingTwiceDoesNotEndLaterConnections) {
  Listener listener(loop, kAnyPort);
  listen_on(listener);
  listener.stop_listening();
  listener.stop_listening();
  listen_on(listener);
  const auto client = test::Socket::connect(listener.address());
  await([&] { return !accepted.empty(); });
  StreamEnd server{std::move(accepted.front())};
  server.receive();
  EXPECT_FALSE(loop.run_until([&] { return server.closed.has_value(); }, 100ms));
}

TEST_F(ListenerTest, TakesAPortWhoseOldConnectionsLinger) {
  const Address address = test::free_address();
  std::optional<Listener> listener;
  for (int round = 0; round < 2; ++round) {
    listen_on(listener.emplace(loop, address));
    StreamEnd client{connect_to(address).stream};
    client.receive();
    await([&] { return !accepted.empty(); });
    accepted.clear();  // The side that closes first is left in TIME_WAIT.
    await([&] { return client.closed.has_value(); });
    listener.reset();
  }
  EXPECT_NO_THROW(listener.emplace(loop, address));
}

TEST_F(ListenerTest, NamesAHostThatDoesNotResolve) {
  EXPECT_THAT([&] { Listener(loop, {"nowhere.test", 1}); },
              ThrowsMessage<Error>(HasSubstr("cannot resolve nowhere.test")));
}

TEST_F(ListenerTest, WaitsWithoutSpinningWhileThereAreNoDescriptors) {
  Listener listener(loop, kAnyPort);
  listen_on(listener);
  const auto client = test::Socket::connect(listener.address());
  {
    const DescriptorShortage shortage(0);
    EXPECT_EQ(connect_to(listener.address()).cause, "too many open files");
    int turns = 0;
    loop.run_until([&] { return ++turns < 0; }, 200ms);
    EXPECT_LT(turns, 100);
    EXPECT_TRUE(accepted.empty());
  }
  await([&] { return accepted.size() == 1; });
}

TEST_F(ListenerTest, KeepsTheLastDescriptorsFromClientsButNotFromPeers) {
  Listener for_clients(loop, kAnyPort);
  Listener for_peers(loop, kAnyPort);
  listen_on(for_clients);
  listen_on(for_peers, Listener::Serves::kOperatorsAndPeers);
  const DescriptorShortage shortage(50);
  StreamEnd client{connect_to(for_clients.address()).stream};
  client.receive();
  await([&] { return client.closed.has_value(); });
  EXPECT_TRUE(accepted.empty());
  const auto peer = connect_to(for_peers.address());
  await([&] { return accepted.size() == 1; });
}

TEST_F(ListenerTest, ConnectResolvesEachTimeAndTriesEveryAddress) {
  Listener listener(loop, kAnyPort);
  listen_on(listener);
  const Address named{"moving.test", listener.address().port};
  const Listener refusing(loop, {"127.0.0.2", named.port});
  set_test_name(named.host, {});
  EXPECT_THAT(connect_to(named).cause, HasSubstr("cannot resolve moving.test"));
  set_test_name(named.host, {"127.0.0.2"});
  EXPECT_EQ(connect_to(named).cause, "connection refused");
  set_test_name(named.host, {"127.0.0.2", "127.0.0.1"});
  const auto result = connect_to(named);
  ASSERT_TRUE(result.stream) << result.cause;
  EXPECT_EQ(result.stream->remote(), listener.address());
}

TEST_F(ListenerTest, ASlowLookupHoldsUpNoOtherAndEndsAtTheDeadline) {
  Listener listener(loop, kAnyPort);
  listen_on(listener);
  const Handle held = hold_test_name("slow.test");
  set_test_name("quick.test", {"127.0.0.1"});
  std::optional<ConnectResult> slow;
  const Handle connecting = connect(loop, {"slow.test", listener.address().port}, nullptr, 100ms,
                                    [&](ConnectResult result) { slow = std::move(result); });
  EXPECT_TRUE(connect_to({"quick.test", listener.address().port}).stream);
  await([&] { return slow.has_value(); });
  EXPECT_TRUE(slow->timed_out);
  EXPECT_EQ(slow->cause, "cannot resolve slow.test within 100 ms");
}

}  // namespace
}  // namespace baton::net
