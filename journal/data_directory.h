#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/feature_level.h"
#include "journal/files.h"
#include "journal/saved_prefix.h"

namespace baton::journal {

// Where a standalone broker that is one of two sites keeps its record.
inline constexpr std::string_view kRecordFile = "record";

// Another process holds the data directory.
class InUse : public Error {
 public:
  using Error::Error;
};

// Whether `message` is DataDirectory::explain()'s report of a damaged journal.
bool tells_of_damage(std::string_view message);

// Takes no lock, so it also works while a member runs there.
bool has_journal(const Path& data_dir);

Path lock_path(const Path& data_dir);
Path staging_path(const Path& data_dir);

// A snapshot is a checked checkpoint that Journal::backup() leaves under staging/, for its caller to read and
// remove. It shares the journal's large files by hard links. If the disk fills, it is removed early.
Path new_snapshot_path(const Path& data_dir);
// Looks at the text of the paths only.
bool is_snapshot_path(const Path& data_dir, const Path& path);

// The file FORMAT names the feature level that a program must read to use a directory under journal/ or
// saved/. A crash during the write leaves the old file or the new one.
void write_format(const Path& directory, FeatureLevel level);
// Returns that level. Throws an Error if it is too high, and Damaged if the file is missing or garbled.
FeatureLevel check_format(const Path& directory);

// A directory under staging/ that is removed with this object, unless it was moved away.
class StagedDirectory {
 public:
  explicit StagedDirectory(Path path) : path_(std::move(path)) {}
  StagedDirectory(const StagedDirectory&) = delete;
  StagedDirectory& operator=(const StagedDirectory&) = delete;
  ~StagedDirectory() { remove_tree(path_); }

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

// Locks a data directory, and moves journals between its subdirectories. docs/journal.md shows the layout.
class DataDirectory {
 public:
  enum class Access {
    kRead,    // Shares the lock with other readers. Nothing is created or changed.
    kWrite,   // Exclusive. The directory must hold a journal.
    kCreate,  // Exclusive. The directory is made if it is missing.
  };

  DataDirectory(const Path& root, Access access);

  [[nodiscard]] const Path& root() const { return root_; }
  // The current journal, even if a crash cut its swap short.
  [[nodiscard]] Path journal() const;

  // Finishes a swap that a crash cut short.
  void finish_swap();
  void clear_staging();
  // An unused path under staging/, from any thread.
  [[nodiscard]] Path stage(std::string_view purpose);
  // Makes the closed and synced journal at `staged` the current one. After a crash, either nothing has
  // changed or the next start finishes the swap. The old one goes to saved/ under `save_as`, with
  // `prefix` if that is given. If `save_as` is empty, it is removed.
  void swap_in(const Path& staged, std::string_view save_as, const std::optional<SavedPrefix>& prefix = {});
  // Moves the synced directory `path` under saved/, with a name that ends in `kind`.
  Path save(const Path& path, std::string_view kind);
  // Removes the oldest of saved/ until the rest fits, but never the newest.
  void limit_saved(std::uint64_t max_bytes);

  // Damage in a table shows only when it is read. The note makes the next opening read everything.
  void note_damage(std::string_view finding);
  [[nodiscard]] bool damage_noted() const;
  void forget_damage();

  // The message of `failure`, with the remedy added if the journal is damaged.
  [[nodiscard]] std::string explain(const std::exception& failure) const;
  // Runs `work` and explains its exception. Empty if there was none.
  [[nodiscard]] std::string failure_of(const std::function<void()>& work) const;

 private:
  void lock(Access access);
  void complete_swap(std::string_view save_as);

  Path root_;
  std::optional<File> lock_;
  std::atomic<std::uint64_t> staged_count_ = 0;
};

}  // namespace baton::journal
