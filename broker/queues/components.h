#pragma once

#include <list>
#include <utility>

#include "broker/queues/auto_delete.h"
#include "broker/queues/catalog.h"
#include "broker/queues/router.h"

namespace baton::queues {

// The objects behind Queues and its interfaces. Nothing outside this folder includes this file.
struct Components {
  Components(Scheduler& loop, Store& store, config::BrokerSettings settings, SelectorCompiler compile)
      : context(loop, store, std::move(settings), std::move(compile)) {}

  Context context;
  PreparedRows prepared{context.memory, context.batcher, context.disk};
  Sweeps sweeps{context.batcher};
  DeadLetters dead_letters{context, router};  // Uses the router only after construction.
  Catalog catalog{context, sweeps, dead_letters, [this] { auto_delete.start(); }};
  Addresses addresses{context, catalog};
  Diverts diverts;
  MemoryQuota::Charge rules_charge{context.definitions_quota};  // For the policies and the diverts.
  Router router{context, catalog, addresses, diverts, prepared};
  AutoDelete auto_delete{context, catalog, prepared};
  std::list<Handle> browsers;  // Those that are under way. Their selectors count in the context's quota.
};

}  // namespace baton::queues
