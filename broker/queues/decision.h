#pragma once

#include <cstddef>
#include <memory>

#include "broker/queues/components.h"
#include "broker/queues/preparing.h"

namespace baton::queues {

// Commits or rolls back one prepared transaction in one journal entry, over several turns of the loop if it
// is large. Nothing in here can be refused.
class Decision : public std::enable_shared_from_this<Decision> {
 public:
  // The row must stay in Components::prepared until this removes it.
  Decision(Components& components, const PreparedRow& row, PreparedState outcome, Preparing::Decider decider,
           Task done)
      : components_(components), row_(row), outcome_(outcome), decider_(decider), done_(std::move(done)) {}

  // The object must be owned by a shared_ptr. It keeps itself alive until `done`.
  void start();

 private:
  [[nodiscard]] bool commits() const { return outcome_ == PreparedState::kCommitted; }
  // Returns whether there is more to do.
  bool step();
  void finish();

  Components& components_;
  const PreparedRow& row_;
  const PreparedState outcome_;
  const Preparing::Decider decider_;
  Task done_;
  Duplicates::Pins windows_;
  // How many sends or acknowledgements have passed each stage.
  std::size_t loaded_ = 0;
  std::size_t sent_ = 0;
  std::size_t settled_ = 0;
};

}  // namespace baton::queues
