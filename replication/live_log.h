#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <utility>

#include "base/histogram.h"
#include "journal/log.h"
#include "journal/store.h"

namespace baton {

struct LiveLogOptions {
  std::size_t min_copies = 1;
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
  // `on_entry` gets each entry just before progress() counts it as committed.
  void watch_entries(std::function<void(LogIndex, const EntryPtr&)> on_entry) {
    on_entry_ = std::move(on_entry);
  }
  // Takes in the entry that an advance has just appended to the log.
  void adopt(EntryPtr entry);
  [[nodiscard]] const EntryPtr& uncommitted(LogIndex index) const;

  // Commits nothing beyond `ceiling` from now on. This is how the member waits for its backups.
  void set_ceiling(LogIndex ceiling, std::size_t backups_in_sync);
  // What has been confirmed stays so.
  void set_min_copies(std::size_t min_copies);
  // Reports a backup's room in progress(), until go_alone().
  void set_backup_room(const std::optional<DiskRoom>& room) { progress_.backup_room = room; }
  // Commits on this member's sync alone.
  void go_alone();
  // Commits nothing, and has nothing delivered, until resume().
  void pause();
  void resume();

 private:
  struct Uncommitted {
    LogIndex index;
    EntryPtr entry;
    Instant appended_at;
  };

  void add_to_tail(LogIndex index, EntryPtr entry);
  void update();
  void announce();

  Scheduler& loop_;
  Log& log_;
  LiveLogOptions options_;
  Progress progress_;
  std::deque<Uncommitted> tail_;
  std::optional<LogIndex> ceiling_;
  std::size_t copies_ = 1;
  Task on_progress_;
  Task on_append_;
  Task on_commit_;
  std::function<void(LogIndex, const EntryPtr&)> on_entry_;
};

}  // namespace baton
