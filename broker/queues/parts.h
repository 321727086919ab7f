#pragma once

#include <string>
#include <utility>

#include "broker/queues/catalog.h"
#include "broker/queues/queues.h"
#include "broker/queues/router.h"

namespace baton::queues {

// What is behind the facade.
struct Queues::Parts {
  Parts(Scheduler& loop, Store& store, config::BrokerSettings settings, SelectorCompiler compile)
      : context(loop, store, std::move(settings), std::move(compile)),
        sweeps(context.batcher),
        catalog(context, sweeps),
        router(context, catalog) {}

  // The queue or subscription of that name, which may be "address::queue", or null.
  [[nodiscard]] Queue* find(const std::string& name) const;
  // The same, or throws Refused.
  [[nodiscard]] Queue& existing(const std::string& name) const;
  // These find or make what a consumer asks for, or throw Refused.
  Queue& subscription_for(const ConsumeRequest& request);
  Queue& queue_for(const ConsumeRequest& request);
  // Where a retry sends the message. A parked one names an address, which may be a topic.
  [[nodiscard]] std::vector<Queue*> homes_of(const Message& message);
  // Hands each selected message to `act`, and removes it in the same entry.
  void take_each(Queue& queue, Filter filter, std::uint64_t limit, std::function<void(const Message&)> act,
                 Count done);

  Context context;
  Sweeps sweeps;
  Catalog catalog;
  Router router;
};

}  // namespace baton::queues
