#pragma once

#include <utility>

#include "broker/queues/catalog.h"
#include "broker/queues/router.h"

namespace baton::queues {

// The objects behind Queues and its four interfaces. Nothing outside this folder includes this file.
struct Components {
  Components(Scheduler& loop, Store& store, config::BrokerSettings settings, SelectorCompiler compile)
      : context(loop, store, std::move(settings), std::move(compile)),
        sweeps(context.batcher),
        catalog(context, sweeps),
        router(context, catalog) {}

  Context context;
  Sweeps sweeps;
  Catalog catalog;
  Router router;
};

}  // namespace baton::queues
