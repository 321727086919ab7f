#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "broker/message/message.h"
#include "broker/queues/loader.h"
#include "broker/state/batcher.h"

namespace baton::queues {

// Keeps one copy of a message that several subscriptions refer to. An entry that removes references only
// notes so. A collector counts them down later, one round at a time, so no count is ever kept in memory.
class SharedBodies {
 public:
  SharedBodies(Scheduler& loop, Batcher& batcher, Loader& loader)
      : loop_(loop), batcher_(batcher), loader_(loader) {}

  // Takes up collecting where the last live member left it.
  void start(std::uint64_t first_uncollected);

  std::uint64_t store(const Message& message, std::uint64_t references);
  void release(std::uint64_t body_id);

 private:
  void collect_soon();
  void collect(Rows released);
  void count_down(const std::map<std::uint64_t, std::uint64_t>& lost, const Tables::Values& counts);
  void end_round();

  Scheduler& loop_;
  Batcher& batcher_;
  Loader& loader_;
  std::string released_;  // In the open batch.
  std::uint64_t first_uncollected_ = 0;
  Handle round_;  // Set from the planning of a round to its end.
  bool another_round_ = false;
};

}  // namespace baton::queues
