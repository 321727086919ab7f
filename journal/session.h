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

// The journal from one opening to the next closing: its database, its writer and its reader. Both ends block.
class Session {
 public:
  // All are called off the loop.
  struct Events {
    std::function<void(Writer::Synced)> on_synced;
    std::function<void(LogIndex)> on_surplus;
    std::function<void(std::string cause)> on_failed;  // At most once.
  };

  // Makes a new journal if the directory has none.
  Session(DataDirectory& directory, Space& space, std::uint64_t log_retention, Events events);
  // Finishes the writes and reads that were asked for.
  ~Session();

  Database& database() { return *database_; }
  Writer& writer() { return *writer_; }
  Reclaimer& reclaimer() { return *reclaimer_; }
  Worker& reader() { return reader_; }

  // From any thread.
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
