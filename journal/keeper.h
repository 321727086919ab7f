#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "journal/checkpoint_stream.h"
#include "journal/data_directory.h"
#include "journal/journal.h"
#include "journal/session.h"

namespace baton::journal {

// A checkpoint of the open journal, under staging/.
struct HeldCheckpoint {
  explicit HeldCheckpoint(Path path) : staged(std::move(path)) {}

  StagedDirectory staged;
  // Set before its files are taken away, because the disk is full or the member is stopping.
  Cancel withdrawn = false;
};

// The slow work on a running member's data directory: opening, closing, checkpoints and swaps. One thread
// does all of it, in order, so none of it meets a database that is closing.
class Keeper {
 public:
  // Locks the directory.
  explicit Keeper(JournalOptions options);

  // Its const members, and stage(), may be used from any thread.
  [[nodiscard]] DataDirectory& directory() { return directory_; }
  [[nodiscard]] const JournalOptions& options() const { return options_; }
  // For any thread.
  [[nodiscard]] Space& space() { return space_; }

  // Closes the last session first. The new one lasts until the next call of this, close() or
  // swap_in_staged().
  Session& open(Session::Events events);
  void close() { session_.reset(); }
  // Frees some of the space that the journal no longer needs. True if it has more to do at once.
  bool reclaim();
  void limit_saved();

  std::shared_ptr<HeldCheckpoint> checkpoint();

  // An exception discards what was staged.
  void stage(std::uint64_t offset, std::string_view bytes);
  void check_staged(const Marks& marks);
  void discard_staged() { incoming_.reset(); }
  // After check_staged(). Leaves the journal closed.
  void swap_in_staged(const JournalState& replaced);

 private:
  struct Incoming {
    explicit Incoming(const Path& path) : staged(path), sink(path) {}

    StagedDirectory staged;
    StreamSink sink;
    JournalState state;  // Once it is checked.
  };

  void withdraw_checkpoints();

  const JournalOptions options_;
  DataDirectory directory_;
  Space space_;
  std::vector<std::weak_ptr<HeldCheckpoint>> checkpoints_;
  bool staging_cleared_ = false;
  bool came_as_checkpoint_ = false;
  std::unique_ptr<Incoming> incoming_;
  std::optional<Session> session_;
};

}  // namespace baton::journal
