#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "journal/checkpoint_stream.h"
#include "journal/data_directory.h"
#include "journal/journal.h"
#include "journal/session.h"

namespace baton::journal {

// The slow work on a running member's data directory: opening, closing, checkpoints and swaps. One thread
// does all of it, in order, so none of it meets a database that is closing.
class Keeper {
 public:
  // Locks the directory.
  explicit Keeper(JournalOptions options);

  // Its const members, and stage(), may be used from any thread.
  [[nodiscard]] DataDirectory& directory() { return directory_; }
  [[nodiscard]] DiskSpace disk_space() const;

  // Closes the last session first. The new one lasts until the next call of this, close() or
  // swap_in_staged().
  Session& open(Session::Events events);
  void close() { session_.reset(); }
  // Frees the space that the journal and saved/ no longer need.
  void tidy();

  std::shared_ptr<StagedDirectory> checkpoint();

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

  const JournalOptions options_;
  DataDirectory directory_;
  bool staging_cleared_ = false;
  bool came_as_checkpoint_ = false;
  std::unique_ptr<Incoming> incoming_;
  std::optional<Session> session_;
};

}  // namespace baton::journal
