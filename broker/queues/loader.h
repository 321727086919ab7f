#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "base/scheduler.h"
#include "journal/tables.h"

namespace baton::queues {

// Reads the tables a few requests at a time, so that a thousand queues cannot have a page each on its way.
// Answers come in the order of asking.
class Loader {
 public:
  Loader(Scheduler& loop, Tables& tables, MemoryBudget& memory)
      : loop_(loop), tables_(tables), memory_(memory) {}

  void scan(Scan scan, std::function<void(Rows)> done);
  void get(Table table, std::vector<std::string> keys, std::function<void(Tables::Values)> done);
  // All rows of Table::kState from `from` up to `to`.
  void scan_state(std::string from, std::string to, std::function<void(std::vector<Row>)> done,
                  std::vector<Row> found = {});

  [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }
  [[nodiscard]] Duration waiting_for_memory() const {
    return out_of_memory_since_ ? elapsed(*out_of_memory_since_, loop_.now()) : 0ms;
  }

 private:
  template <typename Done>
  auto answer(Done done);
  void start_reads();

  Scheduler& loop_;
  Tables& tables_;
  MemoryBudget& memory_;
  std::deque<Task> waiting_;
  std::size_t running_ = 0;
  std::optional<Instant> out_of_memory_since_;
  Handle poll_;
  Lifetime lifetime_;
};

}  // namespace baton::queues
