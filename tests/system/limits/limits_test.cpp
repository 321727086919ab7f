#include <arpa/inet.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/error.h"
#include "broker/amqp/frame.h"
#include "broker/server/host.h"
#include "client/blocking_client.h"
#include "tests/support/group.h"
#include "tests/support/wait.h"
#include "tests/support/workload.h"

namespace baton::test {
namespace {

// A sanitizer's own memory would drown what is measured.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kMeasuresMemory = false;
#else
constexpr bool kMeasuresMemory = true;
#endif

// Attaches a consumer with plenty of credit, and then neither reads nor writes.
class SilentConsumer {
 public:
  SilentConsumer(const Address& broker, const std::string& queue)
      : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(broker.port)};
    inet_pton(AF_INET, broker.host.c_str(), &address.sin_addr);
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
      throw Error("cannot connect to {}", broker.text());
    const std::string bytes = greeting(queue);
    // It fails if the broker has already turned the connection away.
    send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
  SilentConsumer(const SilentConsumer&) = delete;
  SilentConsumer& operator=(const SilentConsumer&) = delete;
  ~SilentConsumer() { close(socket_); }

 private:
  static std::string greeting(const std::string& queue) {
    using amqp::Descriptor;
    namespace encode = amqp::encode;
    std::string bytes(amqp::kAmqpHeader);
    const auto add = [&bytes](Descriptor kind, std::initializer_list<std::string_view> fields) {
      amqp::put_frame(bytes, amqp::FrameType::kAmqp, 0, encode::described(kind, encode::list(fields)));
    };
    const std::string zero = encode::uint(0);
    const std::string many = encode::uint(1'000'000);
    add(Descriptor::kOpen, {encode::string("silent")});
    add(Descriptor::kBegin, {encode::kNull, zero, many, many});
    add(Descriptor::kAttach, {encode::string("link"), zero, encode::kTrue, encode::kNull, encode::kNull,
                              encode::described(Descriptor::kSource, encode::list({encode::string(queue)}))});
    add(Descriptor::kFlow, {zero, many, zero, many, zero, zero, many});
    return bytes;
  }

