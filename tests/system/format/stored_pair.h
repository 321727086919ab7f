#pragma once

#include "tests/support/group.h"

namespace baton::test {

// A pair whose primary has the stored journal 1/data, and whose ZooKeeper has the record that goes with it.
// No member is started.
class StoredPair : public Pair {
 public:
  explicit StoredPair(GroupOptions options = {});
};

}  // namespace baton::test
