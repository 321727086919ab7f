#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "journal/data_directory.h"
#include "journal/incoming_checkpoint.h"
#include "journal/journal.h"
#include "journal/open_database.h"

namespace baton::journal {

// A checkpoint of the open journal, under staging/.
struct LocalCheckpoint {
  explicit LocalCheckpoint(Path path) : staged(std::move(path)) {}

  StagedDirectory staged;
  // Set just before its files are removed early, because the disk is full or the member is stopping.
  Cancel withdrawn = false;
};

// Does the slow work on a running member's data directory: opening and closing the database, reclaiming
// space, making checkpoints and swapping one in. All of it runs on the MaintenanceThread, so no step can meet
// a database that another step is closing.
class DirectoryManager {
 public:
  // Locks the directory.
  explicit DirectoryManager(JournalOptions options);

  // Any thread may call the directory's const members and its stage().
  [[nodiscard]] DataDirectory& directory() { return directory_; }
  [[nodiscard]] const JournalOptions& options() const { return options_; }
  // For any thread.
  [[nodiscard]] SpaceTracker& space() { return space_; }

  // Closes the database first if it is open. The result is valid until the next open(), close() or
  // swap_in_staged().
  OpenDatabase& open(OpenDatabase::Events events);
  void close() { open_.reset(); }
  // Frees some of the space that the journal no longer needs. True if it has more to do at once.
  bool reclaim();
  void limit_saved();

  std::shared_ptr<LocalCheckpoint> checkpoint();

  // These receive another member's checkpoint. An exception discards what has arrived.
  void stage(std::uint64_t offset, std::string_view bytes);
  void check_staged(const Marks& marks);
  void discard_staged() { incoming_.reset(); }
  // After check_staged(). Leaves the journal closed.
  void swap_in_staged(const JournalState& replaced);

 private:
  void withdraw_checkpoints();

  const JournalOptions options_;
  DataDirectory directory_;
  SpaceTracker space_;
  std::vector<std::weak_ptr<LocalCheckpoint>> checkpoints_;
  bool staging_cleared_ = false;
  bool came_as_checkpoint_ = false;
  std::unique_ptr<IncomingCheckpoint> incoming_;
  std::optional<OpenDatabase> open_;
};

}  // namespace baton::journal
