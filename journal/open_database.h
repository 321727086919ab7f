#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/worker.h"
#include "journal/data_directory.h"
#include "journal/database.h"
#include "journal/reclaimer.h"
#include "journal/writer.h"

namespace baton::journal {

// The journal's database while it is open, with its writer and reader threads. The constructor and the
// destructor block.
class OpenDatabase {
 public:
  // All are called off the loop.
  struct Events {
    std::function<void(Writer::Synced)> on_synced;
    std::function<void(LogIndex)> on_trimmable;
    std::function<void(std::string cause)> on_failed;  // At most once.
  };

  // Makes a new journal if the directory has none.
  OpenDatabase(DataDirectory& directory, SpaceTracker& space, std::uint64_t log_retention, Events events);
  // Finishes the writes and reads that were asked for.
  ~OpenDatabase();

  Database& database() { return *database_; }
  Writer& writer() { return *writer_; }
  Reclaimer& reclaimer() { return *reclaimer_; }
  Worker& reader() { return reader_; }

  // Reports the first failure through on_failed. Any thread may call it.
  void fail(const std::exception& failure);

 private:
  DataDirectory& directory_;
  std::function<void(std::string)> on_failed_;
  std::atomic<bool> failed_ = false;
  std::optional<Database> database_;
  std::optional<Reclaimer> reclaimer_;
  std::optional<Writer> writer_;
  Worker reader_{"journal-read"};
};

}  // namespace baton::journal
