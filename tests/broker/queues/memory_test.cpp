// What the queues hold counts against limits.max_memory, and nothing waits for ever at the limit.

#include <gtest/gtest.h>

#include <list>

#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

constexpr std::uint64_t kBudget = 16 * kMiB;
const config::BrokerSettings kSmallBudget{.limits = {.max_message_size = 4 * kMiB, .max_memory = kBudget}};

TEST(QueueMemory, ConsumersOfLargeMessagesTakeTurns) {
  for (const FeatureLevel level : {FeatureLevel::k1, FeatureLevel::k2}) {
    QueueRig rig(kSmallBudget, nullptr, false, level);
    const Texts names = numbered(12, 0, "q");
    for (const std::string& name : names) rig.send(name, numbered(1, 4 * kMiB));
    rig.restart();
    std::list<Taker> takers;
    std::size_t delivered = 0;
    for (const std::string& name : names) {
      takers.emplace_back(rig, queues::ConsumeRequest{.address = name}).add_credit(1);
      takers.back().on_delivery = [&](const auto&) {
        ++delivered;
        EXPECT_LE(rig->memory().used(), kBudget);
      };
    }
    rig.wait_for([&] { return rig->consuming().waiting_for_memory() > 10ms; });
    EXPECT_EQ(delivered, 3);
    rig.wait_for([&] {
      for (Taker& taker : takers) taker.settle_all(Outcome::kAccepted);
      return delivered == names.size();
    });
    EXPECT_EQ(rig->consuming().waiting_for_memory(), 0ms);
  }
}

TEST(QueueMemory, SettlingAndDuplicateChecksGoOnWhileReadsWait) {
  QueueRig rig(kSmallBudget);
  rig.send({.payload = std::string(4 * kMiB, 'x'), .address = "held", .duplicate_id = "1"});
  rig.send("q", {"waits"});
  rig.restart();
  Taker holder(rig, {.address = "held"});
  holder.take();
  Reservation all = rig->memory().reserve(kBudget);
  Taker taker(rig, {.address = "q"});
  taker.add_credit(1);
  holder.settle_all(Outcome::kAccepted);
  rig.send({.address = "held", .duplicate_id = "1"});
  rig.wait_for([&] { return rig.rows(Table::kMessages, "b", "c").empty(); });
  EXPECT_TRUE(taker.held.empty());
  all.resize(0);
  rig.wait_for([&] { return !taker.held.empty(); });
}

TEST(QueueMemory, TheCacheKeepsToAnEighthAndGivesWayToProducers) {
  QueueRig rig(kSmallBudget);
  const auto cached = [&] { return rig->administration().statistics().cached_bytes; };
  std::list<Taker> idle;
  for (const std::string& name : numbered(10, 0, "q")) {
    idle.emplace_back(rig, queues::ConsumeRequest{.address = name});
    rig.send(name, numbered(50, 10 * kKiB));
  }
  rig.wait_for([&] { return cached() <= kBudget / 8; });
  EXPECT_GT(cached(), kBudget / 16);
  const Reservation producers =
      rig->memory().reserve(kBudget / 16 * static_cast<std::uint64_t>(MemoryBudget::For::kProducers));
  rig.wait_for([&] { return cached() == 0; });
  EXPECT_EQ(idle.front().take(), numbered(50, 10 * kKiB));
}

TEST(QueueMemory, AtLevel1TheCopiesOfAScheduledMessageCountUntilTheirCommit) {
  QueueRig rig(kSmallBudget, nullptr, false, FeatureLevel::k1);
  for (const std::string& name : numbered(10, 0, "t::s")) rig.create(name, {}, AddressKind::kTopic);
  Message message{.payload = std::string(kMiB, 'x'), .address = "t", .due_at = wall_now() + 1h};
  EXPECT_EQ(refusal_of([&] { rig.send(message); }), Why::kLimit);
  message.payload = std::string(300 * kKiB, 'x');
  rig->publishing().publish(message, {}, [] {});
  EXPECT_GT(rig->memory().used(), 9 * 300 * kKiB);
  rig.wait_for([&] { return rig->memory().used() < 300 * kKiB; });
}

TEST(QueueMemory, IdleDuplicateWindowsLeaveMemoryAndStillCatchDuplicates) {
  constexpr std::uint64_t kTinyBudget = 512 * kKiB;
  QueueRig rig({.limits = {.max_memory = kTinyBudget}});
  rig.create("a");
  rig.create("b");
  const std::uint64_t without_windows = rig->memory().used();
  for (const char* address : {"a", "b"})
    for (const std::string& id : numbered(500))
      rig->publishing().publish({.address = address, .duplicate_id = id}, {}, [] {});
  EXPECT_GT(rig->memory().used(), without_windows + kTinyBudget / 16);
  rig.wait_for([&] { return rig->memory().used() < without_windows + kKiB; });

  rig.send({.address = "a", .duplicate_id = "m7"});
  EXPECT_EQ(rig.commit({.messages = {{.address = "b", .duplicate_id = "m7"}}}), Why::kDuplicate);
  EXPECT_EQ(rig.commit({.messages = {{.address = "b", .duplicate_id = "new"}}}), std::nullopt);
  EXPECT_FALSE(rig->publishing().congested());
  EXPECT_EQ(rig.status("a").depth, 500);
  EXPECT_EQ(rig.status("b").depth, 501);
}

