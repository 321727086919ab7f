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

#include "journal/journal_editor.h"
#include "journal/space_tracker.h"

namespace baton::journal {

// The thread that writes the journal, with group commit: a lone write starts at once, and whatever arrives
// during a sync shares the next.
class Writer {
 public:
  // Numbers the writes in the order of asking, from 1.
  using Ticket = std::uint64_t;

  // `change` and `entry` always go into the same batch.
  struct Write {
    std::function<void(JournalEditor&)> change;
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
    std::function<void(LogIndex)> on_trimmable;
    OnFailure on_failure;  // Nothing is written afterwards.
  };

  Writer(Database& database, SpaceTracker& space, std::uint64_t log_retention, Events events);
  ~Writer() { finish(); }

  // The journal's state when the writer started.
  [[nodiscard]] const JournalState& initial_state() const { return initial_state_; }

  Ticket write(Write write);
  // These two need no sync. They join the next batch, or are written unsynced a few milliseconds later.
  void write_later(std::function<void(JournalEditor&)> change);
  void commit(LogIndex index);
  // A lower retention takes effect soon, even if nothing else is written.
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
  // Waits for work. False once the writer is finishing and has none left.
  bool take(Work& work);
  void perform(const Work& work);
  void flush_earlier_large_entries();
  void write_batch(Ticket ticket, bool sync);
  void report_trimmable();

  Database& database_;
  JournalEditor editor_;
  const JournalState initial_state_;
  SpaceTracker& space_;
  std::atomic<std::uint64_t> log_retention_;
  const Events events_;
  std::uint64_t next_trim_report_at_ = 0;
  std::uint64_t batched_weight_ = 0;  // Of the entries in the editor's batch.

  mutable std::mutex mutex_;
  std::condition_variable wake_writer_;
  std::condition_variable wake_readers_;
  Work asked_;
  Ticket synced_ticket_ = 0;
  LogIndex applied_{};
  LogIndex awaited_{};
  std::optional<Instant> waiting_since_;
  // The thread is waiting without a deadline, so even work that is not urgent must wake it.
  bool asleep_ = false;
  bool finishing_ = false;
  bool ended_ = false;

  std::thread thread_;
};

}  // namespace baton::journal
