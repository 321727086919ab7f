#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "broker/queues/components.h"
#include "broker/queues/publishing.h"

namespace baton::queues {

// Commits or prepares one transaction in one journal entry, over several turns of the loop if it is large. It
// plans every message before it stores the first, since any of them may be refused.
class Commit : public std::enable_shared_from_this<Commit> {
 public:
  using Done = std::function<void(const Refused* refused)>;

  // With `row`, the work goes into that row instead of taking effect.
  Commit(Components& components, Transaction transaction, Done done, std::optional<PreparedRow> row = {})
      : components_(components),
        transaction_(std::move(transaction)),
        done_(std::move(done)),
        row_(std::move(row)) {}

  // The object must be owned by a shared_ptr. It keeps itself alive until `done`.
  void start();

 private:
  // Returns whether there is more to do.
  bool step();
  bool work();
  std::uint64_t plan_next();
  std::uint64_t store_next();
  void settle_next();
  void check_row() const;
  void store_row();

  Components& components_;
  Transaction transaction_;
  Done done_;
  std::optional<PreparedRow> row_;
  bool row_checked_ = false;
  Duplicates::Pins windows_;
  std::deque<Router::Route> routes_;  // Of the messages that are planned and not stored yet.
  Router::Cost planned_cost_;
  // How many messages or settlements have passed each stage.
  std::size_t loaded_ = 0;
  std::size_t planned_ = 0;
  std::size_t stored_ = 0;
  std::size_t settled_ = 0;
};

}  // namespace baton::queues
