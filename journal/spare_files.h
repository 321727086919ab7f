#pragma once

#include <cstddef>
#include <deque>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "journal/files.h"

namespace baton::journal {

bool is_spare_file(std::string_view name);

// Body files that no row names any more, kept for a moment to be written over. That saves the file system
// from freeing blocks and allocating others, which holds up every sync on a disk that discards what is freed.
class SpareFiles {
 public:
  static constexpr Duration kKeptFor = 2s;
  static constexpr std::size_t kMostFiles = 128;

  explicit SpareFiles(const Path& directory);

  // Gives a spare file this name, if there is one. Any thread may call it.
  [[nodiscard]] bool take(const Path& name);

  // ---- For the thread that reclaims space and makes checkpoints

  // Takes over a dead file, or deletes it if it cannot be used again.
  void add(const Path& file);
  // Frees a piece of what has not been taken in time. Returns whether there may be more.
  bool free_some();
  void free_all();

 private:
  struct Spare {
    Path path;
    Instant since;
  };

  [[nodiscard]] bool is_full();
  void remove_left_over();

  std::vector<Path> left_over_;  // From before the journal was opened.
  Path shrinking_;
  std::mutex mutex_;
  std::deque<Spare> spares_;  // Oldest first.
};

}  // namespace baton::journal
