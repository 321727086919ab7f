#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/histogram.h"
#include "base/worker.h"
#include "journal/disk_watch.h"
#include "journal/errands.h"
#include "journal/journal.h"
#include "journal/keeper.h"
#include "journal/log.h"

namespace baton::journal {

// The loop's side of the journal: the state as it will be once the writer has caught up, and the callbacks
// that wait for the other threads.
class DiskLog final : public Log, public Tables {
 public:
  DiskLog(Scheduler& loop, JournalOptions options, Journal::Events events);

  void open();
  [[nodiscard]] const Histogram& sync_latency() const { return sync_latency_; }

  [[nodiscard]] const JournalState& state() const override { return state_; }
  [[nodiscard]] LogIndex synced() const override { return synced_; }
  [[nodiscard]] Duration stalled_for() const override;
  void observe(Task on_synced) override { observer_ = std::make_shared<Task>(std::move(on_synced)); }
  Tables& tables() override { return *this; }

  void append(EntryPtr entry) override;
  void commit(LogIndex index) override;
  void require(Position needs) override;
  void store(Marks marks, Task done) override { store_and_append(marks, nullptr, std::move(done)); }
  void store_and_append(Marks marks, EntryPtr entry, Task done) override;
  void follow(JournalId journal_id, LogIndex prefix, Task done) override;
  void read(LogIndex after, LogIndex up_to, std::size_t max_bytes,
            std::function<void(LogRead)> done) override;
  [[nodiscard]] Handle pin(LogIndex index) override;

  void checkpoint(std::function<void(std::unique_ptr<Checkpoint>)> done) override;
  void stage(std::uint64_t offset, std::string bytes, Done done) override;
  void discard_staged() override;
  void install(Done done) override;

  void scan(Scan scan, std::function<void(Rows)> done) override;
  void get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) override;
  [[nodiscard]] DiskSpace disk_space() const override { return disk_watch_.current(); }

  // For the keeper's thread alone, apart from what Keeper allows.
  Keeper& keeper() { return keeper_; }
  Worker& keeper_thread() { return keeper_thread_; }

 private:
  class OutgoingCheckpoint;

  // A cut that the writer has not synced yet. Until it has, what it reports beyond `prefix` is gone.
  struct Cut {
    Writer::Ticket ticket;
    LogIndex prefix;
  };

  [[nodiscard]] bool writable() const;
  void start_session(Task prepare, Task opened);
  void end_session();
  void fail(const std::string& cause);
  void on_synced(const Writer::Synced& synced);
  void on_surplus(LogIndex up_to);
  void drop_met_needs();
  void on_disk_measured();
  void reclaim();
  void limit_saved();

  template <typename Result, typename Read>
  void read_applied(LogIndex applied, Read read, std::function<void(Result)> done);
  // Runs `work` on the keeper's thread. `done` gets the message of its exception.
  void attempt(Task work, Done done);

  Scheduler& loop_;
  const Journal::Events events_;
  Keeper keeper_;

  Session* session_ = nullptr;  // Null while the journal is not open.
  bool installing_ = false;
  JournalState state_;
  LogIndex synced_{};
  std::optional<Cut> cut_;
  std::deque<std::pair<Writer::Ticket, Task>> awaiting_sync_;
  std::shared_ptr<Task> observer_;
  std::vector<std::weak_ptr<const LogIndex>> pins_;
  Histogram sync_latency_;
  bool reclaiming_ = false;
  Handle saved_timer_;

  Errands errands_;  // Dropped when the journal fails.
  Lifetime session_lifetime_;
  Lifetime lifetime_;
  Worker keeper_thread_{"journal-keep"};
  DiskWatch disk_watch_;
};

}  // namespace baton::journal
