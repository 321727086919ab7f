#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/time.h"
#include "journal/body_index.h"
#include "journal/space_tracker.h"

namespace baton::journal {

// Deletes the body files whose messages have all been removed, and rewrites those that a few messages would
// keep for long. A removal does not say which file it concerns, so this asks the database about each file in
// turn.
class BodyReclaimer {
 public:
  // A file that is partly dead is left alone for this long, since consumers are most likely still going
  // through it.
  static constexpr Duration kRewriteDelay = 10s;

  BodyReclaimer(Database& database, SpaceTracker& space) : database_(database), space_(space) {}

  // As Reclaimer::step(). `removed` says that some message has been removed since the last call.
  bool step(bool removed, const std::optional<DiskRoom>& room);

 private:
  struct Known {
    // What removals_ was when the file's last body was looked at, and when all were, while it was closed or
    // open.
    std::uint64_t probed = 0;
    std::uint64_t counted = 0;
    std::uint64_t idle_counted = 0;
    std::optional<Instant> sparse_since;
    std::uint64_t borrowed_bytes = 0;  // For its successor.
  };
  struct Census {
    std::vector<Body> live;  // In the order of the file.
    std::vector<Body> dead;
    std::uint64_t live_bytes = 0;
  };

  bool reclaim_due_files();
  void close_idle_file();
  [[nodiscard]] std::set<BodyFile> due_files();
  [[nodiscard]] bool ends_dead(BodyFile file) const;
  [[nodiscard]] Census count(BodyFile file) const;
  [[nodiscard]] bool is_sparse(BodyFile file, const Census& census) const;
  // Returns whether the file is of no more use once `batch` is written.
  bool reclaim(BodyFile file, Database::Batch& batch);
  // Copies the bodies to a new file, and gives them their new places. False if it has given up.
  bool rewrite(BodyFile file, std::vector<Body>& live);
  void copy_body(File& from, const Body& body, File& to, std::uint64_t offset);
  void remove(BodyFile file, std::uint64_t borrowed_bytes);

  Database& database_;
  SpaceTracker& space_;
  std::uint64_t removals_ = 1;  // Rises with each step that has heard of any.
  bool short_of_space_ = false;
  std::map<BodyFile, Known> known_;
  BodyFile last_probed_;
  BodyFile last_counted_;
};

}  // namespace baton::journal
