#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "journal/log.h"
#include "tests/sim/world.h"

namespace baton::sim {

// What a journal holds. Trimmed entries stay, standing in for the tables.
struct Contents {
  JournalState state;
  std::vector<EntryPtr> entries;
  // chain[i] covers entries 1 to i + 1, so that two logs are compared in one step.
  std::vector<std::uint64_t> chain;

  void append(const EntryPtr& entry);
  void cut_after(LogIndex index);
  // The keys that the first `count` entries remove.
  [[nodiscard]] std::set<std::string> removed(std::size_t count) const;
  // Catch-up has left out a message that no entry here removes.
  [[nodiscard]] bool lacks_a_message() const;
};

// Outlives the processes that use it.
struct Disk {
  std::string name;
  Contents synced;
  std::uint64_t retained_entries = 1000;
  Instant stalled_until;
  std::optional<Version> damaged_under;
};

// A Log whose writes reach the Disk after a while, or in part when the process ends.
class SimulatedLog final : public Log, private Tables {
 public:
  using Snapshots = std::vector<Contents>;

  SimulatedLog(World& world, Process& process, Disk& disk, Snapshots& snapshots);
  ~SimulatedLog() override;

  [[nodiscard]] const Contents& contents() const { return contents_; }

  [[nodiscard]] const JournalState& state() const override { return contents_.state; }
  [[nodiscard]] LogIndex synced() const override { return std::min(disk_.synced.state.last, state().last); }
  [[nodiscard]] Duration stalled_for() const override;
  void observe(Task on_synced) override { on_synced_ = std::move(on_synced); }
  Tables& tables() override { return *this; }
  void append(EntryPtr entry) override;
  void commit(LogIndex index) override;
  void require(Position needs) override;
  void store(Marks marks, Task done) override;
  void store_and_append(Marks marks, EntryPtr entry, Task done) override;
  void follow(JournalId journal_id, LogIndex prefix, Task done) override;
  void read(LogIndex after, LogIndex up_to, std::size_t max_bytes,
            std::function<void(LogRead)> done) override;
  [[nodiscard]] Handle pin(LogIndex index) override;
  void checkpoint(std::function<void(std::unique_ptr<Checkpoint>)> done) override;
  void stage(std::uint64_t offset, std::string bytes, Done done) override;
  void discard_staged() override { staged_.clear(); }
  void install(Done done) override;

 private:
  struct Write {
    std::function<void(Contents&)> apply;
    Task done;
  };

  void scan(Scan scan, std::function<void(Rows)> done) override;
  void get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) override;
  [[nodiscard]] DiskSpace disk_space() const override { return {}; }

  void write_lazily(std::function<void(Contents&)> apply, Task done = nullptr);
  void write(std::function<void(Contents&)> apply, Task done = nullptr);
  void start_sync();
  void finish_sync(std::size_t count);

  World& world_;
  Process& process_;
  Disk& disk_;
  Snapshots& snapshots_;
  Contents contents_;
  std::deque<Write> unsynced_;
  std::size_t must_sync_ = 0;  // How many of them.
  std::optional<Instant> syncing_since_;
  std::shared_ptr<std::multiset<LogIndex>> pins_ = std::make_shared<std::multiset<LogIndex>>();
  std::string staged_;
  bool installing_ = false;
  Task on_synced_;
};

}  // namespace baton::sim
