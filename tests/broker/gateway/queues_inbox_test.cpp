#include "broker/gateway/queues_inbox.h"

#include <gmock/gmock.h>

#include "broker/gateway/message_format.h"
#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

// Otherwise sites whose own gateways fill their memory would wait for each other for ever.
TEST(QueuesInbox, WithoutMemoryItStillStoresOneBatchAtATime) {
  QueueRig rig;
  const gateway::BacklogSenders no_senders;
  const JournalState journal{.journal_id = rig.store().journal_id()};
  const gateway::LocalSite site{[&journal]() -> const JournalState& { return journal; }};
  gateway::QueuesInbox inbox(rig.loop, rig.queues(), no_senders, site);
  const std::string message = gateway::encode_for_receiver(
      {.payload = std::string("\x00\x53\x77\x40", 4), .address = "orders"}, kHighestFeatureLevel);
  int stored = 0;
  const auto take = [&](std::uint64_t sequence) {
    return inbox.take(
        {.from = {JournalId::random()}, .items = {{message, sequence}}},
        [&stored](const gateway::Undelivered& /*undelivered*/) { ++stored; }, [] {});
  };
  const Reservation all = rig->memory().reserve(rig->memory().limit());

  EXPECT_EQ(take(1), "");
  EXPECT_THAT(take(2), testing::HasSubstr("limits.max_memory"));
  rig.wait_for([&] { return stored == 1; });
  EXPECT_EQ(take(2), "");
  rig.wait_for([&] { return stored == 2; });
  EXPECT_EQ(rig.status("orders").depth, 2);
}

}  // namespace
}  // namespace baton::test
