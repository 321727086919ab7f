#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/histogram.h"
#include "journal/log.h"
#include "journal/row_visitor.h"

namespace baton {

struct JournalOptions {
  std::filesystem::path data_dir;
  std::uint64_t log_retention = 256 * kMiB;
  std::uint64_t saved_retention = 4 * kGiB;
  std::uint64_t min_free_disk = 256 * kMiB;
};

// The RocksDB journal in a data directory. Used on the event loop, which it never makes wait for the disk.
class Journal {
 public:
  struct Events {
    Task on_opened;
    // Opening, a write or a read failed. Outstanding callbacks are dropped, and calls on log() do nothing.
    std::function<void(const std::string& cause)> on_failed;
  };

  // Creates and locks the data directory, or throws an Error. The journal then opens off the loop.
  Journal(Scheduler& loop, JournalOptions options, Events events);
  // Finishes the writes asked for, and waits for that.
  ~Journal();

  // After on_failed: closes and opens again, off the loop, and reports through the same events.
  void reopen();

  // Always the same object. While the journal is not open, it shows the last state that it had.
  [[nodiscard]] Log& log();
  [[nodiscard]] const Histogram& sync_latency() const;

  // Writes a rejoined copy of the data directory to `directory`, which must be empty or absent. If that is
  // from new_snapshot_path(), it leaves a snapshot there instead.
  void backup(const std::filesystem::path& directory, Done done);
  // Reads the whole journal and checks it.
  void verify(Done done, RowVisitor visit = nullptr);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace baton
