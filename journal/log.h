#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "journal/entry.h"
#include "journal/journal_state.h"
#include "journal/tables.h"

namespace baton {

// The error is empty on success.
using Done = std::function<void(const std::string& error)>;

struct LogRead {
  std::vector<EntryPtr> entries;  // Empty if the log was trimmed past the first one asked for.
  // Some inserts came as kInsertWithoutValue, because a committed entry has removed their messages.
  bool omitted = false;
};

// A copy of the whole journal as one run of bytes, with its own framing and checksums. Dropping it, even
// during a read, frees its files.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  // The next bytes, one call at a time. Empty if they could not be read.
  virtual void read(std::size_t max_bytes, std::function<void(std::string)> done) = 0;
};

// The journal as the state machines see it. Writes take effect in the order of the calls, and callbacks come
// later, on the event loop. After a failed write no callback comes at all: the Journal's owner is told, and
// ends the member's role.
class Log {
 public:
  virtual ~Log() = default;

  // Includes every write asked for so far, synced or not.
  [[nodiscard]] virtual const JournalState& state() const = 0;
  [[nodiscard]] virtual LogIndex synced() const = 0;
  // How long writes have waited without any of them finishing. Zero while none waits.
  [[nodiscard]] virtual Duration stalled_for() const = 0;
  // Sets the one observer, which is called after synced() has risen. It may replace itself.
  virtual void observe(Task on_synced) = 0;
  virtual Tables& tables() = 0;

  // Starts writing at once. Entries that arrive during a sync share the next one.
  virtual void append(EntryPtr entry) = 0;
  // Applies the entries up to `index`, which may still be on their way to the disk. It costs no sync.
  virtual void commit(LogIndex index) = 0;
  // Drops the caller's share of an entry. Freeing a large one takes long, so this may do it on another
  // thread.
  virtual void release(EntryPtr /*entry*/) {}
  // Sets state().needs and whole_at: after the commits asked for so far, and in or before the write of the
  // next entry.
  virtual void require(Position needs, std::optional<LogIndex> whole_at) = 0;

  // These are one synced write each, and `done` also says that all earlier writes are synced.
  virtual void store(Marks marks, Task done) = 0;
  virtual void store_and_append(Marks marks, EntryPtr entry, Task done) = 0;
  // Takes `journal_id`, sets in_group, and cuts the entries after `prefix`, none of which may be committed.
  // They are kept under saved/ first.
  virtual void follow(JournalId journal_id, LogIndex prefix, Task done) = 0;

  // Synced entries after `after`, up to `up_to`. The one that crosses `max_bytes` is the last.
  virtual void read(LogIndex after, LogIndex up_to, std::size_t max_bytes,
                    std::function<void(LogRead)> done) = 0;
  // Keeps the entries after `index` from being trimmed, until the handle is dropped.
  [[nodiscard]] virtual Handle pin(LogIndex index) = 0;

  // Holds at least the entries that were synced when it was asked for. Null if it could not be made.
  virtual void checkpoint(std::function<void(std::unique_ptr<Checkpoint>)> done) = 0;
  // Stores the next bytes of another member's checkpoint beside this journal. Offset 0 discards an earlier
  // attempt.
  virtual void stage(std::uint64_t offset, std::string bytes, Done done) = 0;
  virtual void discard_staged() = 0;
  // Verifies the staged checkpoint and swaps it in atomically, with this journal's marks and with in_group
  // set. A journal that is not empty is kept under saved/. On an error nothing has changed. Until `done`,
  // only state() may be called. It changes just before `done`.
  virtual void install(Done done) = 0;
};

}  // namespace baton
