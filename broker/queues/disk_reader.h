#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/memory_budget.h"
#include "base/scheduler.h"
#include "journal/tables.h"

namespace baton::queues {

// A row of Table::kMessages, whose value counts against the memory budget for as long as anybody holds it.
struct LoadedRow {
  std::string key;
  Buffer value;  // Empty if the row does not exist.
};

struct LoadedRows {
  std::vector<LoadedRow> rows;
  bool more = false;  // As in Rows.
};

// Reads the tables a few requests at a time, so that a thousand queues cannot each have a page on its way.
//
// Reads of messages wait their turn while the memory budget is used up. One read at a time may overshoot the
// budget, so a message of any size can be read. Reads of Table::kState are small and never wait for memory.
class DiskReader {
 public:
  using OnRows = std::function<void(LoadedRows)>;

  // `free_memory` is called again and again while reads wait for memory, and never inside a call to this.
  DiskReader(Scheduler& loop, Tables& tables, MemoryBudget& memory, Task free_memory)
      : loop_(loop), tables_(tables), memory_(memory), free_memory_(std::move(free_memory)) {}

  // No row of the range is much larger than `largest_row`.
  void scan_messages(Scan scan, std::uint64_t largest_row, OnRows done);
  // `bytes` is the size of all the rows.
  void get_messages(std::vector<std::string> keys, std::uint64_t bytes, OnRows done);
  // The same, ahead of the reads that wait. The caller holds rows that it cannot let go of before this read.
  void get_messages_first(std::vector<std::string> keys, std::uint64_t bytes, OnRows done);

  void scan_state(Scan scan, std::function<void(Rows)> done);
  void get_state(std::vector<std::string> keys, std::function<void(Tables::Values)> done);
  // All rows from `from` up to `to`, however many scans that takes.
  void scan_all_state(std::string from, std::string to, std::function<void(std::vector<Row>)> done,
                      std::vector<Row> found = {});

  // How many reads of messages have not started yet.
  [[nodiscard]] std::size_t waiting() const { return message_reads_.size(); }
  // As Consuming::waiting_for_memory().
  [[nodiscard]] Duration waiting_for_memory() const;

 private:
  struct MessageRead {
    std::uint64_t most_bytes = 0;
    Task start;
  };

  MessageRead plan_get(std::vector<std::string> keys, std::uint64_t bytes, OnRows done);
  LoadedRow count(std::string key, std::string value);
  void finish_message_read(std::uint64_t most_bytes);
  void start_message_reads();
  void wait_for_memory();
  template <typename Done>
  auto state_answer(Done done);
  void start_state_reads();

  Scheduler& loop_;
  Tables& tables_;
  MemoryBudget& memory_;
  Task free_memory_;

  std::deque<MessageRead> message_reads_;
  std::size_t running_message_reads_ = 0;
  std::uint64_t running_bytes_ = 0;  // The most that those can return.
  std::optional<Instant> out_of_memory_since_;
  Handle poll_;

  std::deque<Task> state_reads_;
  std::size_t running_state_reads_ = 0;
  Lifetime lifetime_;
};

}  // namespace baton::queues
