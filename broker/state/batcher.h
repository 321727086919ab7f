#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "journal/header_row.h"
#include "journal/store.h"

namespace baton {

// Numbers the batches from 1, each time a member starts to serve.
enum class Batch : std::uint64_t {};

// Gathers the changes of one pass of the loop into one entry, and calls back when that is committed.
class Batcher {
 public:
  // `on_progress` runs after the callbacks of each step forward, and when a pause ends.
  Batcher(Scheduler& loop, Store& store, Task on_progress);

  // The batch being filled. It is appended after a few milliseconds, or sooner if a caller asks by hurry().
  Changes& changes();
  [[nodiscard]] std::size_t open_bytes() const { return changes_.bytes().size(); }
  [[nodiscard]] Batch open() const { return open_.number; }
  [[nodiscard]] Batch committed() const { return committed_; }
  [[nodiscard]] LogIndex appended() const { return store_.progress().appended; }

  // Appends the open batch at the end of this pass of the loop.
  void hurry();
  // Appends the open batch now if it has grown large. Call it only between operations, since each operation
  // must stay in one entry.
  void split_if_large();
  // Appends the open batch now, and drops all later changes.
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
  // The first batch that has been appended and is not confirmed yet.
  [[nodiscard]] std::optional<Batch> first_unconfirmed() const {
    if (!unconfirmed_.empty()) return unconfirmed_.front().number;
    return uncommitted_.empty() ? std::nullopt : std::optional(uncommitted_.front().number);
  }

  [[nodiscard]] bool closed() const { return closed_; }
  // Nothing may be delivered now.
  [[nodiscard]] bool halted() const { return closed_ || store_.progress().paused; }
  [[nodiscard]] bool congested() const;

  // Adds the header row to the open batch, which is then sure to become an entry.
  void write_header();
  // A number that the journal has not used before, and never 0.
  std::uint64_t new_id();
  // Takes the feature level and the next ID from the journal's header row, before any change is made.
  void restore(const HeaderRow& header) { header_ = header; }

  // The newest formats that changes() may be given. It never falls, but it may rise between two operations.
  [[nodiscard]] FeatureLevel feature_level() const { return header_.level; }
  // Takes effect with the open batch. The caller has made sure that every member can read `level`.
  void raise_feature_level(FeatureLevel level);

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

  HeaderRow header_;
  Batch header_batch_{};
  Lifetime lifetime_;
};

}  // namespace baton