TEST(QueueMemory, DuplicateWindowsThatStayInUsePauseProducersUntilTheyHaveLeftMemory) {
  constexpr std::uint64_t kTinyBudget = 2 * kMiB;
  config::BrokerSettings settings{.limits = {.max_memory = kTinyBudget}};
  settings.queues.duplicate_window = 500;
  QueueRig rig(settings);
  const Texts addresses = numbered(20, 0, "q");
  for (const std::string& address : addresses)
    for (const std::string& id : numbered(500))
      rig->publishing().publish({.address = address, .duplicate_id = id}, {}, [] {});
  rig.run_until_idle();
  EXPECT_GT(rig->memory().used(), kTinyBudget / 4);

  rig.wait_for([&] {
    if (rig->publishing().congested()) return true;
    for (const std::string& address : addresses)
      std::ignore = rig->publishing().prepare({.address = address, .duplicate_id = "in use"}, [] {});
    return false;
  });
  bool woken = false;
  rig->publishing().when_room([&] { woken = !rig->publishing().congested(); });
  rig.wait_for([&] { return woken; });
  EXPECT_LT(rig->memory().used(), kTinyBudget / 8);
  rig.send({.address = "q0", .duplicate_id = "m7"});
  EXPECT_EQ(rig.status("q0").depth, 500);
}

TEST(QueueMemory, QueuesAndSelectorsAreRefusedAtAnEighth) {
  QueueRig rig(kSmallBudget);
  rig.create("q");
  const queues::ConsumeRequest selective{.address = "q", .selector = std::string(16'000, 'x')};
  {
    const Taker first(rig, selective);
    EXPECT_EQ(refusal_of([&] { Taker(rig, selective); }), Why::kLimit);
  }
  EXPECT_EQ(refusal_of([&] { Taker(rig, selective); }), std::nullopt);
  const auto create_many = [&] {
    for (const std::string& name : numbered(5000)) rig->publishing().open_address(name, {});
  };
  EXPECT_EQ(refusal_of(create_many), Why::kLimit);
  EXPECT_LT(rig->memory().used(), kBudget / 7);
}

TEST(QueueMemory, DefinitionsFromAMemberWithMoreMemoryDoNotStopReads) {
  QueueRig rig;
  for (const std::string& name : numbered(20, 0, "t::s"))
    rig->administration().create(name, AddressKind::kTopic, {.selector = std::string(16'000, 'x')}, [] {});
  rig.send("q", {"a"});
  rig.settings = kSmallBudget;
  rig.restart();
  EXPECT_EQ(rig.drain("q"), Texts{"a"});
  EXPECT_EQ(refusal_of([&] { rig.create("more"); }), Why::kLimit);
}

TEST(QueueMemory, GatewaysTogetherHoldAnEighthAndOneMessageEach) {
  QueueRig rig(kSmallBudget);
  for (const char* name : {"east", "west"}) rig->backlogs().set_backlog(name, {.addresses = {"q"}});
  rig.send("q", numbered(8, 400 * kKiB));
  Taker gateway(rig);
  gateway.feed = rig->backlogs().consume_backlog("east", gateway);
  EXPECT_EQ(gateway.take().size(), 3);
  gateway.add_credit(10);
  gateway.settle(0, Outcome::kAccepted);
  rig.wait_for([&] { return gateway.held.size() == 3; });
}

TEST(QueueMemory, AQueueWhoseRedeliveriesAreStuckDeliversNoMoreWhileMemoryIsShort) {
  QueueRig rig(kSmallBudget);
  rig.create("q", {.redelivery_delay = 1h});
  rig.send("q", numbered(1100));
  rig.store().spare_bytes = -80 * static_cast<std::int64_t>(kMiB);
  Taker taker(rig, {.address = "q"});
  taker.take(1099);
  taker.settle_all(Outcome::kFailed);
  Reservation others =
      rig->memory().reserve(kBudget / 16 * static_cast<std::uint64_t>(MemoryBudget::For::kProducers));
  EXPECT_TRUE(taker.take().empty());
  taker.add_credit(1);
  others.resize(0);
  rig.wait_for([&] { return !taker.held.empty(); });
}

TEST(QueueMemory, GroupsBeyondTheQuotaSharePinsAndStillHaveOneConsumerEach) {
  constexpr std::uint64_t kTinyBudget = 256 * kKiB;
  QueueRig rig({.limits = {.max_memory = kTinyBudget}});
  const auto send_to_each_group = [&] {
    for (const std::string& group : numbered(2000))
      rig->publishing().publish({.payload = group, .address = "q", .group = group}, {}, [] {});
    rig.run_until_idle();
  };
  Taker owner(rig, {.address = "q"});
  send_to_each_group();
  while (!owner.take(100).empty()) owner.settle_all(Outcome::kAccepted);
  EXPECT_LT(rig->memory().used(), kTinyBudget / 8);
  send_to_each_group();
  EXPECT_TRUE(Taker(rig, {.address = "q"}).take().empty());
}

}  // namespace
}  // namespace baton::test
