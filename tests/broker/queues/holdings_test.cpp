#include "broker/queues/holdings.h"

#include <gtest/gtest.h>

namespace baton::queues {
namespace {

constexpr Instant kDelivered{};

TEST(Holdings, ASlowConsumerIsNotStuckOnWhatItHasPrefetched) {
  Holdings holdings;
  for (int i = 0; i < 3; ++i) holdings.add(kDelivered);
  holdings.remove(kDelivered, kDelivered + 10s);
  EXPECT_EQ(holdings.oldest(), kDelivered);
  EXPECT_EQ(holdings.stuck_since(), kDelivered + 10s);
}

TEST(Holdings, SettlingLaterMessagesDoesNotExcuseAForgottenOne) {
  Holdings holdings;
  holdings.add(kDelivered);
  holdings.add(kDelivered + 1s);
  holdings.remove(kDelivered + 1s, kDelivered + 10s);
  EXPECT_EQ(holdings.stuck_since(), kDelivered);
  holdings.remove(kDelivered, kDelivered + 20s);
  EXPECT_EQ(holdings.stuck_since(), std::nullopt);
}

}  // namespace
}  // namespace baton::queues
