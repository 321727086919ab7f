#pragma once

#include <deque>
#include <optional>
#include <utility>

#include "base/histogram.h"
#include "journal/log.h"
#include "journal/store.h"

namespace baton {

struct LiveLogOptions {
  bool require_backup = false;
  // A standalone broker's version. It is opened by the first entry that is appended, so a journal that was
  // never written to stays empty.
  std::optional<Activation> opening;
  Histogram* commit_latency = nullptr;
};

// Decides what is committed on the member that serves, standalone or live. The constructor commits the whole
// log, which must be synced, and becomes the log's observer.
class LiveLog final : public Store {
 public:
  LiveLog(Scheduler& loop, Log& log, LiveLogOptions options = {});
  ~LiveLog() override;

  LogIndex append(Changes changes) override;
  [[nodiscard]] const Progress& progress() const override { return progress_; }
  void observe(Task on_progress) override { on_progress_ = std::move(on_progress); }
  Tables& tables() override { return log_.tables(); }
  [[nodiscard]] JournalId journal_id() const override { return log_.state().journal_id; }

  // For the object that owns this one. `on_append` runs inside append(), and `on_commit` after the Store's
  // observer.
  void watch_appends(Task on_append) { on_append_ = std::move(on_append); }
  void watch_commits(Task on_commit) { on_commit_ = std::move(on_commit); }
  [[nodiscard]] const EntryPtr& uncommitted(LogIndex index) const;

  // Commits nothing beyond `ceiling` from now on. This is how the member waits for a backup.
  void set_ceiling(LogIndex ceiling, bool backup_in_sync);
  // Reports the backup's room in progress(), until go_alone().
  void set_backup_room(const std::optional<DiskRoom>& room) { progress_.backup_room = room; }
  // Commits on this member's sync alone, and ends a pause.
  void go_alone();
  // Commits nothing, and has nothing delivered, until go_alone().
  void pause();

 private:
  struct Uncommitted {
    LogIndex index;
    EntryPtr entry;
    Instant appended_at;
  };

  void update();
  void announce();

  Scheduler& loop_;
  Log& log_;
  LiveLogOptions options_;
  Progress progress_;
  // The uncommitted entries. An advance appends its opening entry directly to the log, so during a pause
  // their indexes can have a gap.
  std::deque<Uncommitted> tail_;
  std::optional<LogIndex> ceiling_;
  bool backup_in_sync_ = false;
  Task on_progress_;
  Task on_append_;
  Task on_commit_;
};

}  // namespace baton
