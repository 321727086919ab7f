#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "journal/log.h"
#include "tests/sim/contents.h"
#include "tests/sim/world.h"

namespace baton::sim {

// Outlives the processes that use it.
struct Disk {
  std::string name;
  Contents synced;
  FeatureLevel program_level = kHighestFeatureLevel;  // The highest that its member's program says it reads.
  std::uint64_t retained_entries = 1000;
  Instant stalled_until;
  Instant slow_until;  // Each sync takes 150 ms until then.
  Instant full_until;  // It reports no room for producers until then.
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
  void require(Position needs, std::optional<LogIndex> whole_at) override;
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
  [[nodiscard]] DiskSpace disk_space() const override;
  // Runs `read` and then what that returns, each after a while, and each in the order of asking.
  void read_tables(std::function<Task()> read);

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
  Instant last_read_;
  Instant last_answer_;
  std::string staged_;
  bool installing_ = false;
  Task on_synced_;
};

}  // namespace baton::sim
