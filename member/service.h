#pragma once

#include <string>

#include "base/scheduler.h"
#include "journal/log.h"
#include "journal/store.h"
#include "replication/messages.h"

namespace baton {

// What a member does only while it is live: queues, client listeners and gateways. Its ports are bound from
// the start, so that a member that cannot serve never advances.
class Service {
 public:
  virtual ~Service() = default;

  // Reports, before an advance, why start() would fail on these tables. It must be quick, since a failover
  // waits for it.
  virtual void check(Tables& tables, Done done) = 0;
  // Loads the queues, listens, and then calls `serving`, or `failed` with the cause. `store` lasts until
  // stop().
  virtual void start(Store& store, Task serving, std::function<void(const std::string&)> failed) = 0;
  // Only while it serves. Stores the journal's new level with its next entry, and may use that level from
  // then on.
  virtual void raise_feature_level(FeatureLevel level) = 0;
  // Both only while it serves. Once deliveries have stopped, only quiesce() or stop() may follow.
  virtual void stop_deliveries() = 0;
  [[nodiscard]] virtual bool has_unsettled() const = 0;
  // These say where clients should go next, and may come at any time. The second comes just before stop(), if
  // the role is being handed over.
  virtual void set_group(const message::GroupReport& /*group*/) {}
  virtual void set_successor(const message::FollowerReport& /*successor*/) {}
  // Stops listening and taking work, and appends what it has taken. Acknowledgements still go out as their
  // entries commit. Nothing is appended after this returns.
  virtual void quiesce() = 0;
  // Closes every client so that it reconnects, and stops using the store. It may be called at any time after
  // start().
  virtual void stop() = 0;
};

}  // namespace baton
