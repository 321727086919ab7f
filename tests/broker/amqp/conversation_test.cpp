#include "tests/broker/amqp/conversation.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "base/log.h"
#include "base/parse.h"

namespace baton::test {
namespace {

// BATON_CONVERSATIONS=N plays more of them.
TEST(AmqpConversations, RandomOnesLeaveTheBrokerRunningAndHoldingNothing) {
  const char* wanted = std::getenv("BATON_CONVERSATIONS");  // NOLINT(concurrency-mt-unsafe)
  const std::uint64_t conversations = parse_number(wanted != nullptr ? wanted : "").value_or(300);
  const log::Level level = log::level();
  log::set_level(log::Level::kError);
  AmqpRig rig(
      {.queues = {.policy = {.max_deliveries = 3}}, .limits = {.max_message_size = 90'000, .max_links = 8}});
  std::size_t frames = 0;
  for (std::uint64_t seed = 0; seed < conversations; ++seed) {
    std::mt19937_64 random(seed);
    std::string dice(2000, '\0');
    for (char& die : dice) die = static_cast<char>(random());
    ASSERT_NO_THROW(frames += converse(rig, dice)) << "seed " << seed;
  }
  log::set_level(level);
  EXPECT_GT(frames, 10 * conversations) << "the conversations end too early to reach anything";
}

}  // namespace
}  // namespace baton::test
