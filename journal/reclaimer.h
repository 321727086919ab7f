#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/time.h"
#include "journal/body_reclaimer.h"
#include "journal/database.h"
#include "journal/space_tracker.h"

namespace baton::journal {

// Gives the space of removed messages back to the disk.
//
// RocksDB's compactions do that as a rule, but one can need several hundred MiB before it frees anything. So
// when the disk is short of space, this class rewrites one table file at a time without its removed messages,
// which needs room for the rest of that file alone. It also pauses compactions that do not fit.
class Reclaimer {
 public:
  // Must be constructed before the database is first written to.
  Reclaimer(Database& database, SpaceTracker& space);

  // Call it a few times a second, from one thread. True if it has more to do at once. It blocks, and throws
  // Damaged or an Error.
  bool step();

 private:
  struct Compactions {
    TableFiles::Compaction state = TableFiles::Compaction::kNormal;
    Duration pause{};  // Doubles if a compaction is refused soon after the last pause.
    Instant resume_at{};
    std::uint64_t room_when_refused = 0;
  };

  // What is known about a table file of messages.
  struct Estimate {
    std::uint64_t dead_bytes = 0;
    bool changed = true;  // A message in it may have been removed since it was read.
    Instant read_at{};
    std::uint64_t room_needed = 0;  // Set if a rewrite was worthwhile but did not fit on the disk.
  };

  void steer_compactions(Family family, Instant now);
  void merge_small_files(Family family);
  void flush_removals(const std::vector<TableFile>& files);
  void flush_write_ahead_logs(const DiskRoom& room);
  void estimate(const std::vector<TableFile>& files, Removed removed);
  [[nodiscard]] bool worth_rewriting(const TableFile& file, std::uint64_t dead_bytes) const;
  [[nodiscard]] const TableFile* next_to_read(const std::vector<TableFile>& files, Instant now) const;
  void read_and_rewrite(const TableFile& file);

  Database& database_;
  SpaceTracker& space_;
  BodyReclaimer bodies_{database_, space_};
  std::array<Compactions, kFamilies.size()> compactions_;
  std::map<std::string, Estimate> estimates_;
  Instant rest_until_{};
  bool in_reserve_ = false;

  std::uint64_t unflushed_removals_ = 0;
  int flushes_put_off_ = 0;
  Instant next_flush_check_{};
  std::uint64_t written_at_last_flush_ = 0;
};

}  // namespace baton::journal
