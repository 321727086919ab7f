#include <gmock/gmock.h>

#include "bench/load/ledger.h"
#include "bench/load/meter.h"
#include "tests/support/member.h"

namespace baton::bench {
namespace {

TEST(LoadLedger, NoticesEachKindOfFault) {
  constexpr std::size_t kSize = 64;
  Ledger ledger(1, 1, kSize);
  std::vector<std::string> sent(4, "header" + std::string(kSize, ' '));
  for (auto& encoded : sent) {
    const auto number = ledger.add(0);
    ledger.write_body(0, number, encoded);
    ledger.accept(0, number);
  }
  sent[3].back() ^= 1;
  std::string foreign = sent[0];
  Ledger(2, 1, kSize).write_body(0, 0, foreign);
  std::string invented = sent[0];
  ledger.write_body(0, 99, invented);
  for (const auto& encoded : {sent[1], sent[0], sent[1], sent[3], foreign, invented})
    ledger.receive(0, encoded);

  const auto& counts = ledger.counts();
  EXPECT_EQ(counts.received, 2);
  EXPECT_EQ(counts.missing, 2);
  EXPECT_EQ(counts.out_of_order, 1);
  EXPECT_EQ(counts.duplicates, 1);
  EXPECT_EQ(counts.damaged, 2);
  EXPECT_EQ(counts.foreign, 1);
}

TEST(LoadMeter, GivesPercentilesAndTheLongestGap) {
  Instant now;
  Meter meter(now);
  for (int latency = 1; latency <= 100; ++latency) {
    now += latency == 50 ? 1500ms : 1ms;
    meter.acknowledged(now - Duration{latency}, now);
  }
  EXPECT_NEAR(meter.latency_ms(0.5), 50, 0.6);
  EXPECT_NEAR(meter.latency_ms(0.99), 99, 1);
  EXPECT_NEAR(meter.longest_gap_ms(), 1500, 0.001);
  EXPECT_THAT(meter.per_second(), testing::ElementsAre(49, 51));
}

TEST(LoadGenerator, FailsIfAMessageIsMissing) {
  test::Member broker;
  broker.start();
  const auto load = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(),
                 {test::built_program("baton-load"), "--url", broker.url(), "--count", "50", "--run", "1"});
    return test::run({flags});
  };
  EXPECT_THAT(load({"--senders", "3", "--transaction", "4"}).out,
              testing::HasSubstr("50 accepted, 50 received"));
  ASSERT_EQ(load({"--receivers", "0"}).status, 0);
  ASSERT_EQ(test::run_baton({"receive", "load", "--count", "1", "--url", broker.url()}).status, 0);
  const auto short_of = load({"--senders", "0", "--patience", "1s"});
  EXPECT_EQ(short_of.status, 1);
  EXPECT_THAT(short_of.err, testing::HasSubstr("50 accepted and 49 received"));
}

}  // namespace
}  // namespace baton::bench
