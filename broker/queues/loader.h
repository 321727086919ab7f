#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "journal/tables.h"

namespace baton::queues {

// Reads the tables a few requests at a time, so that a thousand queues cannot have a page each on its way.
// Answers come in the order of asking.
class Loader {
 public:
  explicit Loader(Tables& tables) : tables_(tables) {}

  void scan(Scan scan, std::function<void(Rows)> done);
  void get(Table table, std::vector<std::string> keys, std::function<void(Tables::Values)> done);
  // All rows of Table::kState from `from` up to `to`.
  void scan_state(std::string from, std::string to, std::function<void(std::vector<Row>)> done,
                  std::vector<Row> found = {});

  [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }

 private:
  template <typename Done>
  auto answer(Done done);
  void start_reads();

  Tables& tables_;
  std::deque<Task> waiting_;
  std::size_t running_ = 0;
  Lifetime lifetime_;
};

}  // namespace baton::queues
