#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/pattern_index.h"
#include "broker/queues/queue.h"

namespace baton::queues {

// Which queues, subscriptions and backlogs are bound to which address or pattern.
class Bindings {
 public:
  using Queues = std::vector<Queue*>;

  // Several queues on one address or pattern take its messages in turn. kAll adds every one of them.
  enum class Pick { kNext, kAll };

  // All that is bound to one address or pattern.
  struct Binding {
    Queues queues;
    Queues subscriptions;
    mutable std::size_t turn = 0;

    // With a message, kNext passes over the queues whose selectors do not pick it.
    void add_queues(Pick pick, Queues& out, const Message* message = nullptr) const;
  };

  void add(Queue& queue);
  void remove(Queue& queue);

  // Takes the address or pattern as it is written. The result lasts until the next add() or remove().
  [[nodiscard]] const Binding& on(std::string_view address) const;

  // Adds those that get a copy because their pattern matches the address.
  void add_wildcard_queues(std::string_view address, Pick pick, Queues& out, const Message* message);
  void add_wildcard_subscriptions(std::string_view address, Queues& out);
  void add_backlogs(std::string_view address, Queues& out);

 private:
  std::map<std::string, Binding, std::less<>> by_address_;
  // Those of the above that are patterns, and have queues or subscriptions.
  PatternIndex<Binding*> wildcard_queues_;
  PatternIndex<Binding*> wildcard_subscriptions_;
  PatternIndex<Queues> backlogs_;
};

}  // namespace baton::queues
