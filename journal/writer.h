#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "journal/recorder.h"
#include "journal/space.h"

namespace baton::journal {

// The thread that writes the journal, with group commit: a lone write starts at once, and whatever arrives
// during a sync shares the next.
class Writer {
 public:
  // Numbers the writes in the order of asking, from 1.
  using Ticket = std::uint64_t;

  // Its parts are never split between two batches.
  struct Write {
    std::function<void(Recorder&)> change;
    EntryPtr entry;
  };

  struct Synced {
    Ticket ticket = 0;
    LogIndex last{};
    std::chrono::nanoseconds latency{};
  };

  // All are called on the writer's thread.
  struct Events {
    std::function<void(Synced)> on_synced;
    // How far the log could be trimmed. The loop decides, since it knows the pins.
    std::function<void(LogIndex)> on_surplus;
    OnFailure on_failure;  // Nothing is written afterwards.
  };

  Writer(Database& database, Space& space, std::uint64_t log_retention, Events events);
  ~Writer() { finish(); }

  // As it was when the writer started.
  [[nodiscard]] const JournalState& initial_state() const { return initial_state_; }

  Ticket write(Write write);
  // These ride on the next batch, or go unsynced a few milliseconds later.
  void write_later(std::function<void(Recorder&)> change);
  void commit(LogIndex index);
  // A lower one takes effect soon, even if nothing else is written.
  void set_log_retention(std::uint64_t bytes);

  // Blocks until the committed entry `index` is applied. False if the writer ended first.
  [[nodiscard]] bool await_applied(LogIndex index);
  [[nodiscard]] Duration stalled_for() const;
  // Writes what was asked for, and ends the thread.
  void finish();

 private:
  struct Work {
    std::vector<Write> writes;
    Ticket last_ticket = 0;
    Ticket last_to_sync = 0;
    LogIndex committed{};
  };

  void run();
  // False once there will be no more.
  bool take(Work& work);
  void perform(const Work& work);
  void flush_earlier_large_entries();
  void write_batch(Ticket ticket, bool sync);
  void report_surplus();

  Database& database_;
  Recorder recorder_;
  const JournalState initial_state_;
  Space& space_;
  std::atomic<std::uint64_t> log_retention_;
  const Events events_;
  std::uint64_t next_surplus_weight_ = 0;
  std::uint64_t batched_weight_ = 0;  // Of the entries in the recorder's batch.

  mutable std::mutex mutex_;
  std::condition_variable wake_writer_;
  std::condition_variable wake_readers_;
  Work asked_;
  Ticket synced_ticket_ = 0;
  LogIndex applied_{};
  LogIndex awaited_{};
  std::optional<Instant> waiting_since_;
  bool asleep_ = false;  // It waits without a deadline, so even work that can wait must wake it.
  bool finishing_ = false;
  bool ended_ = false;

  std::thread thread_;
};

}  // namespace baton::journal
