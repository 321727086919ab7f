#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "journal/store.h"

namespace baton {

// Counts the batches of one spell of serving, from 1.
enum class Batch : std::uint64_t {};

// Gathers the changes of one pass of the loop into one entry, and calls back when that is committed.
class Batcher {
 public:
  // `on_progress` runs after the callbacks of each step forward, and when a pause ends.
  Batcher(Scheduler& loop, Store& store, Task on_progress);

  // The open batch. Unless somebody hurries it, it waits a few milliseconds for company.
  Changes& changes();
  [[nodiscard]] std::size_t open_bytes() const { return changes_.bytes().size(); }
  [[nodiscard]] Batch open() const { return open_.number; }
  [[nodiscard]] Batch committed() const { return committed_; }

  // Appends the open batch at the end of this pass of the loop.
  void hurry();
  // Appends it now if it has grown large. Only between operations, since each must stay in one entry.
  void split_if_large();
  // Appends it now, and nothing ever after.
  void close();

  // For an operation that must stay in one entry, and may be too long for one turn of the loop. Repeats
  // `step` until it returns false, starting inside this call unless another such operation is under way.
  // Meanwhile the batch stays open and congested() holds, which keeps other publishers out.
  void do_in_steps(std::function<bool()> step);
  // About so many rows make one step.
  static constexpr std::uint64_t kWorkPerStep = 4096;

  // Runs `task` just before the open batch is appended, to add what is written once for each entry.
  void before_append(Task task);
  // These run `task` when all changes so far are committed, or confirmed. Only the first does not hurry.
  void after_commit(Task task);
  void when_committed(Task task);
  void when_confirmed(Task task);

  [[nodiscard]] bool closed() const { return closed_; }
  // Nothing may be delivered now.
  [[nodiscard]] bool halted() const { return closed_ || store_.progress().paused; }
  [[nodiscard]] bool congested() const;

  // Stores the format and the next ID with the open batch, which is then sure to be an entry.
  void write_header();
  // A number that the journal has not used before, and never 0.
  std::uint64_t new_id();
  void restore_next_id(std::uint64_t id) { next_id_ = id; }

 private:
  struct Waiting {
    Batch number{};
    LogIndex index{};
    std::vector<Task> committed;
    std::vector<Task> confirmed;
  };

  void linger();
  void check_lingering();
  void take_step();
  void append();
  void advance();

  Scheduler& loop_;
  Store& store_;
  Task on_progress_;

  Changes changes_;
  std::size_t expected_bytes_ = 0;
  Waiting open_{.number = Batch{1}};
  std::vector<Task> before_append_;
  std::deque<std::function<bool()>> steps_;  // The first is under way.
  std::optional<Instant> opened_at_;         // Empty while the open batch is unused.
  bool hurried_ = false;
  bool closed_ = false;
  Handle linger_timer_;

  std::deque<Waiting> uncommitted_;
  std::deque<Waiting> unconfirmed_;
  Batch committed_{};
  Instant last_confirmed_at_{};

  std::uint64_t next_id_ = 1;
  Batch header_batch_{};
  Lifetime lifetime_;
};

}  // namespace baton
