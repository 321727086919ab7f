#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "broker/queues/queues.h"
#include "tests/sim/world.h"

namespace baton::fuzz {

// The real queues on a simulated clock, with their tables in memory: a run must be quick, and repeatable.
class Rig final : private Store, private Tables {
 public:
  Rig();
  ~Rig() override;

  Scheduler& loop() { return *process_; }
  Store& store() { return *this; }
  queues::Queues& queues() { return *queues_; }
  [[nodiscard]] const config::Limits& limits() const { return settings_.limits; }

  // Aborts if the loop never comes to rest.
  void run_for(Duration duration);
  // Loads the queues from what was stored, which must work whatever clients have done.
  void restart();
  // While they are held, entries are appended and not committed. Release them before restart().
  void hold_commits(bool hold);

 private:
  LogIndex append(Changes changes) override;
  [[nodiscard]] const Progress& progress() const override { return progress_; }
  void observe(Task on_progress) override { on_progress_ = std::move(on_progress); }
  Tables& tables() override { return *this; }
  [[nodiscard]] JournalId journal_id() const override { return {{1, 1}}; }
  void scan(Scan scan, std::function<void(Rows)> done) override;
  void get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) override;
  [[nodiscard]] DiskSpace disk_space() const override { return {}; }

  void apply(const Change& change);
  void commit();

  sim::World world_{1};
  std::shared_ptr<sim::Process> process_ = std::make_shared<sim::Process>(world_);
  config::BrokerSettings settings_;
  std::map<Table, std::map<std::string, std::string, std::less<>>> tables_;
  Progress progress_;
  LogIndex applied_{};
  bool holding_commits_ = false;
  Task on_progress_;
  std::optional<queues::Queues> queues_;
};

}  // namespace baton::fuzz
