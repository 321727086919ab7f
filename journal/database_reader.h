#pragma once

#include <functional>
#include <string>
#include <vector>

#include "journal/disk_monitor.h"
#include "journal/log.h"
#include "journal/open_database.h"
#include "journal/worker_calls.h"

namespace baton::journal {

// Reads the tables and the log on the database's reader thread, and answers on the event loop.
class DatabaseReader final : public Tables {
 public:
  // `state` is the DiskLog's, and says which entries a read must see.
  DatabaseReader(Scheduler& loop, const JournalState& state, const DiskMonitor& disk_monitor)
      : state_(state), disk_monitor_(disk_monitor), calls_(loop) {}

  // While it is null, reads are ignored.
  void set_database(OpenDatabase* database) { database_ = database; }
  // The reads under way are never answered.
  void drop_callbacks() { calls_.drop_callbacks(); }

  void scan(Scan scan, std::function<void(Rows)> done) override;
  void get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) override;
  [[nodiscard]] DiskSpace disk_space() const override { return disk_monitor_.current(); }
  // As Log::read(), but `up_to` must be synced.
  void read_entries(LogIndex after, LogIndex up_to, std::size_t max_bytes, std::function<void(LogRead)> done);

 private:
  // Runs `read` once the writer has applied the entry `applied`.
  template <typename Result, typename Read>
  void read_applied(LogIndex applied, Read read, std::function<void(Result)> done);

  const JournalState& state_;
  const DiskMonitor& disk_monitor_;
  OpenDatabase* database_ = nullptr;
  WorkerCalls calls_;
};

}  // namespace baton::journal
