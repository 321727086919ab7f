#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "base/memory_budget.h"
#include "base/repeat_filter.h"
#include "base/slicer.h"
#include "broker/queues/cache.h"
#include "broker/queues/disk_budget.h"
#include "broker/queues/dropped_schedules.h"
#include "broker/queues/duplicates.h"
#include "broker/queues/memory_quota.h"
#include "broker/queues/message_decoder.h"
#include "broker/queues/policies.h"
#include "broker/queues/queue_status.h"
#include "broker/queues/shared_bodies.h"
#include "broker/queues/waiters.h"
#include "broker/state/batcher.h"
#include "config/broker_settings.h"

namespace baton::queues {

// What all queues share: the settings, the budgets, and the objects that read and write the journal. Nothing
// in here knows of any queue.
struct Context {
  Context(Scheduler& event_loop, Store& store, config::BrokerSettings broker_settings,
          SelectorCompiler compiler);

  // Compiles a selector, and counts it in `definitions_quota`. Null for no selector. Throws Refused.
  [[nodiscard]] Filter filter_for(const std::string& selector);
  // The same for a selector that a client wants to keep, which is refused if the quota has no room for it.
  [[nodiscard]] Filter filter_within_quota(const std::string& selector);
  // Throws Refused unless `definitions_quota` has room.
  void check_definitions_quota(std::uint64_t bytes) const;

  // Counts `bytes` against the memory budget until the open batch is committed.
  void reserve_until_commit(std::uint64_t bytes);
  // Keeps the duplicate IDs of the message's address in memory for a transaction. If they must be read first,
  // it returns false, holds producers back, and calls `then` later.
  [[nodiscard]] bool pin_duplicate_ids(const Message& message, Duplicates::Pins& pins, const Task& then);
  // No row of Table::kMessages is much larger.
  [[nodiscard]] std::uint64_t largest_row() const {
    return std::min(settings.limits.max_message_size, config::Limits::kLargestMessage);
  }
  // As Publishing::congested().
  [[nodiscard]] bool congested() const {
    return batcher.congested() || commits_waiting > 0 || duplicates.pauses_producers();
  }

  Scheduler& loop;
  config::BrokerSettings settings;
  const SelectorCompiler compile;
  Policies policies{settings.queues};

  MemoryBudget memory{settings.limits.max_memory};
  MemoryQuota definitions_quota{memory, memory.limit() / 8};  // Queues, topics and selectors.
  MemoryQuota duplicates_quota{memory, memory.limit() / 16};
  MemoryQuota groups_quota{memory, memory.limit() / 32};
  // Counts of failures, and what consumers have skipped or refused.
  MemoryQuota delivery_quota{memory, memory.limit() / 32};

  Slicer slicer{loop};
  Batcher batcher;
  DiskBudget disk;
  Cache cache{memory, settings.queues.cache_size};
  DiskReader disk_reader;
  BodyReader body_reader{disk_reader};
  MessageDecoder decoder{body_reader, memory};
  PartStore parts{loop, batcher};
  SharedBodies bodies{loop, batcher, disk_reader, body_reader, parts};
  DroppedSchedules dropped_schedules{batcher, disk_reader, bodies, largest_row()};
  Duplicates duplicates{slicer, batcher, disk_reader, duplicates_quota, settings.queues.duplicate_window};

  Waiters progress_waiters{slicer};   // For the end of a pause or of congestion.
  Waiters room_waiters{slicer};       // For room in a queue or on the disk.
  bool room_changed = false;          // The room_waiters are to be woken at the next commit.
  std::uint64_t commits_waiting = 0;  // Transactions that wait for duplicate IDs from the disk.
  std::uint64_t backlog_count = 0;
  bool deliveries_stopped = false;
  Instant stalled_at{};  // When a commit last kept clients waiting for long.
  RepeatFilter warnings;
  Statistics statistics;

 private:
  void on_progress();
  void on_periodic_check();
  void drop_cached_messages();
  void look_for_stall();

  std::optional<Batch> awaited_;
  Instant awaited_since_{};
  Batch reserved_for_{};
  std::weak_ptr<Reservation> batch_reservation_;  // A callback of the batch `reserved_for_` owns it.
};

}  // namespace baton::queues
