#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>

#include "base/bytes.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/group.h"
#include "tests/support/workload.h"

namespace baton::test {
namespace {

bool has_body_files(const Member& member) {
  return std::ranges::any_of(
      std::filesystem::directory_iterator(member.data_dir() / "journal"), [](const auto& file) {
        return file.path().extension() == ".body" || file.path().extension() == ".spare";
      });
}

TEST(PowerCut, AStreamedMessageIsWholeOrLeavesNothingBehind) {
  Pair pair;
  FaultyDisk disk_a(pair.a);
  FaultyDisk disk_b(pair.b);
  // With this budget, a message over 16 MiB is taken only if it is streamed.
  for (Member* member : pair.members())
    member->set("limits.max_message_size", "1GiB").set("limits.max_memory", "64MiB");
  pair.start();
  // The next message is always on its way, so each cut finds some of its parts stored.
  Producer producer(pair.amqp_addresses(), {.window = 2, .size = 17 * kMiB, .pause = 0ms, .binary = true});
  for (const std::uint64_t seed : {0, 1, 2}) {
    Member& live = pair.wait_until_in_sync();
    Member& backup = &live == &pair.a ? pair.b : pair.a;
    producer.wait_for_more(1);
    (seed == 0 ? disk_a : disk_b).set(disk::Fault::kSyncsHang);
    live.freeze();
    backup.kill();
    live.kill();
    for (FaultyDisk* faulty : {&disk_a, &disk_b}) {
      faulty->forget_unsynced(seed);
      faulty->set(disk::Fault::kNone);
    }
    backup.start();
    backup.wait_until_serving();
    live.launch();
  }
  producer.finish();
  pair.wait_until_in_sync();
  for (Member* member : pair.members()) EXPECT_EQ(member->cli({"journal", "verify"}).status, 0);
  EXPECT_TRUE(producer.check(drain(pair.amqp_addresses())));
  wait_until("no part is left", [&] { return !has_body_files(pair.a) && !has_body_files(pair.b); });
}

}  // namespace
}  // namespace baton::test
