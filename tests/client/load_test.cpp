#include <gmock/gmock.h>

#include "bench/load/ledger.h"
#include "bench/load/meter.h"
#include "tests/support/member.h"

namespace baton::bench {
namespace {

TEST(LoadLedger, NoticesEachKindOfFault) {
  constexpr std::size_t kSize = 64;
  Ledger ledger(1, 1, {kSize});
  std::vector<std::string> sent(4, "header" + std::string(kSize, ' '));
  for (auto& encoded : sent) {
    const auto number = ledger.add(0);
    ledger.write_body(0, number, encoded);
    ledger.accept(0, number);
  }
  sent[3].back() ^= 1;
  std::string foreign = sent[0];
  Ledger(2, 1, {kSize}).write_body(0, 0, foreign);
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

// Adds and accepts the next message of sender 0.
std::string accepted_message(Ledger& ledger, std::size_t bytes) {
  std::string encoded(bytes, ' ');
  const auto number = ledger.add(0);
  ledger.write_body(0, number, encoded);
  ledger.accept(0, number);
  return encoded;
}

TEST(LoadLedger, ChecksEverySubscriber) {
  Ledger ledger(1, 1, {64}, 3);
  const auto first = accepted_message(ledger, 64);
  const auto second = accepted_message(ledger, 64);
  for (const auto& encoded : {first, second}) ledger.receive(0, encoded);
  for (const auto& encoded : {second, first}) ledger.receive(1, encoded);
  for (const auto& encoded : {first, first}) ledger.receive(2, encoded);

  const auto& counts = ledger.counts();
  EXPECT_EQ(counts.received, 1);
  EXPECT_EQ(counts.missing, 1);
  EXPECT_EQ(counts.out_of_order, 1);
  EXPECT_EQ(counts.duplicates, 1);
}

TEST(LoadLedger, MixesSizesAndChecksTheWholeOfEach) {
  const std::vector<std::uint64_t> sizes = {32, 320, 3200};
  Ledger ledger(1, 1, sizes);
  std::vector<int> of_each_size(sizes.size());
  for (std::uint64_t number = 0; number < 200; ++number) {
    const auto index = ledger.size_index(number);
    ++of_each_size[index];
    auto encoded = accepted_message(ledger, sizes[index]);
    if (number == 99) encoded.front() ^= 1;
    if (number == 199) encoded.erase(0, sizes[2] - sizes[1]);
    ledger.receive(0, encoded);
  }
  EXPECT_THAT(of_each_size, testing::ElementsAre(180, 18, 2));
  EXPECT_EQ(ledger.counts().received, 198);
  EXPECT_EQ(ledger.counts().damaged, 2);
}

TEST(LoadMeter, GivesPercentilesAndTheLongestGap) {
  Instant now;
  Meter meter(now);
  for (int latency = 1; latency <= 100; ++latency) {
    now += latency == 50 ? 1500ms : 1ms;
    meter.acknowledged(now - Duration{latency}, now);
  }
  EXPECT_NEAR(meter.shortest_latency_ms(), 1, 0.001);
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

TEST(LoadGenerator, FailsUnlessEverySubscriberGetsEachMessage) {
  test::Member broker;
  broker.start();
  const auto load = [&](const std::string& subscribers, const std::string& senders) {
    return test::run({{test::built_program("baton-load"), "--url", broker.url(), "--count", "50", "--run",
                       "1", "--size", "4KiB,100", "--topic", "yes", "--receivers", subscribers, "--senders",
                       senders, "--patience", senders == "0" ? "1s" : "60s"}});
  };
  EXPECT_THAT(load("3", "1").out, testing::HasSubstr("50 accepted, 50 received"));
  // This leaves its messages in the third subscription alone.
  ASSERT_EQ(load("2", "1").status, 0);
  const auto short_of = load("3", "0");
  EXPECT_EQ(short_of.status, 1);
  EXPECT_THAT(short_of.err, testing::HasSubstr("50 accepted and 0 received"));
}

}  // namespace
}  // namespace baton::bench
