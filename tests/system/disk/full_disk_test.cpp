#include <fmt/format.h>

#include <cstdlib>
#include <list>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/text.h"
#include "client/blocking_client.h"
#include "tests/support/small_disk.h"
#include "tests/support/wait.h"
#include "tests/system/pair/story.h"

// Members on small file systems: producers are held back, consumers drain everything, and nobody loses a
// role.
namespace baton::test {
namespace {

enum class Members { kStandalone, kPair, kSmallerBackup };
enum class Shape { kQueue, kQueues, kTopic };
enum class Drain { kConsume, kExpire, kMove, kAfterFilling };

struct FullDiskCase {
  std::size_t message_bytes = 10'000;
  Shape shape = Shape::kQueue;
  Members members = Members::kStandalone;
  Drain drain = Drain::kConsume;
  std::uint64_t disk_bytes = 192 * kMiB;
  std::uint64_t min_free_disk = 96 * kMiB;

  [[nodiscard]] std::string name() const {
    return fmt::format(
        "{}B_{}_{}_{}", message_bytes,
        std::array{"Queue", "Queues", "Topic"}.at(static_cast<std::size_t>(shape)),
        std::array{"Standalone", "Pair", "SmallerBackup"}.at(static_cast<std::size_t>(members)),
        std::array{"Consume", "Expire", "Move", "AfterFilling"}.at(static_cast<std::size_t>(drain)));
  }
  friend std::ostream& operator<<(std::ostream& out, const FullDiskCase& self) { return out << self.name(); }
};

std::vector<FullDiskCase> quick_cases() {
  return {{kMiB, Shape::kQueues, Members::kSmallerBackup},
          {10'000, Shape::kTopic, Members::kStandalone, Drain::kExpire},
          {200'000, Shape::kQueue, Members::kPair, Drain::kMove},
          {10'000, Shape::kQueues, Members::kPair, Drain::kAfterFilling}};
}

// With the default limits.min_free_disk. The smallest messages get less room, or there would be millions.
std::vector<FullDiskCase> all_cases() {
  std::vector<FullDiskCase> cases;
  for (const std::size_t bytes :
       {std::size_t{100}, 10 * kKiB, 200 * kKiB, kMiB, 8 * kMiB, 64 * kMiB - kKiB}) {
    const auto add = [&](Shape shape, Members members, Drain drain) {
      cases.push_back({bytes, shape, members, drain, (bytes == 100 ? 416 : 800) * kMiB, 256 * kMiB});
    };
    for (const Shape shape : {Shape::kQueue, Shape::kQueues, Shape::kTopic}) {
      add(shape, Members::kStandalone, Drain::kConsume);
      add(shape, shape == Shape::kQueue ? Members::kPair : Members::kSmallerBackup, Drain::kConsume);
    }
    add(Shape::kQueue, Members::kPair, Drain::kExpire);
    add(Shape::kTopic, Members::kStandalone, Drain::kExpire);
    add(Shape::kQueues, Members::kSmallerBackup, Drain::kMove);
    add(Shape::kQueues, Members::kPair, Drain::kAfterFilling);
  }
  return cases;
}

std::uint64_t table_bytes(const Member& member) {
  std::uint64_t total = 0;
  for (const auto& file : std::filesystem::directory_iterator(member.data_dir() / "journal")) {
    std::error_code deleted;
    const std::uint64_t bytes = file.file_size(deleted);
    if (!deleted && file.path().extension() == ".sst") total += bytes;
  }
  return total;
}

class OnSmallDisks : public testing::TestWithParam<FullDiskCase> {
 protected:
  void SetUp() override {
    if (!SmallDisk::available()) GTEST_SKIP() << SmallDisk::kUnavailable;
    const FullDiskCase& given = GetParam();
    if (given.members == Members::kStandalone) {
      members = {&standalone.emplace()};
    } else {
      members = pair.emplace().members();
    }
    for (Member* member : members) {
      const bool larger = given.members == Members::kSmallerBackup && member == members.front();
      disks.emplace_back(member->data_dir(), given.disk_bytes * (larger ? 4 : 1));
      member->set("limits.min_free_disk", fmt::format("{}MiB", given.min_free_disk / kMiB));
    }
    pair ? pair->start() : standalone->start();
  }

  Member& live() { return *members.front(); }
  void command(const std::vector<std::string>& arguments) { ASSERT_EQ(live().cli(arguments).status, 0); }

  bool holds_producers() {
    const nlohmann::json warning = live().get("/api/status").value("warning", nlohmann::json());
    return warning.is_string() &&
           warning.get<std::string>().find("Holding producers back") != std::string::npos;
  }

  // Makes the queues, and sends until nothing more is taken.
  void fill() {
    const Shape shape = GetParam().shape;
    for (int i = 0; i < (shape == Shape::kQueue ? 1 : 3); ++i) {
      queues.push_back(fmt::format("{}q{}", shape == Shape::kTopic ? "news::" : "", i));
      shape == Shape::kTopic ? command({"queue", "create", queues.back(), "--topic"})
                             : command({"queue", "create", queues.back()});
    }
    const std::size_t bytes = GetParam().message_bytes;
    for (const std::string& address : shape == Shape::kTopic ? std::vector<std::string>{"news"} : queues) {
      producers.emplace_back(std::vector{live().amqp},
                             ProducerOptions{.address = address,
                                             .window = std::clamp<std::size_t>(64 * kMiB / bytes, 1, 1000),
                                             .size = bytes,
                                             .pause = 0ms});
    }
    wait_until(
        "producers are held back",
        [&] {
          const std::uint64_t before = count(&Producer::sent);
          return stays([&] { return holds_producers() && count(&Producer::sent) == before; }, kWatchPeriod);
        },
        3 * kPatience);
    for (Producer& producer : producers) producer.finish();
  }

  std::uint64_t count(std::uint64_t (Producer::*counter)() const) {
    std::uint64_t total = 0;
    for (const Producer& producer : producers) total += (producer.*counter)();
    return total;
  }

  void consume_each_queue() {
    auto producer = producers.begin();
    for (const std::string& queue : queues) {
      EXPECT_TRUE(producer->check(drain({live().amqp}, queue))) << queue;
      if (producers.size() > 1) ++producer;
    }
  }

  // Takes the messages as they arrive there, since copies of a topic's may not all fit at once.
  void consume_from(const std::string& queue, std::uint64_t expected) {
    client::BlockingClient client({.urls = urls_of({live().amqp})}, kPatience);
    std::uint64_t taken = 0;
    while (taken < expected) {
      const auto deliveries = client.fetch(
          queue, std::clamp<std::size_t>(8 * kMiB / GetParam().message_bytes, 1, 1000), kPatience);
      ASSERT_FALSE(deliveries.empty()) << "after " << taken << " of " << expected;
      for (const auto& delivery : deliveries)
        client::BlockingClient::settle(delivery, client::Disposition::kAccept);
      taken += deliveries.size();
    }
    EXPECT_EQ(taken, expected);
    EXPECT_TRUE(client.close());
  }

  void expire() {
    command({"queue", "create", "expired"});
    for (const std::string& queue : queues)
      command({"queue", "update", queue, "--time-to-live", "1ms", "--expiry-queue", "expired"});
    const bool shared = GetParam().shape == Shape::kTopic;
    // A topic's messages need room for a copy from each subscription. Others need none in the end.
    if (!shared)
      wait_until(
          "all have expired", [&] { return depth("expired") == count(&Producer::acknowledged); },
          3 * kPatience);
    for (const std::string& queue : queues) EXPECT_THAT(drain({live().amqp}, queue), testing::IsEmpty());
    consume_from("expired", count(&Producer::acknowledged) * (shared ? queues.size() : 1));
  }

  void move() {
    for (std::string& queue : queues) {
      command({"queue", "create", queue + "-moved"});
      command({"queue", "move", queue, queue + "-moved"});
      queue += "-moved";
    }
    consume_each_queue();
  }

  void crash_and_fill_disks() {
    for (Member* member : members) member->freeze();
    for (Member* member : members) member->kill();
    for (const SmallDisk& disk : disks) disk.fill();
    for (Member* member : members) member->start();
    // The member with the longer log goes live.
    if (pair && &pair->wait_until_in_sync() != members.front()) std::swap(members.front(), members.back());
    live().wait_until_serving();
    EXPECT_TRUE(holds_producers());
  }

  std::uint64_t depth(const std::string& queue) {
    return live().get("/api/queues/" + queue).value("depth", 0);
  }

  std::optional<Member> standalone;
  std::optional<Pair> pair;
  std::vector<Member*> members;
  std::list<SmallDisk> disks;
  std::vector<std::string> queues;
  std::list<Producer> producers;
};

TEST_P(OnSmallDisks, ProducersAreHeldBackAndConsumersDrainEverything) {
  const FullDiskCase& given = GetParam();
  fill();
  const std::uint64_t stored = count(&Producer::acknowledged) * given.message_bytes;
  const std::uint64_t rejected = count(&Producer::sent) - count(&Producer::acknowledged);
  const std::uint64_t free_when_full = disks.back().free_bytes();
  fmt::print("{} of bodies stored, {} sends rejected, {} free\n", format_bytes(stored), rejected,
             format_bytes(free_when_full));
  EXPECT_GT(stored, (given.disk_bytes - given.min_free_disk) / 20);
  EXPECT_LE(rejected,
            producers.size());  // Each has credit for at least one message while the disk is not full.
  if (given.members == Members::kSmallerBackup) {
    EXPECT_THAT(live().log(), HasSubstr("the backup's disk"));
  }

  if (given.drain == Drain::kAfterFilling) crash_and_fill_disks();
  const std::uint64_t sequence = live().status().sequence;
  if (given.drain == Drain::kExpire) {
    expire();
  } else if (given.drain == Drain::kMove) {
    move();
  } else {
    consume_each_queue();
  }

  // Once there is room again, the log may keep the keys of what was drained.
  const std::uint64_t kept = stored / 4 + 8 * kMiB + 256 * count(&Producer::acknowledged);
  for (const Member* member : members)
    wait_until("the space is back", [&] { return table_bytes(*member) < kept; });
  for (const SmallDisk& disk : disks) disk.remove_filling();
  send_all({live().amqp}, "later", {std::string(given.message_bytes, 'x')});
  EXPECT_EQ(count(&Producer::connections_lost), 0);
  EXPECT_EQ(live().status().sequence, sequence);
  for (const Member* member : members) {
    EXPECT_EQ(member->status().state, member == &live() ? "live" : "in-sync");
    EXPECT_THAT(member->log(), testing::Not(HasSubstr("The journal has failed")));
    EXPECT_EQ(member->cli({"journal", "verify"}).status, 0);
  }
}

// scripts/full-disk runs them all.
INSTANTIATE_TEST_SUITE_P(FullDisk, OnSmallDisks,
                         testing::ValuesIn(secure_getenv("BATON_ALL_DISK_CASES") != nullptr ? all_cases()
                                                                                            : quick_cases()),
                         [](const auto& test) { return test.param.name(); });

TEST(FullDisk, ABackupWithoutRoomSaysSoAndCatchesUpOnceTheBacklogIsGone) {
  if (!SmallDisk::available()) GTEST_SKIP() << SmallDisk::kUnavailable;
  Pair pair;
  const SmallDisk disk(pair.b.data_dir(), 48 * kMiB);
  pair.b.set("limits.min_free_disk", "8MiB");
  pair.start();
  EXPECT_EQ(pair.b.stop(), 0);
  Producer producer({pair.a.amqp}, {.count = 60, .size = kMiB, .pause = 0ms});
  producer.finish();
  pair.b.start();
  pair.b.wait_for_reason("disk has no room");
  EXPECT_TRUE(producer.check(drain({pair.a.amqp})));
  pair.b.wait_for("in-sync");
  EXPECT_THAT(pair.b.log(), testing::Not(HasSubstr("The journal has failed")));
}

TEST(FullDisk, ABackupKeepsAJournalThatIsInTheWayOfACheckpointUntilTheOperatorMovesIt) {
  if (!SmallDisk::available()) GTEST_SKIP() << SmallDisk::kUnavailable;
  Pair pair;
  const SmallDisk disk(pair.b.data_dir(), 128 * kMiB);
  pair.a.set("journal.log_retention", "1KiB");
  pair.b.set("limits.min_free_disk", "8MiB");
  pair.start();
  Producer producer({pair.a.amqp}, {.count = 64, .size = kMiB, .pause = 0ms});
  producer.finish();
  EXPECT_EQ(pair.b.stop(), 0);
  const std::uint64_t last = last_index(pair.b);
  // One at a time, so that each is an entry, and the log is trimmed past the backup's last.
  Producer later({pair.a.amqp}, {.address = "later", .count = 200, .window = 1, .pause = 0ms});
  later.finish();

  pair.b.start();
  pair.b.wait_for_reason("move the contents of its data directory");
  EXPECT_EQ(pair.b.stop(), 0);
  EXPECT_EQ(last_index(pair.b), last);

  // Moving them to another disk leaves this one the same.
  for (const auto& item : std::filesystem::directory_iterator(pair.b.data_dir()))
    std::filesystem::remove_all(item.path());
  pair.b.start();
  pair.b.wait_for("in-sync");
  pair.a.kill();
  pair.b.wait_until_serving();
  EXPECT_TRUE(producer.check(drain({pair.b.amqp})));
  EXPECT_TRUE(later.check(drain({pair.b.amqp}, "later")));
}

}  // namespace
}  // namespace baton::test
