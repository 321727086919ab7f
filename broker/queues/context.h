#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/memory_budget.h"
#include "base/repeat_filter.h"
#include "base/slicer.h"
#include "broker/queues/cache.h"
#include "broker/queues/disk_budget.h"
#include "broker/queues/duplicates.h"
#include "broker/queues/loader.h"
#include "broker/queues/queue_status.h"
#include "broker/queues/shared_bodies.h"
#include "broker/state/batcher.h"
#include "config/broker_settings.h"

namespace baton::queues {

// Tasks that wait for the same thing. There may be one for each producer, so they run in slices.
class Waiters {
 public:
  explicit Waiters(Slicer& slicer) : slicer_(slicer) {}

  void add(Task task) { tasks_.push_back(std::move(task)); }

  void wake() {
    for (Task& task : std::exchange(tasks_, {})) slicer_.post(std::move(task));
  }

 private:
  Slicer& slicer_;
  std::vector<Task> tasks_;
};

// What all queues share.
struct Context {
  Context(Scheduler& event_loop, Store& store, config::BrokerSettings broker_settings,
          SelectorCompiler compiler)
      : loop(event_loop),
        settings(std::move(broker_settings)),
        compile(std::move(compiler)),
        batcher(loop, store, [this] { on_progress(); }),
        // Waking the producers even if nothing has changed sheds the tasks of those that are gone.
        disk(loop, slicer, store, batcher, settings.limits.min_free_disk, [this] { room_waiters.wake(); }),
        loader(loop, store.tables(), memory),
        cache(settings.queues.cache_size),
        bodies(loop, batcher, loader),
        duplicates(slicer, batcher, loader, settings.queues.duplicate_window) {}

  void on_progress() {
    progress_waiters.wake();
    if (std::exchange(room_changed, false)) room_waiters.wake();
  }

  // Null for no selector. Throws Refused.
  [[nodiscard]] Filter filter_for(const std::string& selector) const;

  Scheduler& loop;
  const config::BrokerSettings settings;
  const SelectorCompiler compile;
  MemoryBudget memory{settings.limits.max_memory};
  Slicer slicer{loop};
  Batcher batcher;
  DiskBudget disk;
  Loader loader;
  Cache cache;
  SharedBodies bodies;
  Duplicates duplicates;

  Waiters progress_waiters{slicer};  // For a pause or congestion to end.
  Waiters room_waiters{slicer};
  bool room_changed = false;
  RepeatFilter warnings;
  Statistics statistics;
  // Puts a message in the queue of that name, which is created if need be.
  std::function<void(const std::string& queue, Message message)> forward;
};

}  // namespace baton::queues
