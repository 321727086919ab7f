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

// Commits one transaction in one journal entry, over several turns of the loop if it is large. It plans
// every message before it stores the first, since any of them may be refused.
class Commit : public std::enable_shared_from_this<Commit> {
 public:
  using Done = std::function<void(const Refused* refused)>;

  Commit(Components& components, Transaction transaction, Done done)
      : components_(components), transaction_(std::move(transaction)), done_(std::move(done)) {}

  // The object must be owned by a shared_ptr. It keeps itself alive until `done`.
  void start();

 private:
  [[nodiscard]] bool load_duplicate_ids();
  // Returns whether there is more to do.
  bool step();
  bool work();
  std::uint64_t plan_next();
  std::uint64_t store_next();

  Components& components_;
  Transaction transaction_;
  Done done_;
  Duplicates::Pins windows_;
  std::deque<Router::Route> routes_;  // Of the messages that are planned and not stored yet.
  Router::Cost planned_cost_;
  // How many messages or settlements have passed each stage.
  std::size_t prepared_ = 0;
  std::size_t planned_ = 0;
  std::size_t stored_ = 0;
  std::size_t settled_ = 0;
};

}  // namespace baton::queues
