// How a member comes to be the backup: from the log, from a checkpoint, or from being the spare.

#include <nlohmann/json.hpp>

#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

// The bytes of a checkpoint that the member's status says have arrived, and its size.
std::pair<std::uint64_t, std::uint64_t> checkpoint_progress(const Member& member) {
  const auto status = member.get("/api/status").flatten();
  return {status.value("/partner/checkpoint/done_bytes", std::uint64_t{0}),
          status.value("/partner/checkpoint/total_bytes", std::uint64_t{0})};
}

// b is stopped, and has missed more than a's log keeps.
class CheckpointTransfer : public testing::Test {
 protected:
  CheckpointTransfer() {
    for (Member* member : pair.members())
      member->set("journal.log_retention", "1KiB").set("journal.checkpoint_rate", "2MiB");
    pair.start();
    send_all({pair.a.amqp}, "old", numbered("old", 10));
    pair.b.kill();
    backlog.emplace(pair.amqp_addresses(),
                    ProducerOptions{.count = 2000, .window = 10, .size = 2000, .pause = 0ms});
    backlog->finish();
  }

  void wait_for_part_of_it() {
    wait_until("part of a checkpoint has arrived", [&] {
      const auto [done, total] = checkpoint_progress(pair.b);
      return done > 0 && done < total;
    });
  }

  Pair pair;
  std::optional<Producer> backlog;
};

TEST_F(CheckpointTransfer, APartialCopyLeavesTheOldJournalIntactAndNeverGoesLive) {
  const std::string before = journal_summary(pair.b);
  pair.b.launch();
  wait_for_part_of_it();
  pair.a.kill();

  pair.b.wait_for_reason("stale");
  EXPECT_TRUE(stays_waiting(pair.b));
  pair.b.kill();
  EXPECT_EQ(journal_summary(pair.b), before);
  const Outcome verified = pair.b.cli({"journal", "verify"});
  EXPECT_EQ(verified.status, 0) << verified;
  pair.b.launch();
  pair.b.wait_for_reason("stale");

  pair.a.set("journal.checkpoint_rate", "100MiB").launch();
  pair.wait_until_in_sync().kill();
  EXPECT_EQ(drain({pair.b.amqp}, "old"), numbered("old", 10));
  EXPECT_TRUE(backlog->check(drain({pair.b.amqp})));
}

TEST_F(CheckpointTransfer, ShowsItsProgressServesClientsAndConvergesUnderLoad) {
  Producer load(pair.amqp_addresses(), {.window = 200, .pause = 0ms});
  pair.b.launch();
  wait_for_part_of_it();
  EXPECT_THAT(pair.b.cli({"status"}).out, HasSubstr("checkpoint"));
  load.wait_for_more();
  EXPECT_EQ(pair.b.status().state, "syncing");

  pair.wait_until_in_sync().kill();
  load.wait_for_more();
  load.finish();
  const auto bodies = drain({pair.b.amqp});
  EXPECT_TRUE(backlog->check(bodies));
  EXPECT_TRUE(load.check(bodies));
}

TEST(Rejoining, CostsWhatWasMissedAndNotWhatIsStored) {
  Pair pair({.proxied = true, .failure_timeout = kPatience});
  pair.start();
  Producer stored(pair.amqp_addresses(), {.count = 10'000, .window = 500, .size = 10'000, .pause = 0ms});
  stored.finish();
  ASSERT_GT(pair.member_proxy(pair.a).bytes(), 100'000'000);
  pair.a.kill();
  Producer missed({pair.b.amqp}, {.count = 100, .size = 10'000});
  missed.finish();

  pair.a.launch();
  EXPECT_EQ(&pair.wait_until_in_sync(), &pair.b);
  EXPECT_THAT(pair.member_proxy(pair.b).bytes(),
              testing::AllOf(testing::Gt(1'000'000), testing::Lt(5'000'000)));

  pair.b.kill();
  const auto bodies = drain({pair.a.amqp});
  EXPECT_TRUE(stored.check(bodies));
  EXPECT_TRUE(missed.check(bodies));
}

TEST(Spare, TakesThePlaceOfAnyOfFiveMembersThatIsLost) {
  Pair pair;
  pair.start();
  for (const char* name : {"c", "d", "e"}) {
    Member& backup = pair.add(name);
    backup.launch();
    backup.wait_for("in-sync");
  }
  Member& spare = pair.add("f");
  Producer producer(pair.amqp_addresses());
  spare.launch();
  EXPECT_EQ(spare.wait_for_reason("spare").state, "waiting");

  pair.b.kill();
  spare.wait_for("in-sync");
  pair.b.launch();
  pair.b.wait_for_reason("spare");

  pair.a.kill();
  pair.b.wait_for("in-sync");
  EXPECT_TRUE(serves_with_nothing_lost(pair, producer));
}

TEST(RequireBackup, HoldsProducersBackUntilABackupIsInSync) {
  Pair pair;
  for (Member* member : pair.members()) member->set_toml("ha.require_backup", "true");
  pair.start();
  send_all({pair.a.amqp}, "early", numbered("early", 3));

  pair.a.kill();
  pair.b.wait_until_serving();
  Producer producer(pair.amqp_addresses());
  EXPECT_EQ(drain({pair.b.amqp}, "early"), numbered("early", 3));
  EXPECT_TRUE(stays([&] { return producer.acknowledged() == 0; }, kWatchPeriod));
  EXPECT_THAT(pair.b.status().reason, HasSubstr("require_backup"));

  pair.a.launch();
  producer.wait_for_more();
  pair.b.kill();
  producer.stop();
  EXPECT_TRUE(producer.check(drain({pair.a.amqp})));
}

TEST(Standalone, BecomesThePrimaryOfANewPairWithItsMessages) {
  Pair pair;
  Member alone;
  alone.set("data_dir", pair.a.data_dir()).start();
  send_all({alone.amqp}, "orders", numbered("kept", 100));
  ASSERT_EQ(alone.stop(), 0);

  pair.start();
  pair.a.kill();
  EXPECT_EQ(drain({pair.b.amqp}), numbered("kept", 100));

  alone.launch();
  EXPECT_EQ(alone.process().wait(), 1);
  EXPECT_THAT(alone.log(), HasSubstr("baton journal detach"));
}

}  // namespace
}  // namespace baton::test
