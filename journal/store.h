#pragma once

#include <cstddef>
#include <optional>

#include "base/ids.h"
#include "base/scheduler.h"
#include "journal/changes.h"
#include "journal/log_index.h"
#include "journal/tables.h"

namespace baton {

struct Progress {
  LogIndex appended{};
  // Synced here and on every backup that is waited for. Consumers and gateways may see entries up to here.
  LogIndex committed{};
  // Producers may be acknowledged up to here. Behind `committed` only while min_copies holds them back.
  LogIndex confirmed{};
  // The entries after `committed` are held in memory, so producers get no credit while this is large.
  std::size_t uncommitted_bytes = 0;
  // The member must advance before it acknowledges or delivers anything more. Appending goes on.
  bool paused = false;
  // The room on the fullest disk of the backups that are waited for and report that. It may not count the
  // uncommitted entries yet.
  std::optional<DiskRoom> backup_room;
};

// The journal as the queues use it on the member that serves, standalone or replicated. For the event loop
// only. When the queues get it, its whole log is committed.
class Store {
 public:
  virtual ~Store() = default;

  // Starts writing and replicating at once. Entries that arrive during a sync share the next one.
  virtual LogIndex append(Changes changes) = 0;
  [[nodiscard]] virtual const Progress& progress() const = 0;
  // Sets the one observer, which is called after progress() has moved, but never from inside append().
  virtual void observe(Task on_progress) = 0;

  virtual Tables& tables() = 0;
  [[nodiscard]] virtual JournalId journal_id() const = 0;
};

}  // namespace baton
