#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/histogram.h"
#include "journal/database_reader.h"
#include "journal/disk_monitor.h"
#include "journal/journal.h"
#include "journal/log.h"
#include "journal/maintenance_thread.h"

namespace baton::journal {

// The Log on RocksDB, used on the event loop. It keeps the journal's state as it will be once the Writer has
// caught up, and the callbacks that wait for a sync.
class DiskLog final : public Log {
 public:
  DiskLog(Scheduler& loop, JournalOptions options, Journal::Events events);

  void open();
  [[nodiscard]] const Histogram& sync_latency() const { return sync_latency_; }

  [[nodiscard]] const JournalState& state() const override { return state_; }
  [[nodiscard]] LogIndex synced() const override { return synced_; }
  [[nodiscard]] Duration stalled_for() const override;
  void observe(Task on_synced) override { observer_ = std::make_shared<Task>(std::move(on_synced)); }
  Tables& tables() override { return reader_; }

  void append(EntryPtr entry) override;
  void commit(LogIndex index) override;
  void release(EntryPtr entry) override;
  void require(Position needs, std::optional<LogIndex> whole_at) override;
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

  [[nodiscard]] MaintenanceThread& maintenance() { return maintenance_; }

 private:
  // A cut that the writer has not synced yet. Until it has, the writer may report entries after `prefix` as
  // synced, although they have been cut.
  struct Cut {
    Writer::Ticket ticket;
    LogIndex prefix;
  };

  [[nodiscard]] bool writable() const;
  // Runs `prepare` on the maintenance thread, opens the database there, and then calls `opened`.
  void open_database(Task prepare, Task opened);
  void set_database(OpenDatabase* database);
  // Drops every callback that waits for the database. It does not close it.
  void forget_database();
  void fail(const std::string& cause);
  void on_synced(const Writer::Synced& synced);
  void on_trimmable(LogIndex up_to);
  void on_disk_measured();

  Scheduler& loop_;
  const Journal::Events events_;
  MaintenanceThread maintenance_;

  OpenDatabase* database_ = nullptr;  // Null while the journal is not open.
  bool installing_ = false;
  JournalState state_;
  LogIndex synced_{};
  std::optional<Cut> cut_;
  std::deque<std::pair<Writer::Ticket, Task>> awaiting_sync_;
  std::shared_ptr<Task> observer_;
  std::vector<std::weak_ptr<const LogIndex>> pins_;
  Histogram sync_latency_;
  Lifetime database_lifetime_;  // Guards the events of the database that is open now.
  DiskMonitor disk_monitor_;
  DatabaseReader reader_;
};

}  // namespace baton::journal
