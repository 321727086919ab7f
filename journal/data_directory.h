#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "journal/files.h"

namespace baton::journal {

// The version of everything stored under journal/ and saved/.
inline constexpr int kFormat = 1;

// Another process holds the data directory.
class InUse : public Error {
 public:
  using Error::Error;
};

// Whether `message` is what DataDirectory::explain() makes of damage.
bool tells_of_damage(std::string_view message);

// Also while a member runs there.
bool has_journal(const Path& data_dir);

void write_format(const Path& directory);
// Throws an Error for a newer format, and Damaged if the file is missing or garbled.
void check_format(const Path& directory);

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

// A locked data directory, and the moves between its parts. docs/journal.md shows the layout.
class DataDirectory {
 public:
  enum class Access {
    kRead,    // Beside other readers. Nothing is created or changed.
    kWrite,   // Alone, where there is a journal already.
    kCreate,  // Alone. The directory is made if it is missing.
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
  // Makes the closed and synced journal at `staged` the current one. After a crash, either both are as
  // before or the swap is finished. The old one goes to saved/ under `save_as`; if that is empty, it is
  // removed.
  void swap_in(const Path& staged, std::string_view save_as);
  // Moves the synced directory `path` under saved/, with a name that ends in `kind`.
  Path save(const Path& path, std::string_view kind);
  // Removes the oldest of saved/ until the rest fits, but never the newest.
  void limit_saved(std::uint64_t max_bytes);

  // Damage in a table shows only when it is read. The note makes the next opening read everything.
  void note_damage(std::string_view finding);
  [[nodiscard]] bool damage_noted() const;
  void forget_damage();

  // The message of `failure`, with the way out if it is damage.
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
