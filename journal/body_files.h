#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/time.h"
#include "journal/files.h"
#include "journal/spare_files.h"

namespace baton::journal {

// "000012-000345.body". A file that is rewritten without its dead bodies keeps its number, and gets a new
// serial.
struct BodyFile {
  std::uint64_t number = 0;
  std::uint64_t serial = 0;

  [[nodiscard]] std::string name() const;
  static std::optional<BodyFile> parse(std::string_view name);
  auto operator<=>(const BodyFile&) const = default;
};

// The files in which a journal keeps its large messages, one after the other and without framing. A file is
// written from its start to its end, and never after it is closed, so a checkpoint can link to it. Any thread
// may use this.
class BodyFiles {
 public:
  static constexpr std::uint64_t kFullFileBytes = 32 * kMiB;

  struct Extent {
    BodyFile file;
    std::uint64_t offset = 0;
  };

  // It never appends to a file that is there already, whose end may be torn.
  explicit BodyFiles(Path directory);

  [[nodiscard]] Path path_of(BodyFile file) const { return directory_ / file.name(); }

  // ---- For the thread that writes the journal, in this order

  Extent append(std::string_view head, std::string_view rest);
  void sync();
  // The rows that refer to all that was appended are in the database.
  void on_rows_written();

  // ---- For the thread that reclaims space and makes checkpoints

  // The next closed file whose rows are all in the database. After the last comes the first.
  [[nodiscard]] std::optional<BodyFile> next_settled(BodyFile after) const;
  [[nodiscard]] std::size_t count() const;
  // The open file, if nothing has been appended to it for that long.
  [[nodiscard]] std::optional<BodyFile> idle_file(Duration idle) const;
  // Later bodies go to a new file.
  void close_open_file();
  // A name for the rewritten file. It counts as one of the files from now on.
  BodyFile add_successor(BodyFile file);
  void remove(BodyFile file);
  // Like remove(), but it becomes a spare file.
  void retire(BodyFile file);
  [[nodiscard]] SpareFiles& spares() { return spares_; }
  void link_into(const Path& directory);

 private:
  struct Open {
    BodyFile name;
    File file;
    bool reused = false;
    std::uint64_t bytes = 0;
    bool full = false;
    bool unsynced = false;
    bool name_synced = false;
    Instant appended_at{};
  };

  void start_file();
  void end_open_file();
  void sync_open_file();

  const Path directory_;
  SpareFiles spares_;
  mutable std::mutex mutex_;
  std::set<BodyFile> files_;
  std::uint64_t last_serial_ = 0;
  std::optional<Open> open_;
  std::optional<BodyFile> first_unsettled_;  // From this file on, bodies may still lack their rows.
};

}  // namespace baton::journal
