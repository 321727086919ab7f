#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <optional>

#include "broker/queues/distributor.h"

namespace baton::queues {

// The broker's own pass over a queue's available messages, to expire, purge, move or browse them. It reads
// like a consumer, a little in each turn of the loop.
struct Sweep {
  Filter filter;
  std::uint64_t limit = std::numeric_limits<std::uint64_t>::max();
  bool browse = false;
  Need need = Need::kPayloads;
  WithoutRoom without_room = WithoutRoom::kSkipDead;
  bool trims = false;         // It is Trimming's, and so does not wait for that.
  std::optional<Place> only;  // It looks at no other message.
  // Must settle the delivery, unless browsing. False ends the sweep.
  std::function<bool(const Delivery&)> visit;
  // Comes once what the sweep did is committed, also if the queue was deleted halfway.
  std::function<void(std::uint64_t visited)> done;
};

// The sweeps that are under way.
class Sweeps {
 public:
  explicit Sweeps(Batcher& batcher);
  ~Sweeps();

  void start(Distributor& distributor, Sweep sweep);

 private:
  class Sweeper;

  Batcher& batcher_;
  std::list<Sweeper> running_;
};

}  // namespace baton::queues
