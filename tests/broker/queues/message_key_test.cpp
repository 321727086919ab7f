#include <gtest/gtest.h>

#include "broker/queues/stored.h"
#include "journal/family.h"

namespace baton::queues {
namespace {

// With another size nothing breaks, but every insert and removal searches RocksDB's write buffer.
TEST(MessageKey, HasTheSizeForWhichTheJournalGivesInsertHints) {
  EXPECT_EQ(message_key(1, {}).size(), journal::kHintedKeyBytes);
}

}  // namespace
}  // namespace baton::queues