  int socket_;
};

std::int64_t resident_kibibytes(Member& member, const std::string& figure = "VmRSS:") {
  const std::string status = read_file(fmt::format("/proc/{}/status", member.process().pid()));
  return std::stoll(status.substr(status.find(figure) + figure.size()));
}

std::uint64_t queue_figure(const Member& member, const std::string& queue, const std::string& name) {
  return member.get("/api/queues/" + queue).value(name, std::uint64_t{0});
}

TEST(Limits, FiveThousandIdleConnectionsTakeLittleMemory) {
  constexpr std::int64_t kConnections = 5000;
  raise_open_file_limit();
  if (sysconf(_SC_OPEN_MAX) < kConnections + 1000) GTEST_SKIP() << "ulimit -Hn is too low";
  Member member;
  member.start();
  send_all({member.amqp}, "orders", {"before"});
  const std::int64_t before = resident_kibibytes(member);

  std::deque<SilentConsumer> idle;
  while (idle.size() < kConnections) {
    for (int i = 0; i < 500; ++i) idle.emplace_back(member.amqp, "idle");
    wait_until("the consumers are attached",
               [&] { return queue_figure(member, "idle", "consumers") == idle.size(); });
  }
  const std::int64_t each = (resident_kibibytes(member) - before) / kConnections;
  RecordProperty("kibibytes_each", std::to_string(each));
  EXPECT_TRUE(!kMeasuresMemory || each < 48) << each << " KiB for each";
  send_all({member.amqp}, "orders", {"after"});
  EXPECT_EQ(drain({member.amqp}), (std::vector<std::string>{"before", "after"}));
}

TEST(Limits, AClientThatNeverReadsTakesLittleMemoryAndHoldsUpNobody) {
  constexpr std::size_t kMessages = 1000;
  Member member;
  member.start();
  send_all({member.amqp}, "orders", std::vector(kMessages, std::string(100 * kKiB, 'x')));
  const std::int64_t before = resident_kibibytes(member);

  const SilentConsumer silent(member.amqp, "orders");
  wait_until("it has messages", [&] { return queue_figure(member, "orders", "in_flight") > 0; });
  // The kernel's buffers take a few mebibytes.
  EXPECT_TRUE(stays([&] { return queue_figure(member, "orders", "in_flight") < kMessages / 4; }, 500ms));
  const std::int64_t growth = resident_kibibytes(member) - before;
  EXPECT_TRUE(!kMeasuresMemory || growth < 48 * 1024) << growth << " KiB";
  EXPECT_GT(drain({member.amqp}).size(), kMessages * 3 / 4);
}

TEST(Limits, SubscribersThatHaveConsumedABurstKeepNoMemory) {
  constexpr std::size_t kMessages = 1000;
  Member member;
  member.start();
  std::deque<client::BlockingClient> subscribers;
  while (subscribers.size() < 12) {
    subscribers.emplace_back(client::ConnectionOptions{.urls = urls_of({member.amqp})})
        .open_receiver({.address = "news", .topic = true});
  }
  const std::int64_t before = resident_kibibytes(member);

  send_all({member.amqp}, "news", std::vector(kMessages, std::string(16'000, 'x')));
  for (auto& subscriber : subscribers) EXPECT_EQ(subscriber.receive_all("news", kMessages).size(), kMessages);

  // They received 190 MB. What may stay is RocksDB's write buffer and cache.
  wait_until("the memory is back",
             [&] { return !kMeasuresMemory || resident_kibibytes(member) - before < 80 * 1024; });
}

TEST(Limits, ALargeMessageTakesUnderThreeAndAHalfTimesItsSizeOnEachMember) {
  constexpr std::int64_t kSize = 60 * kMiB;
  Pair pair;
  pair.start();
  const auto peak_bytes = [](Member& member) { return resident_kibibytes(member, "VmHWM:") * 1024; };
  const std::int64_t live_before = peak_bytes(pair.a);
  const std::int64_t backup_before = peak_bytes(pair.b);

  send_all({pair.a.amqp}, "orders", {std::string(kSize, 'x')});

  EXPECT_TRUE(pair.a.status().backup_in_sync);
  if (!kMeasuresMemory) return;
  EXPECT_LT(peak_bytes(pair.a) - live_before, kSize * 7 / 2);
  EXPECT_LT(peak_bytes(pair.b) - backup_before, kSize * 7 / 2);
}

TEST(Limits, RunningOutOfFileDescriptorsEndsNeitherTheProcessNorReplication) {
  Pair pair;
  pair.start();
  Producer producer({pair.a.amqp});
  producer.wait_for_more();
  const rlimit low{256, 256};
  ASSERT_EQ(prlimit(pair.a.process().pid(), RLIMIT_NOFILE, &low, nullptr), 0);

  std::deque<SilentConsumer> flood;
  for (int i = 0; i < 400; ++i) flood.emplace_back(pair.a.amqp, "idle");
  wait_until("the member says why it refuses",
             [&] { return pair.a.log().find("running out of file descriptors") != std::string::npos; });
  producer.wait_for_more();
  EXPECT_TRUE(pair.a.status().backup_in_sync);

  // A new link and a checkpoint need descriptors too.
  pair.b.stop();
  std::filesystem::remove_all(pair.b.data_dir());
  pair.b.start();
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.a);
  producer.wait_for_more();
  producer.finish();
  EXPECT_EQ(producer.connections_lost(), 0);

  pair.a.stop();
  EXPECT_TRUE(producer.check(drain({pair.b.amqp})));
}

TEST(Limits, SighupClosesTheConnectionOfARemovedUser) {
  Member member;
  const auto users = member.folder() / "users.toml";
  for (const char* user : {"ann", "bob"})
    ASSERT_EQ(run_baton({"user", "add", user, "--file", users, "--send", "#"}, "unguessable\n").status, 0);
  member.set("security.users_file", users).launch();
  client::BlockingClient ann({.urls = urls_of({member.amqp}), .user = "ann", .password = "unguessable"});
  client::BlockingClient bob({.urls = urls_of({member.amqp}), .user = "bob", .password = "unguessable"});
  for (auto* user : {&ann, &bob}) ASSERT_TRUE(user->send("orders", {.body = "before"}).accepted());

  ASSERT_EQ(member.cli({"user", "remove", "ann"}).status, 0);
  member.process().signal(SIGHUP);
  wait_until("ann is closed",
             [&] { return member.log().find("user 'ann' has been removed") != std::string::npos; });
  EXPECT_TRUE(bob.send("orders", {.body = "after"}).accepted());
  EXPECT_EQ(member.log().find("(user bob)"), std::string::npos);
}

}  // namespace
}  // namespace baton::test
